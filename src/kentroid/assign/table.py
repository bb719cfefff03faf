"""Brute force in NumPy, for an objective that has no kernel."""

from collections.abc import Iterator

import numpy as np

from kentroid.assign.base import Assigner, Rows
from kentroid.kernels.distances.exact import TIED

_CELLS = 1 << 17
"""Of a temporary array, so that it stays in the second cache."""


def in_pieces(start: int, stop: int, cells_per_row: int) -> Iterator[slice]:
    step = max(1, _CELLS // cells_per_row)
    return (slice(at, min(at + step, stop)) for at in range(start, stop, step))


class TableAssigner(Assigner):
    def __init__(self, rows: Rows, k: int) -> None:
        super().__init__(rows.view, rows.threads, k)
        self.X, self.cost = rows.X, rows.objective.cost

    def assign(self, centers: np.ndarray) -> int:
        def label(piece: slice) -> bool:
            table = self.cost(self.X[piece, None], centers[None])
            self.labels[piece] = table.argmin(axis=1)
            return int((table == table.min(axis=1, keepdims=True)).sum()) > len(table)

        pieces = list(in_pieces(0, len(self.X), centers.size))
        return TIED * any(self.threads.map(label, pieces, 10 * len(self.X) * centers.size))
