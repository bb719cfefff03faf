"""`max_samples`: training on a sample, then labelling every row."""

import numpy as np

from kentroid.data.base import Data
from kentroid.fitting.options import Options
from kentroid.solvers.lloyd import Run, without_empty_clusters


def training_rows(rows: Data, k: int, options: Options, rng: np.random.Generator) -> Data:
    """The rows themselves, or `max_samples` of them drawn by weight."""
    size = options.max_samples
    if size is None or size >= rows.n:
        return rows
    if size < k:
        raise ValueError(f"max_samples={size} should be >= n_clusters={k}.")
    return rows.sample(int(size), rng)


def extended_to(rows: Data, run: Run) -> Run:
    """Assign all rows to centres that were trained on some. A centre left without rows moves to a far one."""
    partition = rows.partition(len(run.centers), once=True)
    return without_empty_clusters(run._replace(tally=partition.assign(run.centers), partition=partition))
