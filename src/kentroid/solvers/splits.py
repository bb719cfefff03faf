"""Cutting every cluster in two at once."""

import numpy as np

from kentroid.data.local import LocalData
from kentroid.kernels.data.dense import RUN
from kentroid.kernels.simd.tile import padded
from kentroid.kernels.solvers import splits
from kentroid.objectives.base import Objective
from kentroid.objectives.stats import ClusterStats

_ROUNDS = 3
"""Of 2-means. Lloyd's algorithm on all clusters does the rest."""
_STEP = 0.3
"""Of a cluster's radius: both halves start well inside it."""


def random_halves(
    stats: ClusterStats, objective: Objective, count: int, rng: np.random.Generator
) -> np.ndarray:
    """The centroids, with `count` of them made two: by turns those of the costliest and widest clusters.

    It reads no rows, so it suits any number of them.
    """
    radii = objective.radius(stats.inertias / np.where(stats.sizes > 0, stats.weights, 1))
    by_turns = np.column_stack([(-stats.inertias).argsort(), (-radii).argsort()]).ravel()
    chosen = list(dict.fromkeys(by_turns))[:count]
    steps = rng.standard_normal((len(chosen), stats.centroids.shape[1]))
    steps *= (_STEP * radii[chosen] / objective.radius(objective.cost(steps, np.zeros(1))))[:, None]
    centers = np.concatenate([stats.centroids, stats.centroids[chosen] + steps])
    centers[chosen] -= steps
    return centers


class BestCuts:
    """A few rounds of 2-means inside every cluster, on a float64 copy of dense rows."""

    def __init__(self, rows: LocalData) -> None:
        self.weights, self.d = rows.every_weight(), rows.d
        self.points = np.zeros((rows.n, padded(rows.d, RUN)))
        self.points[:, : rows.d] = rows.matrix()

    def __call__(
        self, centers: np.ndarray, labels: np.ndarray, costs: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each cluster, the two means of its best cut and the squared distances that this saves.

        Two planes start out facing the costliest row: one through the centre, and one half way out, which
        finds a small group beside a large one.
        """
        k, width = len(centers), self.points.shape[1]
        farthest, wide = np.zeros(k, np.int64), np.zeros((k, width))
        splits.find_farthest(costs, labels, farthest, np.full(k, -1.0))
        wide[:, : self.d] = centers
        normals = np.stack([self.points[farthest] - wide] * 2)
        middles = normals * np.array([0, 0.5])[:, None, None]
        for _ in range(_ROUNDS):
            levels = np.einsum("pkf,pkf->pk", middles, normals)
            cuts = splits.Cuts(wide, normals, levels, np.zeros((2, k, 2)), np.zeros((2, k, 2, width)))
            splits.sum_sides(self.points, self.weights, labels, cuts)
            means = cuts.sums / np.where(cuts.masses > 0, cuts.masses, 1)[..., None]
            normals, middles = means[:, :, 1] - means[:, :, 0], (means[:, :, 1] + means[:, :, 0]) / 2
        near, far = cuts.masses[..., 0], cuts.masses[..., 1]
        gains = near / np.maximum(near + far, 1e-300) * far * np.einsum("pkf,pkf->pk", normals, normals)
        best = gains.argmax(axis=0), np.arange(k)
        return centers[:, None] + means[best][..., : self.d], gains[best]
