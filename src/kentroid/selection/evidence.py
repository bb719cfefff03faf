"""A path of solutions on a sample, taken as far as it needs to go, and what it shows at each k."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from kentroid.fitting.options import Options
from kentroid.metrics.scatter import Scatter, scatter_of
from kentroid.selection import bends
from kentroid.selection.centroid_steps import CentroidSteps
from kentroid.selection.coordinates import RESOLUTION, principal_axes
from kentroid.selection.medoid_steps import MedoidSteps
from kentroid.selection.mixture import integrated_likelihood
from kentroid.selection.path import Solution, SolutionPath
from kentroid.selection.sample import ROWS_PER_CLUSTER, SMALL_SAMPLE, Sample
from kentroid.selection.valleys import valley_depths

FIRST_K, LARGEST_K = 16, 160
"""A search without a range solves every k up to the first, and none far beyond the second."""
LEAST_ROWS = 4
"""Clusters of fewer rows have no spread to speak of."""
_STRIDE = 1.25
"""The ratio between values of k that are tried ahead: three strides to a doubling."""
_MIXTURE_AXES = 6
"""Principal axes in which mixtures are fitted. A covariance in more has too many parameters to pay for."""


class Evidence:
    def __init__(self, sample: Sample, options: Options, rng: np.random.Generator) -> None:
        self.sample, self.options, self.rng = sample, options, rng
        self.has_medoids = options.solver.kind == "medoid"
        self.rows = sample.rows if self.has_medoids else sample.for_means
        self.path = SolutionPath(
            (MedoidSteps if self.has_medoids else CentroidSteps)(self.rows, options, rng)
        )
        # With fewer than two rows to a cluster, the inertia falls for want of rows.
        self.limit = min(sample.distinct, int(sample.distinct * (1 - options.trim)) // 2 + 1)
        self.sharpness: dict[int, float] = {}  # of each k that can be judged, in rising order
        self.likelihoods: dict[int, float] = {}  # where they were needed
        self.stabilities: dict[int, float] = {}  # likewise, each of the least stable cluster
        self._scatters: dict[Solution, Scatter] = {}

    @property
    def is_all_repeats(self) -> bool:
        """Whether the rows are many copies of a few points, and not ratings or the cells of a grid."""
        distinct, steps = self.sample.distinct, self.sample.steps
        are_ratings = (steps == 1).all() and 2 * distinct > np.prod(np.ptp(self.sample.points, axis=0) + 1)
        most = LEAST_ROWS - 1 if are_ratings else FIRST_K // 2 if steps.any() else LARGEST_K
        return distinct <= most and distinct**2 <= self.sample.n

    def explore(self, wanted: Sequence[int]) -> None:
        """Solve the `wanted` k, and every k up to where more clusters have stopped paying."""
        path, progress, last = self.path, self.options.solver.progress, max(wanted, default=0)
        top, ahead = max(FIRST_K, min(last, LARGEST_K) + bends.LOOK_AHEAD), None
        while path.last.k < (top := min(top, self.limit, LARGEST_K + bends.LOOK_AHEAD)):
            path.solve(range(2, top + 1), progress)
            ahead = self._last_slowdown() if ahead is None else ahead
            bend = bends.last_notable(np.array(path.ks), self.inertias())
            top = max(top, bend + 2 * bends.LOOK_AHEAD, ahead + bends.LOOK_AHEAD)
        if last > LARGEST_K:
            step = last - wanted[-2] if len(wanted) > 1 else 1
            wanted = [*wanted, *range(last, min(last + step * bends.LOOK_AHEAD, self.limit) + 1, step)]
        path.solve([*range(1, self.sample.distinct + 1)] if self.is_all_repeats else wanted, progress)

        ks = [k for k in path.ks if k <= self.limit]
        values = bends.sharpness(np.array(ks), self.inertias()[: len(ks)]).tolist()
        judged = list(zip(ks, values, strict=True))[1 : -1 if ks[-1] == self.limit else -bends.LOOK_AHEAD]
        self.sharpness = {
            k: value for k, value in judged if LEAST_ROWS * k <= len(self.sample.observations[0])
        }

    def _last_slowdown(self) -> int:
        """Stride on from the end of the path, and return the last k at which the inertia's fall slows."""
        if self.path.last.k < FIRST_K:
            return 0
        backs = reversed(range(bends.LOOK_AHEAD))
        strides = [self.path[round(self.path.last.k / _STRIDE**back)] for back in backs]
        while strides[-1].k < min(_STRIDE * LARGEST_K, self.limit / _STRIDE - 1):
            strides.append(self.path.steps.grown(strides[-1], math.ceil(strides[-1].k * _STRIDE)))
        return bends.last_slowdown(*np.array([(solution.k, solution.cost) for solution in strides]).T)

    def inertias(self) -> np.ndarray:
        """The cost of each solution, as `Model.inertia` counts it."""
        costs, sample, objective = self.path.costs, self.sample, self.sample.rows.objective
        if self.has_medoids:
            return costs * sample.rows.weight_unit
        if sample.residuals is not None:
            weights = sample.weights * (self.path.last.labels >= 0)
            costs = weights.sum() * objective.mean_cost((costs + sample.residuals @ weights) / weights.sum())
        return costs * (objective.inertia_per_cost * sample.rows.weight_unit)

    def scatter(self, k: int) -> Scatter:
        if (solution := self.path[k]) not in self._scatters:
            self._scatters[solution] = scatter_of(self.sample.flat, solution.labels, k)
        return self._scatters[solution]

    def valleys(self, k: int) -> Iterator[float]:
        indices, points, weights = self.sample.observations
        return valley_depths(points, weights, self.path[k].labels[indices], self.scatter(k).means)

    def likelihood(self, k: int) -> float:
        if k not in self.likelihoods:
            indices, points, weights = self._projected
            self.likelihoods[k] = integrated_likelihood(points, weights, self.path[k].labels[indices], k)
        return self.likelihoods[k]

    @cached_property
    def _projected(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Some untrimmed observations, along the leading principal axes."""
        indices, points, weights = self.sample.observations
        kept = self.rng.permutation(np.flatnonzero(self.path.last.labels[indices] >= 0))
        kept = kept[: max(SMALL_SAMPLE, ROWS_PER_CLUSTER * max(self.sharpness))]
        indices, weights = indices[kept], weights[kept] / weights[kept].mean()
        mean, axes, variances = principal_axes(self.sample.points[indices], weights)
        axes = axes[:, variances > RESOLUTION * variances[0]][:, :_MIXTURE_AXES]
        return indices, (points[kept] - mean) @ axes / np.sqrt(variances[0]), weights
