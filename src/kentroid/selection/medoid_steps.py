"""The steps of a k-medoids path: add the row that gains most, or drop the least useful, then swap."""

import numpy as np

from kentroid.data.local import LocalData
from kentroid.fitting.options import Options
from kentroid.selection.path import Solution
from kentroid.solvers.medoids.assignment import assign, snap
from kentroid.solvers.medoids.solvers import grown
from kentroid.solvers.medoids.swap import swap

_MOST_PASSES = 2  # neighbouring solutions carry on each other's work


class MedoidSteps:
    """See `Steps`. Every row has a positive weight."""

    def __init__(self, rows: LocalData, options: Options, rng: np.random.Generator) -> None:
        self.rows, self.rng, self.passes = rows, rng, min(options.solver.max_iter, _MOST_PASSES)
        self.weights, self.every = rows.every_weight(), np.arange(rows.n)
        self.pairwise = [*rows.pairwise()][-1]
        self.panels = self.pairwise.panels(self.every)

    def first(self) -> Solution:
        return self._settled(self.every[:1])

    def grown(self, solution: Solution, k: int) -> Solution:
        medoids = grown(self.rows, self.every, self.weights, solution.centers, k, self.rng)
        if len(np.unique(medoids)) < k:
            medoids = snap(self.rows, self.rows.take(medoids), self.every)
        return self._settled(medoids)

    def shrunk(self, solution: Solution, k: int) -> Solution:
        medoids, distances = solution.centers, self._distances(solution.centers)
        while len(medoids) > k:
            first, second = np.partition(distances, 1, axis=0)[:2]
            idle = np.bincount(
                distances.argmin(axis=0), self.weights * (second - first), len(medoids)
            ).argmin()
            medoids, distances = np.delete(medoids, idle), np.delete(distances, idle, axis=0)
        return self._settled(medoids)

    def refined(self, solution: Solution) -> Solution:
        return self._settled(solution.centers)

    def _distances(self, indices: np.ndarray) -> np.ndarray:
        return self.pairwise.block(self.pairwise.points(indices), self.panels)[:, : self.rows.n]

    def _settled(self, medoids: np.ndarray) -> Solution:
        medoids = swap(self.rows, self.every, self.weights, medoids, self.passes, self.rng).medoids
        medoids, labels, distances, *_ = assign(self.rows, medoids)
        sizes, weights = (np.bincount(labels, x, len(medoids)) for x in (None, self.weights))
        return Solution(medoids, labels, sizes, weights, float((self.weights * distances).sum()))
