"""MacQueen's start."""

import numpy as np

from kentroid.data.base import Data
from kentroid.init.base import Start


def first(rows: Data, k: int, rng: np.random.Generator) -> np.ndarray:
    """The first k rows that have any weight. They repeat only when fewer than k have."""
    return rows.take(np.resize(np.asarray(rows.counted()[:k]), k))


START = Start(first, seedless_rows=np.inf)
