"""Lloyd's algorithm (Lloyd 1982), for every objective, constraint and kind of rows."""

import numpy as np

from kentroid.data.base import Data, Partition
from kentroid.objectives.stats import ClusterStats
from kentroid.solvers.base import Progress, Rows, Run, Solver, silent


def lloyd(
    rows: Data,
    centers: np.ndarray,
    max_iter: int,
    tol: float,
    partition: Partition | None = None,
    progress: Progress = silent,
) -> Run:
    """Iterate from `centers`. The `partition` of an earlier run brings its bounds, and is used up."""
    objective, partition = rows.objective, partition or rows.partition(len(centers))
    centers, n_iter, converged = objective.project(centers), 0, False

    stats = partition.assign(centers)  # 1. Give each row to its nearest centre.
    while n_iter < max_iter and not converged:  # 4. Repeat.
        n_iter += 1
        if stats.empty:
            stats = _refill(partition, stats)
        if n_iter > 1 and not stats.moved:
            break
        centers, relative_shift = objective.update(stats, centers)  # 2. Move each centre to its centroid.
        converged = relative_shift <= tol  # 3. Test how far they moved.
        stats = partition.assign(centers)
        progress("iterating", n_iter, max_iter)
    return without_empty_clusters(Run(centers, stats, partition, n_iter, converged or not stats.moved))


class CentroidSolver(Solver[Rows]):
    """A solver that gives each row to its nearest centre, and whose centres may lie anywhere."""

    def reassign(self, rows: Rows, run: Run, order: np.ndarray | slice) -> Run:
        return assigned(rows, run._replace(centers=run.centers[order]))


def assigned(rows: Data, run: Run) -> Run:
    """The run, with these rows assigned to its centres."""
    partition = rows.partition(len(run.centers), once=True)
    return without_empty_clusters(run._replace(stats=partition.assign(run.centers), partition=partition))


def _far_rows_for_empty(
    partition: Partition, stats: ClusterStats, spare_last: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Empty clusters, and for each the index and position of a far row that differs from the others."""
    far = partition.farthest(2 * stats.empty + 8)  # some will be copies, or the last of their cluster
    sizes, seen = np.append(stats.sizes, np.inf), set()  # the label -1: any trimmed row can be spared
    picked: list[int] = []
    for at, (label, point) in enumerate(zip(far.labels, far.points, strict=True)):
        if point.tobytes() not in seen and sizes[label] > spare_last and len(picked) < stats.empty:
            sizes[label] -= 1
            seen.add(point.tobytes())
            picked.append(at)
    return np.flatnonzero(stats.sizes == 0)[: len(picked)], far.indices[picked], far.points[picked]


def _refill(partition: Partition, stats: ClusterStats) -> ClusterStats:
    """Each empty cluster takes the farthest row that its cluster can spare."""
    empty, indices, _ = _far_rows_for_empty(partition, stats, spare_last=True)
    return partition.transfer(indices, empty) if len(empty) else stats


def without_empty_clusters(run: Run) -> Run:
    """Put the centres of empty clusters on far rows, until none is empty or no row is off its centre."""
    for _ in run.centers if run.stats.empty else ():  # each round fills one, unless a constraint forbids it
        empty, _, points = _far_rows_for_empty(run.partition, run.stats, spare_last=False)
        if not len(empty):
            break
        centers = run.centers.copy()
        centers[empty] = points
        run = run._replace(centers=centers, stats=run.partition.assign(centers), converged=False)
        if not run.stats.empty:
            break
    return run
