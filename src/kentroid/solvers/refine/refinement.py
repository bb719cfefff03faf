"""Escaping the local optimum that a start has led to.

Two searches propose centres, on a sample if the rows are many: `breathing` where moving one at a time
would be too slow, then `relocation` where it is affordable. Unless that has settled every row,
`extrapolation` carries the centres on over all of them. Lloyd's algorithm runs last.
"""

from collections.abc import Callable

import numpy as np

from kentroid.data.base import Data
from kentroid.data.local import LocalData
from kentroid.solvers.base import Progress, Run
from kentroid.solvers.lloyd import lloyd
from kentroid.solvers.refine.breathing import breathe, no_merge_can_pay
from kentroid.solvers.refine.extrapolation import extrapolate
from kentroid.solvers.refine.relocation import relocate_centers, relocation_budget
from kentroid.solvers.refine.sparse import refined_means
from kentroid.support import Need

_TRIMMED_ROUNDS, _TIGHTER = 4, 0.8
"""Under `trim`, a threshold that has fallen to this share changes which moves pay, so the search repeats."""
_WORTH_A_RUN = 1e-4
"""The share of a sample's inertia that a search must save for its centres to be tried on all rows."""
_MANY_ROWS = 2_000_000
"""From here the bounds make room for sampling, which takes several numbers for each row."""
_RELOCATION_REACH = 4e6
"""n k (d + 5), up to which the relocations that the budget allows reach every cluster."""
_EFFORT_FOR_BOTH = 0.5
"""Below this, a second search on wide rows spends its budget on setting up, and gains nothing."""
_SAMPLE_ROWS, _SAMPLE_CELLS, _ROWS_PER_CENTER = 16384, 4_000_000, 64
"""A sample fits the last cache, unless that would leave too few rows to place each centre well."""


def refine(
    rows: Data,
    run: Run,
    converge: Callable[..., Run],
    rng: np.random.Generator,
    effort: float,
    progress: Progress,
) -> Run:
    """A run at least as good as `run`, which is used up.

    `converge(centers, partition=...)` is Lloyd's algorithm under the caller's stopping rule. `effort` scales
    the work, which is counted and not timed.
    """
    for _ in range(_TRIMMED_ROUNDS):
        threshold = run.stats.threshold
        alone = len(run.centers) == 1 and threshold == np.inf
        if alone or run.stats.empty or not 0 < run.inertia < np.inf or effort <= 0:
            break
        run = _better(run, converge(_search(rows, run, rng, effort, progress), partition=run.partition))
        if not run.stats.threshold < _TIGHTER * threshold:
            break
    return run


def _search(rows: Data, run: Run, rng: np.random.Generator, effort: float, progress: Progress) -> np.ndarray:
    """Centres that are likely to beat the run's."""
    k, centers, gain = len(run.centers), run.centers, 0.0
    if rows.n > _MANY_ROWS:
        run.partition.release()
    sample = _working_sample(rows, centers, rng)
    if not sample.supports(Need.DENSE):
        return refined_means(sample, centers, rng, effort)

    def stage(number: int) -> Callable[[float], None]:
        return lambda done: progress("refining", round(100 * (number + done) / 3), 100)

    relocating = rows.supports(Need.MEANS) and relocation_budget(sample.n, rows.d, k) > 0
    breathing = not relocating or (
        sample.n * k * (rows.d + 5) > _RELOCATION_REACH and (k > 64 or rows.d >= 8)
    )
    if breathing:
        if run.stats.threshold == np.inf and no_merge_can_pay(run.stats, rows.objective):
            return centers
        run.partition.release()  # there is memory for one set of bounds
        stats = run.stats if sample is rows else lloyd(sample, centers, 3, 0).stats
        centers, gain = breathe(sample, stats, effort, rng, stage(0))
        if effort < _EFFORT_FOR_BOTH:
            return centers
    if relocating:
        # Beside the passes over all rows, work on a small sample is nearly free.
        share = min(rows.n / sample.n, 4) / (2 if breathing else 1)
        centers, more = relocate_centers(sample, centers, run.stats.threshold, share * effort, rng, stage(1))
        if sample.n == rows.n:
            return centers
        gain += more
    return extrapolate(rows, run.centers if gain < _WORTH_A_RUN else centers, run.partition, effort, stage(2))


def _working_sample(rows: Data, centers: np.ndarray, rng: np.random.Generator) -> LocalData:
    """Rows in memory. A large sample of local rows is copied only if it is a small part of them."""
    least = _ROWS_PER_CENTER * len(centers)
    size = min(max(_SAMPLE_ROWS, 2 * least), _SAMPLE_CELLS // rows.width)
    ratio, size = 8 if size < least and rows.supports(Need.LOCAL) else 2, max(size, least)
    return rows.in_memory() if rows.n <= ratio * size else rows.sample(size, rng, around=centers)


def _better(old: Run, new: Run) -> Run:
    """The better of two runs that share a partition, with the rows assigned to its centres."""
    if new.inertia < old.inertia and not new.stats.empty:
        return new
    old.partition.assign(old.centers)
    return old
