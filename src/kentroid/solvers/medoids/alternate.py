"""Lloyd's loop with a medoid as the centre (Maranzana 1963; Park and Jun 2009)."""

import numpy as np

from kentroid.assign.base import members_by_label
from kentroid.data.local import LocalData
from kentroid.solvers.base import Progress, silent
from kentroid.solvers.medoids.assignment import Assignment, assign, is_exhaustive

SHORTLIST = 64
"""The fewest members that a cluster tries as its medoid, where there are too many rows to try all."""
_PAIRS = 50_000_000  # it tries more while an iteration stays within this many distances
_CANDIDATES, _MEMBERS = 256, 1024  # copied at once, so that both stay in the cache


def alternate(rows: LocalData, start: Assignment, max_iter: int, progress: Progress = silent) -> Assignment:
    """Move each medoid to the member with the least summed distance to the others, assign, and repeat."""
    current, changed = start, np.ones(len(start.medoids), bool)
    n_iter = 0
    while n_iter < max_iter and changed.any():
        n_iter += 1
        medoids = _central_members(rows, current, np.flatnonzero(changed))
        previous, current = current, assign(rows, medoids)
        moved = (previous.labels != current.labels) & (rows.every_weight() > 0)
        changed = current.medoids != medoids
        changed[previous.labels[moved]] = changed[current.labels[moved]] = True
        progress("iterating", n_iter, max_iter)
    return current._replace(n_iter=n_iter, converged=not changed.any())


def _central_members(rows: LocalData, current: Assignment, clusters: np.ndarray) -> np.ndarray:
    """The medoids, with those of `clusters` found again. The lowest row wins a tie."""
    weights, k = rows.every_weight(), len(current.medoids)
    members = members_by_label(np.where(weights > 0, current.labels, -1), k)
    clusters = clusters[[len(members[j]) > 0 for j in clusters]]
    candidates = members if is_exhaustive(rows) else _shortlists(rows, current, members, clusters)
    pairwise = [*rows.pairwise()][-1]

    def least_cost(task: tuple[int, np.ndarray]) -> tuple[float, int]:
        cluster, tried = task
        panels, costs = pairwise.panels(tried), np.zeros(len(tried))
        for start in range(0, len(members[cluster]), _MEMBERS):
            some = members[cluster][start : start + _MEMBERS]
            bounds = np.array([0, len(some)])
            costs += pairwise.sums(pairwise.points(some), weights[some], bounds, panels)[0, : len(tried)]
        return costs.min(), tried[costs.argmin()]

    tasks = [
        (j, candidates[j][start : start + _CANDIDATES])
        for j in clusters
        for start in range(0, len(candidates[j]), _CANDIDATES)
    ]
    cycles = pairwise.cycles(sum(len(members[j]) * len(tried) for j, tried in tasks))
    medoids, least = current.medoids.copy(), np.full(k, np.inf)
    for (j, _), (cost, row) in zip(tasks, rows.threads.map(least_cost, tasks, cycles), strict=True):
        if cost < least[j]:
            medoids[j], least[j] = row, cost
    return medoids


def _shortlists(
    rows: LocalData, current: Assignment, members: list[np.ndarray], clusters: np.ndarray
) -> list[np.ndarray]:
    """Each cluster's medoid so far, and the members nearest to the point where its cost would be least."""
    weights, count = rows.every_weight(), max(SHORTLIST, _PAIRS // rows.n)
    large = [j for j in clusters if len(members[j]) > count]
    middles = np.zeros((len(current.medoids), rows.d))
    for j in large:
        running = weights[members[j]].cumsum()
        size = min(len(running), 2048)
        spaced = members[j][np.searchsorted(running, (np.arange(size) + 0.5) * (running[-1] / size))]
        middles[j] = rows.objective.median(rows.take(spaced))
    costs, shortlists = rows.costs(middles, current.labels), list(members)
    for j in large:
        nearest = members[j][np.argpartition(costs[members[j]], count)[: count - 1]]
        shortlists[j] = np.union1d(nearest, current.medoids[j])
    return shortlists
