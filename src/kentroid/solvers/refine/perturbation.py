"""Refinement under size limits: disturb the centres, iterate, and keep what is better.

Splits and merges change the number of clusters, so they cannot keep the limits. Nor are they needed: the
limits themselves push centres towards where the rows are.
"""

from itertools import count

import numpy as np

from kentroid.assign.transport import even_sample
from kentroid.solvers.base import Progress, Run
from kentroid.solvers.limited_lloyd import LimitedPartition

_ROWS_PER_CENTER, _MOST_COLUMNS = 50, 16
"""A sample has so many rows for each centre and column. With fewer, it ranks optima by its noise."""
_GROWTH = 6
"""From one sample to the next larger, on the way to all rows."""
_TOL, _GAIN = 1e-3, 1e-3
"""Of the runs on samples, and the least share of the inertia that counts as saved."""
_HARMLESS = 1.01
"""Limits that raise the inertia by less than this leave nothing to search for."""
_WORK, _PATIENCE = 4e8, 0.09
"""The search ends after so many cycles for each column, or k (columns + 2) times so many failures in a row.

Work is counted, not timed. Both grow with the columns, as does the number of optima.
"""


def perturb_centers(
    whole: LimitedPartition, centers: np.ndarray, least: float, tol: float, rng: np.random.Generator
) -> Run:
    """The best run found from these centres. `least` is the inertia without limits, or 0."""
    rows, k = whole.rows, whole.k
    columns = min(rows.width, _MOST_COLUMNS)
    samples: list[LimitedPartition] = []
    size = _ROWS_PER_CENTER * max(columns, 2) * k
    while 2 * size < rows.n or (rows.weights is not None and not samples):
        sample = rows.subset(even_sample(rows.every_weight(), min(size, 2 * rows.n), rng), None)
        samples.append(LimitedPartition(sample, k, whole.max_iter))
        size *= _GROWTH

    small, judge, *rest = [*samples, whole] if samples else [whole, whole]
    first = small.converge(centers, _TOL)
    best = judge.converge(first.centers, tol)
    if best.inertia / best.stats.weights.sum() > _HARMLESS * least / rows.every_weight().sum():
        found = _search(small, first, rng, whole.progress)
        if found is not first:
            other = judge.converge(found.centers, tol)
            best = other if other.inertia < best.inertia else best
    for partition in rest:
        best = partition.converge(best.centers, tol)
    return best if whole.centers is best.centers else whole.converge(best.centers, tol)


def _search(partition: LimitedPartition, best: Run, rng: np.random.Generator, progress: Progress) -> Run:
    """The best run that moves lead to. At first the rows are assigned to the centres of `best`."""
    rows, k, failures, work = partition.rows, partition.k, 0, 0.0
    columns = min(rows.width, _MOST_COLUMNS)
    lows, highs = partition.limits.stated(k)
    moves = 3 if np.ptp(lows) == 0 and (highs == highs[0]).all() else 4
    labels, by_price = partition.labels(), partition.assigner.transport.prices.argsort(kind="stable")
    for turn in count():
        if failures >= _PATIENCE * k * (columns + 2) or work > _WORK * columns:
            break
        progress("refining", min(turn, 99), 100)
        shuffled = rng.permutation(rows.n)
        members = np.zeros(k, int)
        members[labels[shuffled]] = shuffled
        centers, move = best.centers.copy(), turn % moves
        if move == 0:  # one centre to any row
            centers[rng.integers(k)] = rows.take(shuffled[:1])[0]
        elif move == 1:  # each centre to one of its rows
            centers = rows.take(members)
        elif move == 2:  # a centre that few rows want, to a cluster that many do
            cheap, dear = (k * rng.random(2) ** 3).astype(int)
            centers[by_price[cheap]] = rows.take(members[by_price[-1 - dear], None])[0]
        else:  # two centres exchange their limits
            one = rng.integers(k)
            other = rng.choice(np.flatnonzero((lows != lows[one]) | (highs != highs[one])))
            centers[[one, other]] = centers[[other, one]]
        run = partition.converge(centers, _TOL)
        work += (run.n_iter + 4) * rows.n * (k * (rows.width + 10) / 8 + 100)
        failures = 0 if run.inertia < best.inertia * (1 - _GAIN) else failures + 1
        if run.inertia < best.inertia * (1 - _GAIN / 10):
            best, labels = run, partition.labels()
            by_price = partition.assigner.transport.prices.argsort(kind="stable")
    return best
