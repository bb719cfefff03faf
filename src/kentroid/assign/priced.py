"""Rows among centres that have prices.

A row's cost plus a price is its squared distance once the row has one more coordinate, 0, and the centre
has the root of its price there. So the searches for nearest centres serve as they are.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kentroid.assign.base import Assigner, Rows
from kentroid.assign.few_nearest import Nearest

_COPIED_VALUES = 1 << 22
"""At a time, so that a copy stays in the last cache, and mapped rows need not fit in memory."""


def cheapest(rows: Rows, centers: np.ndarray, prices: np.ndarray) -> np.ndarray:
    """Each row's centre of least cost plus price."""
    rows.check_values()  # so that a message names the caller's row
    centers = np.column_stack([centers, np.sqrt(prices)])
    return np.concatenate([block.nearest(centers) for block in _with_zero_column(rows)])


def few_cheapest(rows: Rows, centers: np.ndarray, prices: np.ndarray, count: int) -> Nearest:
    """Each row's centres of least cost plus price, with their plain costs."""
    rows.check_values()
    priced = np.column_stack([centers, np.sqrt(prices)])
    indices = np.concatenate([block.few_nearest(priced, count).indices for block in _with_zero_column(rows)])
    return Nearest(indices, np.column_stack([rows.costs(centers, labels) for labels in indices.T.copy()]))


class Priced:
    """`cheapest` for one pass after another. Rows that fit in one copy keep it, and an assigner's bounds."""

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self.assigner: Assigner | None = None

    def labels(self, centers: np.ndarray, prices: np.ndarray) -> np.ndarray:
        rows, prices = self.rows, prices - prices.min()
        if rows.n * (rows.width + 1) > _COPIED_VALUES:
            return cheapest(rows, centers, prices)
        if self.assigner is None:
            self.copy = next(_with_zero_column(rows))
            self.assigner = self.copy.assigner(len(centers))
        self.assigner.assign(np.concatenate([centers, np.sqrt(prices)[:, None]], axis=1))
        return self.assigner.labels


def _with_zero_column(rows: Rows) -> Iterator[Any]:
    """Copies of the rows, a block at a time."""
    step = max(1, _COPIED_VALUES // (rows.width + 1))
    for start in range(0, rows.n, step):
        yield rows.with_zero_column(slice(start, start + step))
