"""A path of solutions on a sample, taken as high as it needs to go, and what it shows at each k."""

import math
from collections.abc import Sequence

import numpy as np

from kentroid.fitting.options import Options
from kentroid.metrics.scatter import Scatter, scatter_of
from kentroid.selection import bends
from kentroid.selection.centroid_steps import CentroidSteps
from kentroid.selection.medoid_steps import MedoidSteps
from kentroid.selection.null_test import beats_noise
from kentroid.selection.path import SolutionPath, Steps
from kentroid.selection.sample import Sample
from kentroid.selection.separation import LEAST_ROWS, are_separated, outlier_clusters

LARGEST_K = 160
"""Where a search without a range ends."""
_FIRST_TOP = 16
_STRIDE = 2 ** (1 / 3)
_ROWS_TO_TRUST = 50  # fewer can stand apart by chance


class Exploration:
    """See `Evidence`."""

    def __init__(self, sample: Sample, options: Options, rng: np.random.Generator) -> None:
        self.sample, self.options, self.rng = sample, options, rng
        self.path = SolutionPath(_steps(sample, options, rng))
        # With fewer than two rows to a cluster, the inertia falls for want of rows.
        self.limit = min(sample.distinct, int(sample.distinct * (1 - options.trim)) // 2 + 1)
        self.n_observations = len(sample.observations[0])
        self._scatters: dict[int, Scatter] = {}
        self._beats_noise: dict[int, bool] = {}

    def explore(self, wanted: Sequence[int]) -> None:
        """Solve the `wanted` k, and every k up to where more clusters have stopped paying."""
        top = max(_FIRST_TOP, min(max(wanted, default=0), LARGEST_K) + bends.LOOK_AHEAD)
        if wanted and wanted[-1] > LARGEST_K:
            step = wanted[-1] - wanted[-2] if len(wanted) > 1 else 1
            beyond = [wanted[-1] + step * more for more in range(1, bends.LOOK_AHEAD + 1)]
            below = range(2, min(top, self.limit) + 1)
            self._solve(sorted({*below, *wanted, *(k for k in beyond if k <= self.limit)}))
            return
        ahead = None
        while self.path.ks[-1] < (top := min(top, self.limit, LARGEST_K + bends.LOOK_AHEAD)):
            self._solve(range(2, top + 1))
            ahead = self._look_ahead() if ahead is None else ahead
            bend = bends.last_notable(self.path.ks, self.inertias())
            top = max(top, bend + 2 * bends.LOOK_AHEAD, ahead + bends.LOOK_AHEAD)
        self._solve(wanted)

    def _solve(self, ks: Sequence[int]) -> None:
        for k in ks:
            if k > self.path.ks[-1]:
                self.options.solver.progress("choosing k", k, ks[-1])
            self.path.grow([k])
        self.path.polish()

    def _look_ahead(self) -> int:
        """Stride on from the top, a quarter more at a time, and return the last k at which the fall slows."""
        solution = self.path.solutions[-1]
        ks = [round(solution.k / _STRIDE**back) for back in (3, 2, 1, 0)] if solution.k >= _FIRST_TOP else []
        costs = [self.path.solution(k).cost for k in ks]
        while ks and ks[-1] < min(1.25 * LARGEST_K, self.limit / _STRIDE - 1):
            solution = self.path.steps.grown(solution, math.ceil(solution.k * _STRIDE))
            ks.append(solution.k)
            costs.append(solution.cost)
        return bends.last_slowdown(np.array(ks), np.array(costs)) if ks else 0

    def inertias(self) -> np.ndarray:
        """The cost at each solution, as `Model.inertia` counts it."""
        costs, sample, objective = self.path.costs, self.sample, self.sample.rows.objective
        if self.options.solver.kind == "medoid":
            return costs * sample.rows.weight_unit
        if sample.residuals is not None:
            kept = self.path.solutions[-1].labels >= 0
            costs, weight = (
                costs + (sample.residuals * sample.weights)[kept].sum(),
                sample.weights[kept].sum(),
            )
            costs = weight * objective.mean_cost(costs / weight)
        return costs * (objective.inertia_per_cost * sample.rows.weight_unit)

    @property
    def sharpness(self) -> dict[int, float]:
        ks = self.path.ks
        ks = ks[ks <= self.limit]
        values = bends.sharpness(ks, self.inertias()[: len(ks)])
        unjudged = 1 if ks[-1] == self.limit else bends.LOOK_AHEAD
        return dict(zip(ks[1:-unjudged].tolist(), values[1:-unjudged].tolist(), strict=True))

    def scatter(self, k: int) -> Scatter:
        if k not in self._scatters:
            self._scatters[k] = scatter_of(self.sample.flat, self.path.solution(k).labels, k)
        return self._scatters[k]

    def sizes(self, k: int) -> np.ndarray:
        labels = self.path.solution(k).labels[self.sample.observations[0]]
        return np.bincount(labels[labels >= 0], minlength=k)

    def proper(self, k: int) -> np.ndarray:
        return ~outlier_clusters(self.sizes(k))

    def are_separated(self, k: int) -> bool:
        sample, labels = self.sample, self.path.solution(k).labels
        return (
            bool(self.sizes(k).min() >= LEAST_ROWS)
            and are_separated(sample.points, sample.weights, labels, self.scatter(k), sample.steps)
            and (self.n_observations >= _ROWS_TO_TRUST or self.beats_noise(k))
        )

    def beats_noise(self, k: int) -> bool:
        if k not in self._beats_noise:
            sharpness, solution = self.sharpness[k], self.path.solution(k)
            means, trim = self.scatter(k).means, self.options.trim
            self._beats_noise[k] = beats_noise(
                self.sample, solution.labels, means, self.proper(k), sharpness, trim, self.rng
            )
        return self._beats_noise[k]


def _steps(sample: Sample, options: Options, rng: np.random.Generator) -> Steps:
    if options.solver.kind == "centroid":
        return CentroidSteps(sample.for_means, options, rng)
    return MedoidSteps(sample.rows, options, rng)
