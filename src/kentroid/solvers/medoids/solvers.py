"""The two medoid solvers, and what they share: the rows that they search, and starts that are rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from kentroid.data.local import LocalData
from kentroid.init import plus_plus
from kentroid.init.base import Start, start_at
from kentroid.kernels.simd.vector import WIDTH
from kentroid.kernels.solvers import fasterpam
from kentroid.objectives.stats import ClusterStats
from kentroid.solvers.base import FixedPartition, Run, Solver
from kentroid.solvers.medoids.alternate import alternate
from kentroid.solvers.medoids.assignment import EXHAUSTIVE_ROWS, Assignment, assign, is_exhaustive, snap
from kentroid.solvers.medoids.swap import swap
from kentroid.support import Need, Support


class _Begun(NamedTuple):
    among: np.ndarray  # the rows that are searched
    weights: np.ndarray  # what these stand for
    medoids: np.ndarray
    centers: np.ndarray | None  # of the start, before they were moved to rows


@dataclass(frozen=True)
class MedoidSolver(Solver[LocalData]):
    support = Support("a fit of medoids", (Need.DENSE, Need.PAIRWISE), (Need.LLOYD,))
    kind = "medoid"

    def start(self, init: Any, rows: LocalData, k: int) -> Start:
        """`init` may also hold row numbers."""
        if isinstance(init, str) or np.ndim(init) != 1:
            return super().start(init, rows, k)
        indices = np.asarray(init)
        if indices.dtype.kind not in "iu" or len(np.unique(indices)) != k or len(indices) != k:
            raise ValueError(f"A one-dimensional 'init' must hold {k} different row numbers. Got {init!r}.")
        if indices.min() < 0 or indices.max() >= rows.n:
            raise ValueError(f"The row numbers in 'init' must lie from 0 to {rows.n - 1}. Got {init!r}.")
        return start_at(indices.astype(np.int64), keeps_order=True)

    def solve(
        self,
        rows: LocalData,
        k: int,
        start: Start,
        rng: np.random.Generator,
        refining: np.random.Generator | None,
    ) -> Run:
        among, weights = _searched_rows(rows, k, rng)
        if start is plus_plus.START:  # by distances, not their squares, and among the searched rows
            running = weights.cumsum()
            first = running.searchsorted(rng.random(1) * running[-1], "right")
            drawn = among[grown(rows, among, weights, first, k, rng)]
        else:
            drawn = start(rows, k, rng)
        if drawn.ndim == 1 and len(set(drawn.tolist()).intersection(among.tolist())) == k:
            begun = _Begun(among, weights, drawn, None)
        else:
            points = drawn if drawn.ndim == 2 else rows.take(drawn)
            begun = _Begun(among, weights, snap(rows, points, among), drawn if drawn.ndim == 2 else None)
        return _as_run(rows, self._search(rows, begun, rng, refining is not None))

    def reassign(self, rows: LocalData, run: Run, order: np.ndarray | slice) -> Run:
        assert run.medoids is not None
        return _as_run(
            rows, assign(rows, run.medoids[order])._replace(n_iter=run.n_iter, converged=run.converged)
        )

    def _search(self, rows: LocalData, begun: _Begun, rng: np.random.Generator, refine: bool) -> Assignment:
        raise NotImplementedError


class Swap(MedoidSolver):
    name = "swap"

    def _search(self, rows: LocalData, begun: _Begun, rng: np.random.Generator, refine: bool) -> Assignment:
        swapped = swap(rows, *begun[:3], self.max_iter, rng, refine, self.progress)
        result = assign(rows, swapped.medoids)
        if not is_exhaustive(rows):  # the sample settled the clusters, but their best rows may lie outside it
            result = alternate(rows, result, self.max_iter)
        return result._replace(n_iter=swapped.n_iter, converged=swapped.converged and result.converged)


class Alternate(MedoidSolver):
    name = "alternate"

    def _search(self, rows: LocalData, begun: _Begun, rng: np.random.Generator, refine: bool) -> Assignment:
        if begun.centers is None or not rows.supports(Need.COORDINATES):
            return alternate(rows, assign(rows, begun.medoids), self.max_iter, self.progress)
        # The first assignment is to the centres as they are. One that wins no row becomes its nearest.
        labels, costs = rows.measure(rows.objective.project(begun.centers))
        first = Assignment(begun.medoids, labels, rows.objective.distance(costs))
        return alternate(rows, first, self.max_iter, self.progress)


def grown(
    rows: LocalData,
    among: np.ndarray,
    weights: np.ndarray,
    given: np.ndarray,
    k: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """The `given` positions in `among`, and more up to k by greedy k-means++, with a trial in each lane."""
    pairwise = next(rows.pairwise(among))
    points, tried, chosen = pairwise.points(among), np.empty(WIDTH, np.int64), np.empty(k, np.int64)
    weights, first = (weights / weights.max()).astype(points.dtype), np.full(len(among), np.inf, points.dtype)
    scratch = fasterpam.new_scratch(points, 0, 1, len(among))
    for step, draws in enumerate(np.sort(rng.random((k, WIDTH)))):
        if step < len(given):
            tried[:] = given[step]
        chosen[step] = fasterpam.add_medoid(pairwise.space, points, weights, first, tried, draws, scratch)
    return chosen


def _searched_rows(rows: LocalData, k: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Indices and weights: of all rows that count, or of a sample that keeps small, far clusters."""
    weights, size = rows.every_weight(), max(EXHAUSTIVE_ROWS, 8 * k)
    among = np.flatnonzero(weights)
    if len(among) < k:  # some medoids must be rows of no weight, or else repeats, but never without direction
        spare = np.flatnonzero(rows.for_zero_rows(weights == 0, False))
        among = np.sort(np.resize(np.append(among, spare), k))
    if is_exhaustive(rows) or len(among) <= size:
        return among, weights[among]
    return rows.sampled(size, rng, around=plus_plus.rough_centers(rows, k, rng))


def _as_run(rows: LocalData, result: Assignment) -> Run:
    k, labels, weights = len(result.medoids), result.labels, rows.every_weight()
    centers, sizes = rows.X[result.medoids].astype(np.float64), np.bincount(labels[weights > 0], minlength=k)
    inertias = np.bincount(labels, weights * result.distances, k) / rows.objective.inertia_per_cost
    # Ties are not tracked, so any row may have one.
    stats = ClusterStats(centers, sizes, np.bincount(labels, weights, k), inertias, tied=True)
    return Run(centers, stats, FixedPartition(labels), result.n_iter, result.converged, result.medoids)
