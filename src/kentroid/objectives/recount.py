"""Centroids that no running sum gives: a cluster that gains or loses a row is worked out afresh."""

import numpy as np

from kentroid.assign.base import Rows, members_by_label
from kentroid.kernels.sparse import sums
from kentroid.objectives.stats import Accumulator, ClusterStats, relative_shift, squared_shifts


class Recount(Accumulator):
    """For dense rows, by their objective's `centroid`."""

    def __init__(self, rows: Rows, k: int) -> None:
        super().__init__(rows, k)
        self.centroids = np.zeros((k, rows.d))

    def update(self, labels: np.ndarray, centers: np.ndarray) -> ClusterStats:
        rows = self.rows
        moved = np.flatnonzero((labels != self.counted) & (rows.weights is None or rows.weights > 0))
        changed = np.setdiff1d(np.concatenate([labels[moved], self.counted[moved]]), -1)
        self.counted[:] = labels
        labels = labels if rows.weights is None else np.where(rows.weights > 0, labels, np.int32(-1))
        members = members_by_label(labels, self.k)
        sizes = np.array([len(own) for own in members])
        changed, earlier = changed[sizes[changed] > 0], self.centroids
        self.centroids = np.empty_like(earlier)  # the last stats keep theirs
        for j in np.setdiff1d(np.arange(self.k), changed):
            self.centroids[j] = earlier[j]
        cycles = 6 * (sizes[changed].sum() * rows.width + len(changed) * rows.d)
        rows.threads.for_blocks(lambda a, b: self._recount(changed[a:b], members), len(changed), cycles)
        self.centroids[sizes == 0] = centers[sizes == 0]
        weights = np.bincount(labels + 1, rows.weights, self.k + 1)[1:].astype(float)
        inertias, shift = self._inertias_and_shift(labels, centers, weights)
        empty = int((sizes == 0).sum())
        return ClusterStats(self.centroids, sizes, weights, inertias, shift, empty, len(moved))

    def _recount(self, clusters: np.ndarray, members: list[np.ndarray]) -> None:
        X, weights, centroid = self.rows.X, self.rows.weights, self.rows.objective.centroid
        for j in clusters:
            own = members[j]
            self.centroids[j] = centroid(X.take(own, axis=0), None if weights is None else weights[own])

    def _inertias_and_shift(
        self, labels: np.ndarray, centers: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, float]:
        objective, inertias = self.rows.objective, self._measured_inertias(labels, centers)
        shifts = objective.radius(objective.cost(self.centroids, centers))
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            ratios = np.where(shifts > 0, shifts / objective.radius(inertias / weights), 0)
            return inertias, float(ratios.max() ** 2)

    def _measured_inertias(self, labels: np.ndarray, centers: np.ndarray) -> np.ndarray:
        costs = self.rows.weighted(self.rows.costs(centers, labels.clip(0)))
        return np.bincount(labels + 1, costs, self.k + 1)[1:]


class SparseMeans(Recount):
    """See `kernels.sparse.sums`."""

    def __init__(self, rows: Rows, k: int) -> None:
        super().__init__(rows, k)
        self.scatters = np.zeros(k)

    def _recount(self, clusters: np.ndarray, members: list[np.ndarray]) -> None:
        rows, scratch = self.rows, sums.make_scratch(self.rows.d)
        for j in clusters:
            weights = np.ones(len(members[j])) if rows.weights is None else rows.weights[members[j]]
            self.scatters[j] = sums.summarise(rows.view, members[j], weights, scratch, self.centroids[j])[1]

    def _inertias_and_shift(
        self, labels: np.ndarray, centers: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, float]:
        shifts = squared_shifts(self.centroids, centers)
        inertias = np.where(weights > 0, self.scatters, 0) + weights * shifts
        # Far from the origin, the rounding of a mean is not small beside its cluster's radius.
        coarse = (inertias > 0) & (weights * np.einsum("ij,ij->i", centers, centers) > 1e8 * inertias)
        if coarse.any():
            inertias = self._measured_inertias(labels, centers)
        return inertias, relative_shift(weights, inertias, shifts)
