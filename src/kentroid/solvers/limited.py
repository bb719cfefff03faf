"""K-means within size limits: another solver places the centres, and Lloyd's algorithm moves them on."""

from dataclasses import dataclass, field
from typing import cast

import numpy as np

from kentroid.assign.base import Constraint
from kentroid.assign.rounding import misses
from kentroid.assign.size_limits import SizeLimits
from kentroid.data.local import LocalData
from kentroid.init.base import Start
from kentroid.solvers.base import Run, Solver
from kentroid.solvers.limited_lloyd import LimitedPartition
from kentroid.solvers.refine.perturbation import perturb_centers
from kentroid.solvers.refined_lloyd import Lloyd

_FEW_MOVED, _APPROXIMATE_ITERATIONS = 0.1, 4
"""Approximate centres stay unless the limits move this share of the weight. Then they get so many passes."""


@dataclass(frozen=True)
class WithinLimits(Solver[LocalData]):
    free: Solver = field(default_factory=Lloyd)  # which never sees the limits

    restarts = Lloyd.restarts

    def training_rows(self, rows: LocalData, k: int, start: Start, rng: np.random.Generator) -> LocalData:
        training = self.free.training_rows(rows, k, start, rng)
        return rows if training.X is rows.X else training.constrained(rows.constraint)

    def solve(
        self,
        rows: LocalData,
        k: int,
        start: Start,
        rng: np.random.Generator,
        refining: np.random.Generator | None,
    ) -> Run:
        limits, least, most = cast(SizeLimits, rows.constraint), 0.0, self.max_iter
        if (centers := start.given) is None:
            run = self.free.solve(rows.constrained(Constraint()), k, start, rng, refining)
            run.partition.release()
            lows, highs = limits.stated(k)
            weights = run.stats.weights * (limits.total / run.stats.weights.sum())
            order = _matched(weights, lows, np.minimum(highs, limits.total))
            centers, least = run.centers[order], run.inertia
            if self.free.is_approximate:
                if misses(weights[order], lows, highs).sum() < _FEW_MOVED * limits.total:
                    return Run.at(centers, run.n_iter, run.converged)._replace(stats=run.stats)
                refining, most = None, min(most, _APPROXIMATE_ITERATIONS)
        partition = LimitedPartition(rows, k, most, self.progress)
        if refining and k > 1:
            return partition.priced(perturb_centers(partition, centers, least, self.tol, refining))
        run = partition.priced(partition.converge(centers, self.tol))
        return run._replace(converged=run.converged or most < self.max_iter)

    def extend(self, rows: LocalData, training: LocalData, run: Run, rng: np.random.Generator) -> Run:
        is_assigned = training is rows and isinstance(run.partition, LimitedPartition)
        return run if is_assigned else self.reassign(rows, run, slice(None))

    def reassign(self, rows: LocalData, run: Run, order: np.ndarray | slice) -> Run:
        partition = LimitedPartition(rows, len(run.centers), max_iter=0)
        assigned = partition.priced(partition.converge(run.centers[order], self.tol))
        return assigned._replace(n_iter=run.n_iter, converged=run.converged)


def _matched(weights: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """The order of the clusters that gives the heaviest the most generous limits."""
    order = np.empty(len(weights), int)
    order[(lows + highs).argsort(kind="stable")] = weights.argsort(kind="stable")
    return order
