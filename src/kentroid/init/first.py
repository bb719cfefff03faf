"""MacQueen's start."""

import numpy as np

from kentroid.data.base import Data


def first(rows: Data, k: int, rng: np.random.Generator) -> np.ndarray:
    """The first k rows that have any weight. They repeat only when fewer than k have."""
    return rows.take(np.resize(np.asarray(counted(rows)[:k]), k))


def counted(rows: Data) -> range | np.ndarray:
    """The indices of the rows of positive weight."""
    weights = getattr(rows, "weights", None)
    return range(rows.n) if weights is None else np.flatnonzero(np.asarray(weights > 0))
