"""Spherical k-means (Dhillon and Modha 2001): k-means on rows and centres of unit length.

Between unit vectors |x - c|^2 = 2 (1 - cosine), so the Euclidean kernels serve as they are.
"""

from typing import Any

import numpy as np

from kentroid.objectives.euclidean import SquaredEuclidean
from kentroid.objectives.stats import ClusterStats, relative_shift, squared_shifts

_SHORTEST_MEAN = 1e-3
"""A mean keeps at least this length, and with it the direction of its centre."""


class Cosine(SquaredEuclidean):
    name, unit_rows, inertia_power, inertia_per_cost = "cosine", True, 1, 0.5
    c_distance = "least / 2"
    resolution = 1e-26  # (500 roundings of float64)^2: scaling to unit length loses fewer

    def distance(self, costs: Any) -> Any:
        return costs / 2

    def length(self, distances: Any) -> Any:
        return np.sqrt(2 * distances)

    def lengths_to_distances(self, lengths: np.ndarray) -> np.ndarray:
        lengths *= lengths
        lengths /= 2
        return lengths

    def project(self, points: np.ndarray, fallback: np.ndarray | None = None) -> np.ndarray:
        """A zero has no direction. By default it repeats another centre, so it adds no border."""
        norms = np.sqrt(np.einsum("ij,ij->i", points, points))[:, None]
        if norms.all():
            return points / norms
        if fallback is None:
            fallback = points[norms.argmax()] / norms.max() if norms.any() else np.eye(1, points.shape[1])
        return np.where(norms > 0, points / np.where(norms > 0, norms, 1), fallback)

    def median(self, points: np.ndarray) -> np.ndarray:
        return points.mean(axis=0)

    def update(self, stats: ClusterStats, centers: np.ndarray) -> tuple[np.ndarray, float]:
        updated = self.project(stats.centroids, centers)
        shifts = squared_shifts(updated, centers)
        return updated, relative_shift(stats.weights, stats.inertias, shifts * (shifts > self.resolution))

    def means(self, centers: np.ndarray, mean_costs: np.ndarray) -> np.ndarray:
        """The mean of unit rows is as long as their mean cosine with it."""
        return centers * (1 - mean_costs / 2).clip(_SHORTEST_MEAN)[:, None]

    def masses(self, squared_norms: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.sqrt(squared_norms.clip(0))

    def mean_cost(self, variances: np.ndarray) -> np.ndarray:
        """Unit rows of variance v have the mean cosine sqrt(1 - v) with their centre."""
        return 2 * variances / (1 + np.sqrt((1 - variances).clip(0)))


OBJECTIVE = Cosine()
