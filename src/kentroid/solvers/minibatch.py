"""Mini-batch k-means (Sculley 2010): each centre is the mean of all the rows that it has won so far."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kentroid.data.dense import DenseData
from kentroid.data.local import LocalData
from kentroid.data.running import RunningCounts
from kentroid.data.sampling import least, race_keys
from kentroid.init.base import Start
from kentroid.model.record import Model
from kentroid.objectives.stats import ClusterStats, squared_shifts
from kentroid.solvers.base import FixedPartition, Run
from kentroid.solvers.lloyd import lloyd
from kentroid.solvers.refined_lloyd import Lloyd
from kentroid.support import Need, Support

_WIDE = 128
"""Rows of more values get half the work around the batches, which would otherwise outweigh them."""
_NUDGE = 0.05
"""How far from a crowded centre towards one of its rows a starved centre is put."""
_NO_IMPROVEMENT = 1e-4
"""A pass over the rows that lowers the smoothed inertia by a smaller share."""
_ROWS_TO_JUDGE = 10
"""For each centre, before any counts as starved. scikit-learn waits as long."""


class Stream(NamedTuple):
    """All that the next batch needs to know of earlier ones."""

    means: np.ndarray
    counts: RunningCounts

    @classmethod
    def at(cls, means: np.ndarray) -> "Stream":
        return cls(means, RunningCounts(*np.zeros((3, len(means)))))

    @classmethod
    def of(cls, model: Model, centers: np.ndarray, rows: LocalData) -> "Stream":
        """In the units of these rows. `centers` are the model's, in the rows' columns."""
        weights = model.weights / rows.weight_unit
        inertias = model.inertias / (rows.weight_unit * rows.objective.inertia_per_cost)
        means = rows.objective.means(centers, inertias / np.where(weights > 0, weights, 1))
        return cls(means, RunningCounts(model.sizes, weights, inertias))

    def run(self, rows: LocalData) -> Run:
        stats = ClusterStats(self.means, *self.counts)
        return Run(rows.objective.project(self.means), stats, FixedPartition(None), converged=False)


@dataclass(frozen=True)
class MiniBatch(Lloyd[LocalData]):
    """Short fits on a sample compete, and the best one goes on by batches. `max_iter` counts passes."""

    batch_size: int = 1024
    init_size: int | None = None
    max_no_improvement: int | None = 10
    reassignment_ratio: float = 0.01
    compute_labels: bool = True

    name = "minibatch"
    support = Support("MiniBatchKMeans", (Need.LOCAL, Need.MEANS), (Need.WHOLE_FITS,))
    restarts, is_seeded = 3, True

    def training_rows(self, rows: LocalData, k: int, start: Start, rng: np.random.Generator) -> LocalData:
        return rows.sample(self._start_size(k), rng) if start.given is None else rows

    def solve(
        self,
        rows: LocalData,
        k: int,
        start: Start,
        rng: np.random.Generator,
        refining: np.random.Generator | None,
    ) -> Run:
        if start.given is not None:
            return Stream.at(rows.objective.project(start.given)).run(rows)
        brief: Lloyd = Lloyd(5 * _effort(rows), 1e-3, effort=_effort(rows) / 4)
        return brief.solve(rows, k, start, rng, rng)  # whatever the start, since batches cannot refine

    def extend(self, rows: LocalData, training: LocalData, run: Run, rng: np.random.Generator) -> Run:
        stats, share = run.stats, training.n / rows.n  # the sample weighs as much as all rows
        counts = RunningCounts(stats.sizes, stats.weights * share, stats.inertias * share)
        means, steps, converged = self._batches(rows, Stream(stats.centroids, counts), rng)
        if self.compute_labels:  # that gives the means for nothing, and a step to them removes the noise
            run = lloyd(rows, means, _effort(rows), 0)
        else:
            sample = rows.sample(self._start_size(len(means)), rng)
            run = lloyd(sample, means, 0, 0)
            stats = run.stats._replace(sizes=run.stats.sizes * rows.n // sample.n, tied=False)
            run = run._replace(stats=stats, partition=FixedPartition(None))
        passes = -(-steps * min(self.batch_size, rows.n) // rows.n)
        return run._replace(n_iter=passes, converged=converged, n_steps=steps)

    def one_batch(self, rows: LocalData, stream: Stream, seed: int | None) -> tuple[Run, float]:
        """Take in all the rows, whose values are checked. With `compute_labels`, also sum their costs."""
        running = rows.running_means(stream.means, stream.counts.weights)
        counts = stream.counts.plus(running.absorb(np.arange(rows.n), rows.every_weight()))
        stream = Stream(running.means(), counts)
        if counts.sizes.sum() >= _ROWS_TO_JUDGE * len(counts.sizes) and self._starved(counts).any():
            stream = self._reassigned(rows, stream, np.random.default_rng(seed))
        run = stream.run(rows)
        labels, cost = running.labelled(run.centers) if self.compute_labels else (None, np.nan)
        return run._replace(partition=FixedPartition(labels)), cost

    def _start_size(self, k: int) -> int:
        given = self.init_size
        return max(3 * self.batch_size, 16 * k) if given is None or given < k else given

    def _batches(
        self, rows: LocalData, stream: Stream, rng: np.random.Generator
    ) -> tuple[np.ndarray, int, bool]:
        """Take in random batches. Returns the means, the batches, and whether a stopping rule ended them."""
        size, project = min(self.batch_size, rows.n), rows.objective.project
        most, draw = self.max_iter * rows.n // size, _drawer(rows, size, rng)
        stalled = _Stall(min(1, 2 * size / (rows.n + 1)), self.max_no_improvement)
        running, counts = rows.running_means(stream.means, stream.counts.weights), stream.counts
        steps, converged, review_at = 0, False, -(-_ROWS_TO_JUDGE * len(stream.means) // size)
        while steps < most and not converged:
            if steps == review_at:
                review_at *= 2
                if self._starved(counts).any():
                    means, counts = self._reassigned(rows, Stream(running.means(), counts), rng)
                    running = rows.running_means(means, counts.weights)
            steps += 1
            before = project(running.means()) if self.tol else None
            batch = running.absorb(*draw())
            counts = counts.plus(batch)
            converged = steps > 1 and stalled(batch.inertias.sum())  # the first batch scores only the start
            if before is not None:
                shifts = squared_shifts(project(running.means()), before)
                converged |= bool((counts.weights * shifts <= self.tol * counts.inertias).all())
            self.progress("batches", steps, most)
        return running.means(), steps, converged

    def _starved(self, counts: RunningCounts) -> np.ndarray:
        return counts.weights < self.reassignment_ratio * counts.weights.max()

    def _reassigned(self, rows: LocalData, stream: Stream, rng: np.random.Generator) -> Stream:
        """Starved centres go to share the clusters of the worst-served rows.

        One stays if its rows would cost much more elsewhere: it is small, but far.
        """
        means, counts, centers = stream.means.copy(), stream.counts, rows.objective.project(stream.means)
        starved, fed = np.flatnonzero(self._starved(counts)), np.flatnonzero(~self._starved(counts))
        if not len(fed) or not len(rows.counted()):
            return stream
        neighbours, apart = DenseData(centers[starved], threads=rows.threads).measure(centers[fed])
        idle = starved[counts.weights[starved] * apart <= counts.inertias.mean() / 4]
        if not len(idle):
            return stream
        batch = rows.sample(self.batch_size, rng)
        labels, costs = batch.measure(centers)
        picked = least(race_keys(batch.weighted(costs * np.isin(labels, fed)), rng), len(idle))
        idle, hosts = idle[: len(picked)], labels[picked]
        means[idle] = means[hosts] + _NUDGE * (batch.take(picked) - means[hosts])
        # Their counts pass to their neighbours, and they take over a share of their hosts' counts.
        heirs = fed[neighbours[np.isin(starved, idle)]]
        shares = counts.weights[fed].min() / counts.weights[hosts] / (1 + np.bincount(hosts)[hosts])
        counts = RunningCounts(*(column.copy() for column in counts))
        for column in counts:
            np.add.at(column, heirs, column[idle])
            column[idle] = (
                np.floor(column[hosts] * shares) if column is counts.sizes else column[hosts] * shares
            )
            np.subtract.at(column, hosts, column[idle])
        return Stream(means, counts)


def _effort(rows: LocalData) -> int:
    return 1 if rows.width > _WIDE else 2


def _drawer(
    rows: LocalData, size: int, rng: np.random.Generator
) -> Callable[[], tuple[np.ndarray, np.ndarray]]:
    """A function that gives the indices and weights of the next batch. Rows are drawn by weight."""
    if size == rows.n:
        return lambda: (np.arange(size), rows.every_weight())
    if rows.weights is None:
        return lambda: (np.sort(rng.integers(rows.n, size=size)), np.ones(size))
    cumulative = rows.weights.cumsum()
    weights = np.full(size, cumulative[-1] / rows.n)
    return lambda: (cumulative.searchsorted(np.sort(1 - rng.random(size)) * cumulative[-1]), weights)


class _Stall:
    """Says when the smoothed inertia of the batches has not fallen for `patience` of them."""

    def __init__(self, smoothing: float, patience: int | None) -> None:
        self.smoothing, self.patience = smoothing, patience
        self.smoothed, self.least, self.since = np.inf, np.inf, 0

    def __call__(self, inertia: float) -> bool:
        first = self.smoothed == np.inf
        self.smoothed = inertia if first else self.smoothed + self.smoothing * (inertia - self.smoothed)
        improved = self.smoothed < self.least * (1 - _NO_IMPROVEMENT * self.smoothing)
        self.since, self.least = 0 if improved else self.since + 1, min(self.least, self.smoothed)
        return self.patience is not None and self.since >= self.patience
