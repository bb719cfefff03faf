"""The steps of a k-means path: split the clusters that gain most, or merge the pairs that lose least."""

import numpy as np

from kentroid.data.local import LocalData
from kentroid.fitting.options import Options
from kentroid.init.base import start_at
from kentroid.kernels.distances.between import squared_between
from kentroid.selection.path import Solution
from kentroid.solvers.base import Run
from kentroid.solvers.lloyd import lloyd
from kentroid.solvers.merges import merged_means
from kentroid.solvers.refined_lloyd import Lloyd
from kentroid.solvers.splits import BestCuts

_LEAST_TOL = 1e-3
"""Neighbouring solutions carry on each other's work, so none needs to converge to the last digit."""
_TRIMMED_TRIALS = 64
"""Rows tried as a new centre: enough to hit any cluster that is a tenth of the trimmed rows."""


class CentroidSteps:
    """See `Steps`. Every row has a positive weight. Costs are squared distances, also under cosine."""

    def __init__(self, rows: LocalData, options: Options, rng: np.random.Generator) -> None:
        self.rows, self.options, self.rng = rows.constrained(options.constraint), options, rng
        self.weights, self.best_cuts = rows.every_weight(), BestCuts(rows)

    def first(self) -> Solution:
        points = self.rows.matrix()
        middle = np.median(points, axis=0, keepdims=True)  # unlike the mean, outliers hardly move it
        return self._settled(middle if middle.any() else points[:1].copy())

    def grown(self, solution: Solution, k: int) -> Solution:
        while solution.k < k:
            squared = self.rows.costs(solution.centers, solution.labels.clip(0))
            halves, gains = self.best_cuts(solution.centers, solution.labels, squared)
            best = np.argsort(-gains, kind="stable")[: min(k - solution.k, -(-solution.k // 2))]
            centers = np.concatenate([solution.centers, halves[best, 1]])
            centers[best] = halves[best, 0]
            starts = [centers]
            if self.options.trim and (found := self._among_trimmed(solution, squared, gains[best[-1]])):
                starts.append(centers.copy())
                starts[1][best[-1]], starts[1][-1] = solution.centers[best[-1]], found[0]
            solution = min(map(self._settled, starts), key=lambda grown: grown.cost)
        return solution

    def shrunk(self, solution: Solution, k: int) -> Solution:
        starts = [merged_means(solution.centers, solution.weights, k)]
        if solution.shares.min() < self.options.trim / solution.k:  # trim the least instead
            starts.append(solution.centers[np.argsort(-solution.weights, kind="stable")[:k]])
        return min(map(self._settled, starts), key=lambda shrunk: shrunk.cost)

    def refined(self, solution: Solution) -> Solution:
        plain, start = Lloyd[LocalData](self.options.solver.max_iter), start_at(solution.centers)
        return _as_solution(plain.solve(self.rows, solution.k, start, self.rng, self.rng))

    def _settled(self, centers: np.ndarray) -> Solution:
        solver = self.options.solver
        return _as_solution(lloyd(self.rows, centers, solver.max_iter, max(solver.tol, _LEAST_TOL)))

    def _among_trimmed(self, solution: Solution, squared: np.ndarray, to_beat: float) -> list[np.ndarray]:
        """The trimmed row that would gather most around it, if that may beat a split, which cannot see it."""
        aside = np.flatnonzero(solution.labels < 0)
        if not len(aside):
            return []
        tried = self.rows.take(self.rng.choice(aside, min(len(aside), _TRIMMED_TRIALS), replace=False))
        cap = squared[solution.labels >= 0].max()
        gains = self.weights[aside] @ (cap - squared_between(self.rows.take(aside), tried)).clip(0)
        return [tried[gains.argmax()]] if gains.max() > to_beat else []


def _as_solution(run: Run) -> Solution:
    return Solution(run.centers, run.partition.labels(), run.stats.sizes, run.stats.weights, run.inertia)
