"""Forgy's start."""

import numpy as np

from kentroid.data.base import Data
from kentroid.init.base import Start


def random(rows: Data, k: int, rng: np.random.Generator) -> np.ndarray:
    """k different rows, drawn by weight. They repeat only when fewer than k have any."""
    return rows.take(np.resize(rows.draw(k, rng), k))


START = Start(random, restarted=True)
