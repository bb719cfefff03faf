"""Mini-batch k-means (Sculley 2010): each centre is the mean of all the rows that it has won so far."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kentroid.data.dense import DenseData
from kentroid.data.local import LocalData
from kentroid.data.running import RunningCounts
from kentroid.data.sampling import least, race_keys
from kentroid.data.tallies import placed, squared_shifts

_NUDGE = 0.05
"""How far from a crowded centre towards one of its rows a starved centre is put."""
_NOTHING = 1e-4
"""A batch that is better by a smaller share is no improvement."""


class Schedule(NamedTuple):
    batch_size: int
    max_iter: int  # passes over the rows
    tol: float
    max_no_improvement: int | None
    reassignment_ratio: float


class Stream(NamedTuple):
    """All that the next batch needs to know of earlier ones."""

    means: np.ndarray
    intake: RunningCounts

    def centers(self, rows: LocalData) -> np.ndarray:
        return placed(rows, self.means, self.means)


def mini_batches(
    rows: LocalData,
    stream: Stream,
    schedule: Schedule,
    rng: np.random.Generator,
    on_step: Callable[[int, int], None] | None = None,
) -> tuple[Stream, int, bool]:
    """Take in random batches. Returns also their number, and whether a stopping rule ended them."""
    size = min(schedule.batch_size, rows.n)
    most, draw = schedule.max_iter * rows.n // size, _batches(rows, size, rng)
    stalled = _Stall(min(1, 2 * size / (rows.n + 1)), schedule.max_no_improvement)
    running, intake = rows.running_means(stream.means, stream.intake.weights), stream.intake
    steps, converged, review_at = 0, False, -(-10 * len(stream.means) // size)
    while steps < most and not converged:
        if steps == review_at:
            review_at *= 2
            if _starved(intake, schedule.reassignment_ratio).any():
                means, intake = reassigned(rows, Stream(running.means(), intake), schedule, rng)
                running = rows.running_means(means, intake.weights)
        steps += 1
        before = Stream(running.means(), intake).centers(rows) if schedule.tol else None
        batch = running.absorb(*draw())
        intake = intake.plus(batch)
        converged = steps > 1 and stalled(batch.inertias.sum())  # the first batch scores only the start
        if before is not None:
            shifts = squared_shifts(Stream(running.means(), intake).centers(rows), before)
            converged |= bool((intake.weights * shifts <= schedule.tol * intake.inertias).all())
        if on_step:
            on_step(steps, most)
    return Stream(running.means(), intake), steps, converged


def one_batch(rows: LocalData, stream: Stream, schedule: Schedule, rng: np.random.Generator) -> Stream:
    """Take in all the rows as one batch."""
    running = rows.running_means(stream.means, stream.intake.weights)
    intake = stream.intake.plus(running.absorb(*_batches(rows, rows.n, rng)()))
    stream = Stream(running.means(), intake)
    due = intake.sizes.sum() >= 10 * len(intake.sizes) and _starved(intake, schedule.reassignment_ratio).any()
    return reassigned(rows, stream, schedule, rng) if due else stream


def _batches(
    rows: LocalData, size: int, rng: np.random.Generator
) -> Callable[[], tuple[np.ndarray, np.ndarray]]:
    """A function that gives the indices and weights of the next batch. Rows are drawn by weight."""
    if size == rows.n:
        return lambda: (np.arange(size), np.ones(size) if rows.weights is None else rows.weights)
    if rows.weights is None:
        return lambda: (np.sort(rng.integers(rows.n, size=size)), np.ones(size))
    ladder = rows.weights.cumsum()
    weights = np.full(size, ladder[-1] / rows.n)
    return lambda: (ladder.searchsorted(np.sort(1 - rng.random(size)) * ladder[-1]), weights)


class _Stall:
    """Says when the smoothed inertia of the batches has not fallen for `patience` of them."""

    def __init__(self, smoothing: float, patience: int | None) -> None:
        self.smoothing, self.patience = smoothing, patience
        self.smoothed, self.least, self.since = np.inf, np.inf, 0

    def __call__(self, inertia: float) -> bool:
        first = self.smoothed == np.inf
        self.smoothed = inertia if first else self.smoothed + self.smoothing * (inertia - self.smoothed)
        self.since = 0 if self.smoothed < self.least * (1 - _NOTHING * self.smoothing) else self.since + 1
        self.least = min(self.least, self.smoothed)
        return self.patience is not None and self.since >= self.patience


def _starved(intake: RunningCounts, ratio: float) -> np.ndarray:
    return intake.weights < ratio * intake.weights.max()


def reassigned(rows: LocalData, stream: Stream, schedule: Schedule, rng: np.random.Generator) -> Stream:
    """Starved centres go to share the clusters of the worst-served rows.

    One stays if its rows would cost more elsewhere than an average cluster does: it is small, but far.
    """
    means, intake, centers = stream.means.copy(), stream.intake, stream.centers(rows)
    k, starved = len(means), np.flatnonzero(_starved(intake, schedule.reassignment_ratio))
    fed = np.setdiff1d(np.arange(k), starved)
    if not len(fed) or (rows.weights is not None and not rows.weights.any()):
        return stream
    neighbours, apart = DenseData(centers[starved], threads=rows.threads).measure(centers[fed])
    idle = starved[intake.weights[starved] * apart <= intake.inertias.mean() / 4]
    if not len(idle):
        return stream
    batch = rows.sample(schedule.batch_size, rng)
    labels, squared = batch.measure(centers)
    costs = squared * np.isin(labels, fed) * (1 if batch.weights is None else batch.weights)
    picked = least(race_keys(costs, rng), len(idle))
    idle, hosts = idle[: len(picked)], labels[picked]
    means[idle] = means[hosts] + _NUDGE * (batch.take(picked) - means[hosts])
    # What they had won passes to their neighbours, and they take over a part of their hosts' past.
    heirs = fed[neighbours[np.isin(starved, idle)]]
    shares = intake.weights[fed].min() / intake.weights[hosts] / (1 + np.bincount(hosts)[hosts])
    intake = RunningCounts(*(column.copy() for column in intake))
    for column in intake:
        np.add.at(column, heirs, column[idle])
        column[idle] = np.floor(column[hosts] * shares) if column is intake.sizes else column[hosts] * shares
        np.subtract.at(column, hosts, column[idle])
    return Stream(means, intake)
