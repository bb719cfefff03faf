"""The steps of a k-medoids ladder: add the row that gains most, or drop the least useful, then swap."""

import numpy as np

from kentroid.data.dense import DenseData
from kentroid.data.local import weights_of
from kentroid.fitting.options import Options
from kentroid.kernels.distances.pairwise import Pairwise
from kentroid.selection.path import Solution
from kentroid.solvers.medoids.assignment import assign
from kentroid.solvers.medoids.swap import swap

_TRIALS = 16
_MOST_PASSES = 2  # neighbouring rungs carry on each other's work


class MedoidSolver:
    """See `Solver`. Every row has a positive weight."""

    def __init__(self, rows: DenseData, options: Options, rng: np.random.Generator) -> None:
        self.rows, self.rng, self.passes = rows, rng, min(options.max_iter, _MOST_PASSES)
        self.weights, self.every = weights_of(rows), np.arange(rows.n)
        self.pairwise = Pairwise(rows.data, rows.metric)
        self.panels = self.pairwise.panels(self.every)

    def first(self) -> Solution:
        return self._settled(self.every[:1])

    def grown(self, rung: Solution, k: int) -> Solution:
        medoids, closest = rung.centers.tolist(), self._distances(rung.centers).min(axis=0).clip(0)
        while len(medoids) < k:
            closest[medoids] = 0
            odds = self.weights * closest
            if not odds.any():
                odds = np.isin(self.every, medoids, invert=True).astype(float)
            tried = self.rng.choice(self.rows.n, _TRIALS, p=odds / odds.sum())
            distances = np.minimum(self._distances(tried).clip(0), closest)
            best = np.einsum("ti,i->t", distances, self.weights).argmin()
            medoids.append(tried[best])
            closest = distances[best]
        return self._settled(np.array(medoids))

    def shrunk(self, rung: Solution, k: int) -> Solution:
        medoids, distances = rung.centers, self._distances(rung.centers)
        while len(medoids) > k:
            first, second = np.partition(distances, 1, axis=0)[:2]
            idle = np.bincount(
                distances.argmin(axis=0), self.weights * (second - first), len(medoids)
            ).argmin()
            medoids, distances = np.delete(medoids, idle), np.delete(distances, idle, axis=0)
        return self._settled(medoids)

    def _distances(self, indices: np.ndarray) -> np.ndarray:
        return self.pairwise.block(self.pairwise.points(indices), self.panels)[:, : self.rows.n]

    def _settled(self, medoids: np.ndarray) -> Solution:
        medoids = swap(self.rows, self.every, self.weights, medoids, self.passes, self.rng).medoids
        medoids, labels, distances, *_ = assign(self.rows, medoids)
        weights, costs = (np.bincount(labels, self.weights * x, len(medoids)) for x in (1, distances))
        return Solution(medoids, labels, weights, costs)
