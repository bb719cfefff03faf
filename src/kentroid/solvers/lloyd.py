"""Lloyd's algorithm (Lloyd 1982), for every start, metric and source of rows."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kentroid.data.base import ClusterStats, Data, Partition
from kentroid.data.tallies import SAME_DIRECTION, placed, squared_shifts, unrest_of


class Run(NamedTuple):
    """Centres, with the rows assigned to them."""

    centers: np.ndarray
    tally: ClusterStats
    partition: Partition
    n_iter: int
    converged: bool

    @property
    def inertia(self) -> float:
        return float(self.tally.inertias.sum())


def lloyd(
    rows: Data,
    centers: np.ndarray,
    max_iter: int,
    tol: float,
    partition: Partition | None = None,
    on_iteration: Callable[[int], None] | None = None,
) -> Run:
    """Iterate from `centers`. The `partition` of an earlier run brings its bounds, and is used up."""
    partition = partition or rows.partition(len(centers))
    centers = placed(rows, centers, centers)
    tally = partition.assign(centers)
    n_iter, converged, is_cosine = 0, False, rows.metric == "cosine"
    while n_iter < max_iter and not converged:
        n_iter += 1
        if tally.empty:
            tally = _refill(partition, tally)
        means, unrest = _on_sphere(rows, tally, centers) if is_cosine else (tally.means, tally.unrest)
        converged = (n_iter > 1 and not tally.moved) or unrest <= tol
        if n_iter == 1 or tally.moved:
            centers = means
            tally = partition.assign(centers)
        if on_iteration:
            on_iteration(n_iter)
    return without_empty_clusters(Run(centers, tally, partition, n_iter, converged or not tally.moved))


def _on_sphere(rows: Data, tally: ClusterStats, centers: np.ndarray) -> tuple[np.ndarray, float]:
    """The tally's means at unit length, and the unrest of a move to these."""
    means = placed(rows, tally.means, centers)
    shifts = squared_shifts(means, centers)
    return means, unrest_of(tally.weights, tally.inertias, np.where(shifts > SAME_DIRECTION, shifts, 0))


def _donations(
    partition: Partition, tally: ClusterStats, spare_last: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Empty clusters, and for each the index and position of a far row that differs from the others."""
    far = partition.farthest(2 * tally.empty + 8)
    sizes, seen = np.append(tally.sizes, np.inf), set()  # the label -1: any trimmed row can be spared
    picked: list[int] = []
    for at, (label, point) in enumerate(zip(far.labels, far.points, strict=True)):
        if point.tobytes() not in seen and sizes[label] > spare_last and len(picked) < tally.empty:
            sizes[label] -= 1
            seen.add(point.tobytes())
            picked.append(at)
    return np.flatnonzero(tally.sizes == 0)[: len(picked)], far.indices[picked], far.points[picked]


def _refill(partition: Partition, tally: ClusterStats) -> ClusterStats:
    """Each empty cluster takes the farthest row that its cluster can spare."""
    empty, indices, _ = _donations(partition, tally, spare_last=True)
    return partition.transfer(indices, empty) if len(empty) else tally


def without_empty_clusters(run: Run) -> Run:
    """Put the centres of empty clusters on far rows, until none is empty or no row is off its centre."""
    while run.tally.empty:
        empty, _, points = _donations(run.partition, run.tally, spare_last=False)
        if not len(empty):
            break
        centers = run.centers.copy()
        centers[empty] = points
        run = run._replace(centers=centers, tally=run.partition.assign(centers), converged=False)
    return run
