"""The steps of a k-means ladder: split the clusters that gain most, or merge the pairs that lose least."""

import numpy as np

from kentroid.data.dense import DenseData
from kentroid.data.local import weights_of
from kentroid.data.trimming import trimmed
from kentroid.fitting.options import Options
from kentroid.kernels.data.dense import RUN
from kentroid.kernels.distances.between import squared_between
from kentroid.kernels.simd.tile import padded
from kentroid.kernels.solvers import splits
from kentroid.selection.path import Solution
from kentroid.solvers.lloyd import lloyd

_ROUNDS = 3
_MOST_ITERATIONS, _LEAST_TOL = 30, 1e-3
"""Neighbouring rungs carry on each other's work, so none needs to converge to the last digit."""
_TRIMMED_TRIALS = 64


class MeansSolver:
    """See `Solver`. Every row has a positive weight. Costs are squared distances, also under cosine."""

    def __init__(self, rows: DenseData, options: Options, rng: np.random.Generator) -> None:
        self.rows, self.options, self.rng = trimmed(rows, options.trim), options, rng
        self.weights = weights_of(rows)
        self.points = np.zeros((rows.n, padded(rows.d, RUN)))
        self.points[:, : rows.d] = rows.take(np.arange(rows.n))

    def first(self) -> Solution:
        points = self.points[:, : self.rows.d]
        middle = np.median(points, axis=0, keepdims=True)  # outliers cannot lead a trimmed run astray
        return self._settled(middle if middle.any() else points[:1].copy())

    def grown(self, rung: Solution, k: int) -> Solution:
        while rung.k < k:
            squared = self.rows.squared_distances(rung.centers, rung.labels.clip(0))
            halves, gains = self._halves(rung, squared)
            best = np.argsort(-gains, kind="stable")[: min(k - rung.k, -(-rung.k // 2))]
            centers = np.concatenate([rung.centers, halves[best, 1]])
            centers[best] = halves[best, 0]
            starts = [centers]
            if self.options.trim and (found := self._among_trimmed(rung, squared, gains[best[-1]])):
                starts.append(centers.copy())
                starts[1][best[-1]], starts[1][-1] = rung.centers[best[-1]], found[0]
            rung = min(map(self._settled, starts), key=lambda grown: grown.cost)
        return rung

    def shrunk(self, rung: Solution, k: int) -> Solution:
        starts = [_merged(rung.centers, rung.weights, k)]
        if self.options.trim and rung.weights.min() < self.options.trim * rung.weights.sum() / rung.k:
            starts.append(rung.centers[np.argsort(-rung.weights, kind="stable")[:k]])  # trim it instead
        return min(map(self._settled, starts), key=lambda shrunk: shrunk.cost)

    def _settled(self, centers: np.ndarray) -> Solution:
        options = self.options
        run = lloyd(self.rows, centers, min(options.max_iter, _MOST_ITERATIONS), max(options.tol, _LEAST_TOL))
        return Solution(run.centers, run.partition.labels(), run.tally.weights, run.tally.inertias)

    def _halves(self, rung: Solution, squared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each cluster, the two means of its best cut and the inertia that this saves.

        Two planes start out facing the farthest row: one through the centre, and one half way out, which
        finds a small group beside a large one.
        """
        k, d, width = rung.k, self.rows.d, self.points.shape[1]
        farthest = np.zeros(k, np.int64)
        splits.find_farthest(squared, rung.labels, farthest, np.full(k, -1.0))
        centers = np.zeros((k, width))
        centers[:, :d] = rung.centers
        normals = np.stack([self.points[farthest] - centers] * 2)
        middles = normals * np.array([0, 0.5])[:, None, None]
        for _ in range(_ROUNDS):
            levels = np.einsum("pkf,pkf->pk", middles, normals)
            cuts = splits.Cuts(centers, normals, levels, np.zeros((2, k, 2)), np.zeros((2, k, 2, width)))
            splits.sum_sides(self.points, self.weights, rung.labels, cuts)
            means = cuts.sums / np.where(cuts.masses > 0, cuts.masses, 1)[..., None]
            normals, middles = means[:, :, 1] - means[:, :, 0], (means[:, :, 1] + means[:, :, 0]) / 2
        near, far = cuts.masses[..., 0], cuts.masses[..., 1]
        gains = near / np.maximum(near + far, 1e-300) * far * np.einsum("pkf,pkf->pk", normals, normals)
        best = gains.argmax(axis=0), np.arange(k)
        return rung.centers[:, None] + means[best][..., :d], gains[best]

    def _among_trimmed(self, rung: Solution, squared: np.ndarray, to_beat: float) -> list[np.ndarray]:
        """The trimmed row that would gather most around it, if that may beat a split, which cannot see it."""
        aside = np.flatnonzero(rung.labels < 0)
        if not len(aside):
            return []
        tried = self.rows.take(self.rng.choice(aside, min(len(aside), _TRIMMED_TRIALS), replace=False))
        cap = squared[rung.labels >= 0].max()
        gains = np.einsum(
            "i,ij->j", self.weights[aside], (cap - squared_between(self.rows.take(aside), tried)).clip(0)
        )
        return [tried[gains.argmax()]] if gains.max() > to_beat else []


def _merged(centers: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    """Join the cheapest pairs, by Ward's cost, until k centres remain."""
    weights = np.maximum(weights / weights.max(), 1e-100)
    while len(centers) > k:
        costs = squared_between(centers, centers) / np.add.outer(1 / weights, 1 / weights)
        np.fill_diagonal(costs, np.inf)
        every, partners = np.arange(len(centers)), costs.argmin(axis=1)
        mutual = np.flatnonzero((partners[partners] == every) & (every < partners))
        a = mutual[costs[mutual, partners[mutual]].argsort(kind="stable")[: (len(centers) - k + 1) // 2]]
        b, centers = partners[a], centers.copy()
        weights[a] += weights[b]
        centers[a] += (weights[b] / weights[a])[:, None] * (centers[b] - centers[a])
        centers, weights = np.delete(centers, b, axis=0), np.delete(weights, b)
    return centers
