"""Rows whose positions are drawn from a normal distribution."""

import numpy as np

from kentroid.data.base import Data
from kentroid.init.base import Start


def gaussian(rows: Data, k: int, rng: np.random.Generator) -> np.ndarray:
    """k different rows, each at floor(n z) for a standard normal z, drawn again if out of range or taken.

    So the first row is about 1.65 times as likely as the last. Rows of weight zero are passed over.
    """
    indices = rows.counted()
    n, positions = len(indices), np.empty(0, np.int64)
    while len(positions) < min(k, n):
        drawn = np.floor(n * rng.standard_normal(4 * k)).astype(np.int64)
        positions = np.concatenate([positions, drawn[(drawn >= 0) & (drawn < n)]])
        positions = positions[np.sort(np.unique(positions, return_index=True)[1])]
    return rows.take(np.array([indices[at] for at in np.resize(positions, k)]))


START = Start(gaussian)
