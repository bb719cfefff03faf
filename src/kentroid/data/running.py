"""Cluster means that take in rows batch by batch."""

from typing import NamedTuple

import numpy as np

from kentroid.assign.sparse import sparse_cycles
from kentroid.data.local import LocalData
from kentroid.kernels.sparse import running as kernels
from kentroid.objectives.stats import pooled_means


class RunningCounts(NamedTuple):
    """What each cluster has taken in. A row's cost is at the centre as it was when the row arrived."""

    sizes: np.ndarray
    weights: np.ndarray
    inertias: np.ndarray

    def plus(self, more: "RunningCounts") -> "RunningCounts":
        return RunningCounts(*(mine + added for mine, added in zip(self, more, strict=True)))


class RunningMeans:
    """`means` stand for `weights` so far. One of weight zero gives way to the first rows that it wins."""

    def __init__(self, rows: LocalData, means: np.ndarray, weights: np.ndarray) -> None:
        self.rows, self._means, self._weights = rows, means, weights

    def means(self) -> np.ndarray:
        return self._means

    def absorb(self, indices: np.ndarray, weights: np.ndarray) -> RunningCounts:
        """Give each of these rows to its nearest centre, then move the means. n rows must be all rows."""
        batch = self.rows if len(indices) == self.rows.n else self.rows.subset(indices, weights)
        self.partition = batch.partition(len(self._means), once=True)
        stats = self.partition.assign(batch.objective.project(self._means))
        self._means = pooled_means(self._means, self._weights, stats)
        self._weights = self._weights + stats.weights
        return RunningCounts(stats.sizes, stats.weights, stats.inertias)

    def labelled(self, centers: np.ndarray) -> tuple[np.ndarray, float]:
        """The labels and summed costs of all rows, just absorbed. Their bounds and sums still serve."""
        cost = self.partition.assign(centers).inertias.sum()
        return self.partition.labels(), float(cost)


class SparseRunningMeans(RunningMeans):
    """Kept as sums, so that the cost of a batch does not grow with the number of columns."""

    def __init__(self, rows: LocalData, means: np.ndarray, weights: np.ndarray) -> None:
        self.rows, self.k = rows, len(means)
        self.unit = weights.max() or rows.every_weight().max()  # of the weights, so that no square overflows
        self.sums = sums = kernels.empty_running(self.k, rows.d)
        sums.weights[:] = weights / self.unit
        kernels.start_from(means, self._divisors(), sums)

    def _divisors(self) -> np.ndarray:
        return np.where(self.sums.weights > 0, self.sums.weights, 1)

    def means(self) -> np.ndarray:
        means = np.empty((self.k, self.rows.d))
        kernels.write_means(self.sums, self._divisors(), means)
        return means

    def labelled(self, centers: np.ndarray) -> tuple[np.ndarray, float]:
        labels, costs = self.rows.measure(centers)
        return labels, float(self.rows.weighted(costs).sum())

    def absorb(self, indices: np.ndarray, weights: np.ndarray) -> RunningCounts:
        rows, sums, k = self.rows, self.sums, self.k
        scales = 1 / rows.objective.masses(sums.norms.clip(1e-300), self._divisors())
        labels, costs = np.empty(len(indices), np.int32), np.empty(len(indices))

        def assign(a: int, b: int) -> None:
            dots = np.empty(sums.lines.shape[1])
            kernels.assign_rows(rows.view, indices[a:b], sums, scales, dots, labels[a:b], costs[a:b])

        rows.threads.for_blocks(assign, len(indices), sparse_cycles(rows, k) * len(indices) / rows.n)
        if len(lost := np.flatnonzero(np.isnan(costs))):
            centers = rows.objective.project(self.means())
            labels[lost], costs[lost] = rows.subset(indices[lost], None).measure(centers)
        counts = RunningCounts(*(np.bincount(labels, x, k) for x in (weights > 0, weights, weights * costs)))
        replaced = np.flatnonzero((sums.weights == 0) & (counts.weights > 0))
        sums.lines[:, replaced] = sums.norms[replaced] = 0
        kernels.add_rows(rows.view, indices, weights / self.unit, labels, sums)
        return counts
