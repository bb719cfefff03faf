"""Escaping the local optimum that a start has led to.

Two searches propose centres, on a sample if the rows are many: `breathing` where moving one at a time
would be too slow, then `relocation` where it is affordable. Unless that has settled every row, `momentum`
carries the centres on over all of them. Lloyd's algorithm has the last word.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from kentroid.data.base import Data
from kentroid.data.dense import DenseData
from kentroid.data.local import LocalData
from kentroid.data.partition import LocalPartition
from kentroid.solvers.lloyd import Run, lloyd
from kentroid.solvers.refine.breathing import breathe, stand_apart
from kentroid.solvers.refine.extrapolation import coast
from kentroid.solvers.refine.relocation import relocate_centers, relocation_budget

_TRIMMED_ROUNDS = 4
_WORTH_A_RUN = 1e-4
"""The share of a sample's inertia that a search must save for its centres to be tried on all rows."""


def refine(
    rows: Data,
    run: Run,
    converge: Callable[..., Run],
    rng: np.random.Generator,
    effort: float = 1.0,
    on_progress: Callable[[float], None] | None = None,
) -> Run:
    """A run at least as good as `run`, which is used up.

    `converge(centers, partition=...)` is Lloyd's algorithm under the caller's stopping rule. `effort` scales
    the work, which is counted and not timed. `on_progress` is told the share done.
    """
    for _ in range(_TRIMMED_ROUNDS):
        cap = run.tally.cap
        alone = len(run.centers) == 1 and cap == np.inf
        if alone or run.tally.empty or not 0 < run.inertia < np.inf or effort <= 0:
            break
        centers = _search(rows, run, rng, effort, on_progress or (lambda _: None))
        run = _better(run, converge(centers, partition=run.partition))
        if not run.tally.cap < 0.8 * cap:  # a tighter trim radius puts new prices on the relocations
            break
    return run


def _search(
    rows: Data, run: Run, rng: np.random.Generator, effort: float, on_progress: Callable[[float], None]
) -> np.ndarray:
    """Centres that are likely to beat the run's."""
    k, centers, gain = len(run.centers), run.centers, 0.0
    if rows.n > 2_000_000:
        _release(run)  # sampling takes several numbers for each row
    sample = _working_sample(rows, centers, rng)
    if not isinstance(sample, DenseData):
        from kentroid.solvers.refine.sparse import refined_means

        return refined_means(sample, centers, rng, effort)

    def stage(number: int) -> Callable[[float], None]:
        return lambda done: on_progress((number + done) / 3)

    relocating = relocation_budget(sample.n, rows.d, k) > 0
    # With many centres or features, the relocations that can be afforded do not reach every cluster.
    breathing = not relocating or (sample.n * k * (rows.d + 5) > 4e6 and (k > 64 or rows.d >= 8))
    if breathing:
        if run.tally.cap == np.inf and stand_apart(run.tally):
            return centers
        _release(run)  # there is memory for one set of bounds
        tally = run.tally if sample is rows else lloyd(sample, centers, 3, 0).tally
        centers, gain = breathe(sample, tally, effort, rng, stage(0))
    if relocating:
        # Beside the passes over all rows, work on a small sample is nearly free.
        share = min(rows.n / sample.n, 4) / (2 if breathing else 1)
        centers, more = relocate_centers(sample, centers, run.tally.cap, share * effort, rng, stage(1))
        if sample.n == rows.n:
            return centers
        gain += more
    if gain < _WORTH_A_RUN:
        centers = run.centers
    return coast(rows, centers, run.partition, effort, stage(2))


def _working_sample(rows: Data, centers: np.ndarray, rng: np.random.Generator) -> Any:
    """Rows in memory, at least 64 for each centre. A large sample is copied only if it is a small part."""
    k = len(centers)
    size = min(max(16384, 128 * k), 4_000_000 // rows.width)
    ratio = 8 if size < 64 * k and isinstance(rows, LocalData) else 2
    size = max(size, 64 * k)
    return rows.sample(rows.n, rng) if rows.n <= ratio * size else rows.sample(size, rng, around=centers)


def _release(run: Run) -> None:
    if isinstance(run.partition, LocalPartition):
        run.partition.release()


def _better(old: Run, new: Run) -> Run:
    """The better of two runs that share a partition, with the rows assigned to its centres."""
    if new.inertia < old.inertia and not new.tally.empty:
        return new
    old.partition.assign(old.centers)
    return old
