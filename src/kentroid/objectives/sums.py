"""The means of dense rows, from sums that only the rows that change cluster touch.

See `kernels.solvers.sums`.
"""

from functools import partial

import numpy as np

from kentroid.assign.base import Assigner, Rows
from kentroid.assign.brute_force import BruteForce
from kentroid.kernels.assign import brute_force
from kentroid.kernels.distances import exact
from kentroid.kernels.solvers import sums
from kentroid.kernels.threads import even_blocks
from kentroid.objectives.stats import Accumulator, ClusterStats

_NO_WEIGHTS = np.empty(0)
_RECOUNTS = 3
"""Each recount of a stale cluster gains about 16 digits."""
_MOST_PIECES = 256
"""Bounds the memory of the partial sums, and is more than machines have threads."""


class RunningSums(Accumulator):
    anchors: np.ndarray | None = None

    def __init__(self, rows: Rows, k: int) -> None:
        super().__init__(rows, k)
        n, d = rows.n, rows.d
        self.moved, self.weights = n, _NO_WEIGHTS if rows.weights is None else rows.weights
        # The pieces depend on the shape alone and are added in order, so threads cannot change a bit.
        # Each is long enough to pay for its own k sums and for waking a thread.
        pieces = n // max(32768 if d < 64 else 8192, 256 * k, 120_000 // d)
        self.pieces = even_blocks(n, min(pieces & -2, _MOST_PIECES))  # an even count keeps two threads level
        self.sums = np.zeros((len(self.pieces), k, sums.HEAD + d))

    def assign_and_update(self, assigner: Assigner, centers: np.ndarray) -> ClusterStats:
        if not isinstance(assigner, BruteForce):
            return super().assign_and_update(assigner, centers)
        # On few rows most of an iteration is calls from Python, so one kernel does both steps.
        if self.anchors is None:
            self.anchors = centers.copy()
            rows = self.rows.view, assigner.panels, assigner.arange, self.weights
            counts = self.counted, assigner.labels, self.anchors, self.sums, _new_queue()
            self.step = partial(brute_force.assign_and_count, *rows, *counts)
        means, table = np.empty(centers.shape), np.empty((5, self.k))
        flags, self.moved, *summary = self.step(centers, means, table)
        return self._stats(assigner.labels, centers, means, table, summary, flags & exact.TIED != 0)

    def update(self, labels: np.ndarray, centers: np.ndarray) -> ClusterStats:
        if self.anchors is None:
            self.anchors = centers.copy()
        self.moved = self._move_rows(labels, self.moved)
        means, table = np.empty(centers.shape), np.empty((5, self.k))
        summary = sums.summarise(self.sums, self.anchors, centers, means, table)
        return self._stats(labels, centers, means, table, summary, False)

    def _stats(
        self,
        labels: np.ndarray,
        centers: np.ndarray,
        means: np.ndarray,
        table: np.ndarray,
        summary: list,
        tied: bool,
    ) -> ClusterStats:
        """The statistics, after counting stale clusters afresh."""
        (stale, empty, shift), recounts = summary, _RECOUNTS
        while stale and recounts:
            recounts -= 1
            assert self.anchors is not None
            again = table[sums.STALE] > 0
            self.anchors[again], self.sums[0, again] = means[again], 0
            self.counted[again[self.counted]] = -1
            self._move_rows(labels, table[sums.SIZE, again].sum())
            stale, empty, shift = sums.summarise(self.sums, self.anchors, centers, means, table)
        sizes, weights, inertias = table[sums.SIZE], table[sums.WEIGHT], table[sums.INERTIA]
        return ClusterStats(means, sizes, weights, inertias, shift, empty, self.moved, tied)

    def _move_rows(self, labels: np.ndarray, expected_moves: float) -> int:
        rows = self.rows
        cycles = rows.n + expected_moves * (rows.d + 120)
        # Threads that find no piece of their own share one by clusters, if rows are long enough to pay.
        sharing = -(-rows.threads.count(cycles) // len(self.pieces)) if rows.d >= 32 else 1
        shares = even_blocks(self.k, sharing)

        def update(task: tuple[int, tuple[int, int]]) -> int:
            piece, clusters = task
            own = slice(*self.pieces[piece])
            block = rows.view.block(own.start, own.stop), self.weights[own], self.counted[own], labels[own]
            return sums.update(*block, self.anchors, self.sums, piece, *clusters, _new_queue())

        tasks = [(piece, clusters) for piece in range(len(self.pieces)) for clusters in shares]
        moved = sum(rows.threads.map(update, tasks, cycles)) // len(shares)
        if len(shares) > 1:
            self.counted[:] = labels
        return moved


def _new_queue() -> np.ndarray:
    return np.empty(sums.QUEUE + 32, np.uint32)
