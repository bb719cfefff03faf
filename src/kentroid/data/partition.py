"""Rows divided among centres: labels from an assigner, and running sums that follow them."""

from __future__ import annotations

from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from kentroid.data.base import ClusterStats, FarRows
from kentroid.data.tallies import SAME_DIRECTION
from kentroid.data.trimming import trim_cap
from kentroid.kernels.assign import brute_force
from kentroid.kernels.distances import exact
from kentroid.kernels.solvers import sums
from kentroid.kernels.threads import even_blocks

if TYPE_CHECKING:
    from kentroid.data.local import LocalData

_NO_WEIGHTS = np.empty(0)


class LocalPartition:
    """See `Partition`. Each kind of storage keeps its sums in its own way."""

    def __init__(self, rows: LocalData, k: int, once: bool = False) -> None:
        self.rows, self.k = rows, k
        self.assigner = rows.assigner(k, once)
        self.counted = np.empty(rows.n, np.int32)  # the cluster whose sums hold each row, or -1
        self.forget_sums()

    def release(self) -> None:
        """Give back the memory of the bounds. Labels are void until the next assignment."""
        self.assigner = self.rows.assigner(self.k)
        self.assigned = self.assigner.labels
        self.forget_sums()

    def close(self) -> None:
        self.assigner = SimpleNamespace(labels=self.assigner.labels)

    def forget_sums(self) -> None:
        """The next tally counts every row afresh, so its rounding owes nothing to earlier ones."""
        self.counted.fill(-1)

    def assign(self, centers: np.ndarray) -> ClusterStats:
        self.centers = centers
        self.tied = bool(self.assigner.assign(centers) & exact.TIED)
        self.assigned = labels = self.assigner.labels
        if not self.rows.trim:
            return self._tally(labels)
        squared = self.rows.squared_distances(centers, labels, self.assigner)
        cap = trim_cap(squared, self.rows.weights, self.rows.trim)
        self.assigned = np.where(squared > cap, np.int32(-1), labels)
        return self._tally(self.assigned)._replace(cap=cap)

    def farthest(self, count: int) -> FarRows:
        squared = self.rows.squared_distances(self.centers, self.assigner.labels, self.assigner)
        if self.rows.weights is not None:
            squared[self.rows.weights == 0] = 0
        if self.rows.metric == "cosine":
            squared[squared <= SAME_DIRECTION] = 0
        if self.rows.trim and squared.any(where=self.counted >= 0):  # trimmed rows are the last resort
            squared[self.counted < 0] = 0
        least = np.partition(squared, -count)[-count] if count < len(squared) else 0
        indices = np.flatnonzero(squared >= least if least else squared > 0)
        indices = indices[np.argsort(-squared[indices], kind="stable")[:count]]
        return FarRows(indices, self.counted[indices], squared[indices], self.rows.take(indices))

    def transfer(self, indices: np.ndarray, labels: np.ndarray) -> ClusterStats:
        wanted = self.counted.copy()
        wanted[indices] = labels
        return self._tally(wanted)

    def labels(self, renumbering: np.ndarray | None = None) -> np.ndarray:
        labels = self.assigner.labels
        labels = labels.copy() if renumbering is None else renumbering.astype(np.int32)[labels]
        labels = self.rows.for_zero_rows(labels, 0)
        if self.rows.trim:
            labels[self.assigned < 0] = -1
        return labels

    def _tally(self, labels: np.ndarray) -> ClusterStats:
        """Count the rows in the clusters of `labels`, where -1 is none."""
        raise NotImplementedError


class DensePartition(LocalPartition):
    """See `kernels.solvers.sums`."""

    def forget_sums(self) -> None:
        super().forget_sums()
        n, d, k = self.rows.n, self.rows.d, self.k
        self.anchors: np.ndarray | None = None
        self.moved = n
        # The pieces depend on the shape alone and are added in order, so threads cannot change a bit.
        pieces = n // max(32768 if d < 64 else 8192, 256 * k, 120_000 // d)
        self.pieces = even_blocks(n, min(pieces & -2, 256))  # an even count keeps two threads level
        self.sums = np.zeros((len(self.pieces), k, sums.HEAD + d))
        self.weights = _NO_WEIGHTS if self.rows.weights is None else self.rows.weights

    def _tally(self, labels: np.ndarray) -> ClusterStats:
        if self.anchors is None:
            self.anchors = self.centers.copy()
        self.moved = moved = self._update(labels, self.moved)
        means, table = np.empty_like(self.centers), np.empty((5, self.k))
        summary = sums.summarise(self.sums, self.anchors, self.centers, means, table)
        return self._checked(labels, means, table, moved, *summary)

    def _checked(
        self,
        labels: np.ndarray,
        means: np.ndarray,
        table: np.ndarray,
        moved: int,
        worn: int,
        empty: int,
        unrest: float,
    ) -> ClusterStats:
        """The tally, after counting worn clusters afresh."""
        recounts = 3  # each gains about 16 digits
        while worn and recounts:
            recounts -= 1
            assert self.anchors is not None
            again = table[sums.STALE] > 0
            self.anchors[again], self.sums[0, again] = means[again], 0
            self.counted[again[self.counted]] = -1
            self._update(labels, table[sums.SIZE, again].sum())
            worn, empty, unrest = sums.summarise(self.sums, self.anchors, self.centers, means, table)
        return ClusterStats(
            means, table[sums.SIZE], table[sums.WEIGHT], table[sums.INERTIA], unrest, empty, moved, self.tied
        )

    def _update(self, labels: np.ndarray, expected_moves: float) -> int:
        rows = self.rows
        cycles = rows.n + expected_moves * (rows.d + 120)
        # Threads that find no piece of their own share one, by clusters.
        shares = even_blocks(
            self.k, -(-rows.threads.count(cycles) // len(self.pieces)) if rows.d >= 32 else 1
        )

        def update(task: Any) -> int:
            piece, clusters = task
            start, stop = self.pieces[piece]
            block = (
                rows.data.block(start, stop),
                self.weights[start:stop],
                self.counted[start:stop],
                labels[start:stop],
            )
            return sums.update(*block, self.anchors, self.sums, piece, *clusters, _new_queue())

        tasks = [(piece, clusters) for piece in range(len(self.pieces)) for clusters in shares]
        moved = sum(rows.threads.map(update, tasks, cycles)) // len(shares)
        if len(shares) > 1:
            self.counted[:] = labels
        return moved


class SmallPartition(DensePartition):
    """The same steps in one call of a kernel, which is most of what an iteration on few rows costs."""

    def assign(self, centers: np.ndarray) -> ClusterStats:
        assigner, self.centers = self.assigner, centers
        if self.anchors is None:
            self.anchors, self.assigned = centers.copy(), assigner.labels
            rows = self.rows.data, assigner.panels, assigner.arange, self.weights
            counts = self.counted, assigner.labels, self.anchors, self.sums, _new_queue()
            self.step = partial(brute_force.assign_and_count, *rows, *counts)
        means, table = np.empty(centers.shape), np.empty((5, self.k))
        flags, moved, worn, empty, unrest = self.step(centers, means, table)
        self.tied = flags & exact.TIED != 0
        return self._checked(assigner.labels, means, table, moved, worn, empty, unrest)


def _new_queue() -> np.ndarray:
    return np.empty(sums.QUEUE + 32, np.uint32)
