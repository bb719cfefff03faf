"""Rows among centres that have prices.

A row's cost plus a price is its squared distance once the row has one more coordinate, 0, and the centre
has the root of its price there. So the searches for nearest centres serve as they are.
"""

from collections.abc import Iterator

import numpy as np

from kentroid.assign.few_nearest import Nearest
from kentroid.data.local import LocalData
from kentroid.data.matrix import BLOCK_BYTES


def cheapest(rows: LocalData, centers: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """Each row's centre of least cost plus price."""
    rows.check_values()  # so that a message names the caller's row
    centers = np.column_stack([centers, np.sqrt(prices)])
    return np.concatenate([block.nearest(centers) for block in _with_zero_column(rows)])


def few_cheapest(rows: LocalData, centers: np.ndarray, prices: np.ndarray, count: int) -> Nearest:
    """Each row's centres of least cost plus price, with their plain costs."""
    rows.check_values()
    priced = np.column_stack([centers, np.sqrt(prices)])
    indices = np.concatenate([block.few_nearest(priced, count).indices for block in _with_zero_column(rows)])
    return Nearest(indices, np.column_stack([rows.costs(centers, labels) for labels in indices.T.copy()]))


def _with_zero_column(rows: LocalData) -> Iterator[LocalData]:
    """Copies of the rows, a block at a time."""
    step = max(1, BLOCK_BYTES // (8 * rows.width + 8))
    for start in range(0, rows.n, step):
        block = rows.X[start : start + step]
        if isinstance(block, np.ndarray):
            block = np.pad(block, ((0, 0), (0, 1)))
        else:
            block = type(block)((block.data, block.indices, block.indptr), (block.shape[0], rows.d + 1))
        yield rows.replaced(block, None)
