"""Running means of sparse rows, at a cost per batch that does not grow with the number of columns."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from kentroid.data.running import RunningCounts
from kentroid.data.tallies import placed
from kentroid.kernels.sparse import running as kernels

if TYPE_CHECKING:
    from kentroid.data.sparse import SparseData


class SparseRunningMeans:
    """See `RunningMeans`. Weights are kept in a `unit` of their own size, so that no square overflows."""

    def __init__(self, rows: SparseData, means: np.ndarray, weights: np.ndarray) -> None:
        self.rows, self.k = rows, len(means)
        self.unit = weights.max() or (1.0 if rows.weights is None else rows.weights.max())
        self.sums = sums = kernels.empty_running(self.k, rows.d)
        sums.weights[:] = weights / self.unit
        kernels.start_from(means, self._divisors(), sums)

    def _divisors(self) -> np.ndarray:
        return np.where(self.sums.weights > 0, self.sums.weights, 1)

    def means(self) -> np.ndarray:
        means = np.empty((self.k, self.rows.d))
        kernels.write_means(self.sums, self._divisors(), means)
        return means

    def absorb(self, indices: np.ndarray, weights: np.ndarray) -> RunningCounts:
        rows, sums, k = self.rows, self.sums, self.k
        scales = 1 / (np.sqrt(sums.norms.clip(1e-300)) if rows.metric == "cosine" else self._divisors())
        labels, squared = np.empty(len(indices), np.int32), np.empty(len(indices))

        def assign(a: int, b: int) -> None:
            dots = np.empty(sums.lines.shape[1])
            kernels.assign_rows(rows.data, indices[a:b], sums, scales, dots, labels[a:b], squared[a:b])

        rows.threads.for_blocks(assign, len(indices), rows.cycles(k) * len(indices) / rows.n)
        if len(lost := np.flatnonzero(np.isnan(squared))):
            means = self.means()
            labels[lost], squared[lost] = rows.subset(indices[lost], None).measure(placed(rows, means, means))
        intake = RunningCounts(
            *(np.bincount(labels, each, k) for each in (weights > 0, weights, weights * squared))
        )
        replaced = np.flatnonzero((sums.weights == 0) & (intake.weights > 0))
        sums.lines[:, replaced] = sums.norms[replaced] = 0
        kernels.add_rows(rows.data, indices, weights / self.unit, labels, sums)
        return intake
