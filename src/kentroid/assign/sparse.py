"""Sparse rows among dense centres, with one bound for each row. See `kernels.sparse.csr`."""

import numpy as np

from kentroid.assign.base import Assigner, Rows
from kentroid.kernels.data.dense import RUN
from kentroid.kernels.sparse import csr
from kentroid.kernels.threads import Threads


def packed(centers: np.ndarray, threads: Threads, table: csr.Table | None = None) -> csr.Table:
    """The centres laid out for the kernels, over those of `table` if it is given."""
    k, d = centers.shape
    table = table or csr.empty_table(k, d)
    threads.for_blocks(
        lambda a, b: csr.pack(centers, table, a * RUN, min(b * RUN, k)), -(-k // RUN), 8 * centers.size
    )
    return table


def sparse_cycles(rows: Rows, k: int) -> float:
    """About the work for every row to meet k centres."""
    return rows.n * (rows.width * (4 + k / 2) + 4 * k)


class SparseAssigner(Assigner):
    def __init__(self, rows: Rows, k: int) -> None:
        self.rows, self.table, self.scored = rows, csr.empty_table(k, rows.d), 0
        self.labels, self.gaps = np.zeros(rows.n, np.int32), np.zeros(rows.n)

    def assign(self, centers: np.ndarray) -> int:
        rows, k = self.rows, len(centers)
        table = packed(centers, rows.threads, self.table)
        shifts = np.sqrt(table.stats[csr.SHIFT]) * (1 + 1e-6) + 1e-150  # past rounding and underflow
        losses = shifts + shifts.max()

        def label(start: int, stop: int) -> tuple[int, int]:
            scratch = np.empty(table.lines.shape[1])
            return csr.assign_rows(rows.view, table, losses, self.labels, self.gaps, scratch, start, stop)

        flags, scored = zip(*rows.threads.for_blocks(label, rows.n, sparse_cycles(rows, k)), strict=True)
        self.scored += k * sum(scored)
        return max(flags)
