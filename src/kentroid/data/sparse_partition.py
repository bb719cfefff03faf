"""Sparse rows divided among centres."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from kentroid.data.base import ClusterStats
from kentroid.data.partition import LocalPartition
from kentroid.data.tallies import squared_shifts, tally_of
from kentroid.kernels.data.dense import RUN
from kentroid.kernels.sparse import csr
from kentroid.kernels.sparse import sums as sparse_sums
from kentroid.kernels.threads import Threads

if TYPE_CHECKING:
    from kentroid.data.sparse import SparseData


def pack(centers: np.ndarray, threads: Threads, table: csr.Table | None = None) -> csr.Table:
    """Lay the centres out for the kernels, over those of `table` if it is given."""
    k, d = centers.shape
    table = table or csr.empty_table(k, d)
    threads.for_blocks(
        lambda a, b: csr.pack(centers, table, a * RUN, min(b * RUN, k)), -(-k // RUN), 8 * centers.size
    )
    return table


class SparseAssigner:
    def __init__(self, rows: SparseData, k: int) -> None:
        self.rows, self.table = rows, csr.empty_table(k, rows.d)
        self.labels, self.slack = np.zeros(rows.n, np.int32), np.zeros(rows.n)
        self.scored = 0  # distances worked out so far

    def assign(self, centers: np.ndarray) -> int:
        rows, k = self.rows, len(centers)
        table = pack(centers, rows.threads, self.table)
        drifts = np.sqrt(table.stats[csr.SHIFT]) * (1 + 1e-6) + 1e-150  # past rounding and underflow
        steps = drifts + drifts.max()

        def sweep(start: int, stop: int) -> tuple[int, int]:
            floors = np.empty(table.lines.shape[1])
            return csr.assign_rows(rows.data, table, steps, self.labels, self.slack, floors, start, stop)

        flags, scored = zip(*rows.threads.for_blocks(sweep, rows.n, rows.cycles(k)), strict=True)
        self.scored += k * sum(scored)
        return max(flags)


class SparsePartition(LocalPartition):
    """A cluster that gains or loses a row is summed afresh. See `kernels.sparse.sums`."""

    rows: SparseData

    def forget_sums(self) -> None:
        super().forget_sums()
        self.means = np.zeros((self.k, self.rows.d))
        self.weights, self.scatters = np.zeros((2, self.k))

    def _tally(self, labels: np.ndarray) -> ClusterStats:
        rows = self.rows
        counting = labels if rows.weights is None else np.where(rows.weights > 0, labels, -1)
        before = self.counted if rows.weights is None else np.where(rows.weights > 0, self.counted, -1)
        moved = np.flatnonzero(counting != before)
        changed = np.setdiff1d(np.concatenate([counting[moved], before[moved]]), -1)
        self.counted[:] = labels

        order = np.argsort(counting.astype(np.min_scalar_type(-self.k)), kind="stable")
        ends = np.bincount(counting + 1, minlength=self.k + 1).cumsum()
        sizes = np.diff(ends)
        self.means = means = self.means.copy()  # earlier tallies keep theirs

        def summarise(start: int, stop: int) -> None:
            scratch = sparse_sums.make_scratch(rows.d)
            for j in changed[start:stop]:
                members = order[ends[j] : ends[j + 1]]
                weights = np.ones(len(members)) if rows.weights is None else rows.weights[members]
                self.weights[j], self.scatters[j] = (
                    sparse_sums.summarise(rows.data, members, weights, scratch, means[j])
                    if sizes[j]
                    else (0, 0)
                )

        cycles = 6 * (sizes[changed].sum() * rows.width + len(changed) * rows.d)
        rows.threads.for_blocks(summarise, len(changed), cycles)
        means[sizes == 0] = self.centers[sizes == 0]
        shifts = squared_shifts(means, self.centers)
        inertias = self.scatters + self.weights * shifts
        # Far from the origin, the rounding of a mean is not small beside its cluster's radius.
        coarse = (inertias > 0) & (self.weights * self.assigner.table.stats[csr.NORM] > 1e8 * inertias)
        if coarse.any():
            at = np.flatnonzero(coarse[counting] & (counting >= 0))
            costs = rows.subset(at, None).squared_distances(self.centers, counting[at])
            costs *= 1 if rows.weights is None else rows.weights[at]
            inertias[coarse] = np.bincount(counting[at], costs, self.k)[coarse]
        return tally_of(means, sizes, self.weights.copy(), inertias, shifts, len(moved), self.tied)
