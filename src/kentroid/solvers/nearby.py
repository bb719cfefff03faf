"""Iterations in which a row meets only the centres near its own (after Agustsson's k²-means)."""

from functools import cached_property

import numpy as np

from kentroid.assign.few_nearest import Nearest
from kentroid.data.local import LocalData
from kentroid.kernels.data.dense import describe
from kentroid.kernels.data.scaling import scaling_around
from kentroid.kernels.simd.tile import padded
from kentroid.kernels.solvers import nearby
from kentroid.objectives.stats import squared_shifts
from kentroid.solvers.base import Progress, silent

_NEIGHBOURS = 32
"""Other centres that a row meets. They fill the widest panel."""
_REFRESH = 4
"""Iterations after which the centres have moved enough to have other neighbours."""
_CELL, _POOL, _ROWS_PER_CANDIDATE = 256, 4096, 32
"""Centres in a cell, and the fewest candidates for their neighbours. Many rows make more affordable: a search
then costs about 1 / 32 of the last pass."""


def sorted_by_label(labels: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of clusters of these sizes, one cluster after another, and where each cluster ends."""
    ends = np.cumsum(sizes, dtype=np.int64) - sizes.astype(np.int64)
    members = np.empty(int(sizes.sum()), np.uint32)
    nearby.sort_by_label(labels, ends, members)
    return members, ends


class Clustering:
    """Labels, with the centres and the inertia that follow from them. A row without weight has -1."""

    def __init__(self, rows: LocalData, labels: np.ndarray, near: np.ndarray) -> None:
        """`near` holds a point near each cluster, which an empty one keeps as its centre."""
        self.rows, self.weights, self.accumulator = rows, rows.every_weight(), rows.accumulator(len(near))
        self.centers = near
        self._count(np.where(self.weights > 0, labels, np.int32(-1)))

    def _count(self, labels: np.ndarray) -> None:
        stats = self.accumulator.update(labels, self.centers)
        centers = self.rows.objective.project(stats.centroids)
        saved = squared_shifts(stats.centroids, self.centers)
        if centers is not stats.centroids:
            saved -= squared_shifts(stats.centroids, centers)
        self.stats = stats._replace(inertias=(stats.inertias - stats.weights * saved).clip(0))
        self.labels, self.centers, self.inertia = labels, centers, float(self.stats.inertias.sum())

    def move_rows(self) -> float:
        """One iteration on dense rows. Returns the share of the inertia that it saves."""
        rows, centers, labels, before = self.rows, self.centers, self.labels, self.inertia
        (members, ends), moved_to = sorted_by_label(labels, self.stats.sizes), labels.copy()
        scale, nearest = scaling_around(centers).scale, self.neighbours.indices
        count = padded(max(nearest.shape[1] - 1, 1))
        neighbours = nearest.take(np.arange(1, count + 1), axis=1, mode="clip").view(np.uint32)
        clusters = nearby.Clusters(
            centers, self.stats.weights, neighbours, members, labels, self.weights, scale
        )

        def move(start: int, stop: int) -> None:
            scratch = nearby.make_scratch(count, rows.d)
            nearby.move_rows(rows.view, describe(centers), clusters, start, stop, moved_to, scratch)

        cycles = (len(members) + 16 * len(centers)) * count * (rows.d + 16) / 16
        rows.threads.for_blocks(move, len(members), cycles)
        # Rows move all at once, so a cluster could lose every one. It keeps its last.
        stayed = np.bincount(np.where(moved_to == labels, labels + 1, 0), minlength=len(centers) + 1)[1:]
        kept = members[ends[(stayed == 0) & (self.stats.sizes > 0)] - 1]
        moved_to[kept] = labels[kept]
        self._count(moved_to)
        if self.inertia > before:  # moves that each pay alone can undo each other in clusters of a few rows
            self._count(labels)
        return 1 - self.inertia / before if before else 0.0

    def settle(self, worthwhile: float, max_iter: int, progress: Progress = silent) -> tuple[int, bool]:
        """Iterate while that saves this share of the inertia. Returns how often, and whether it settled."""
        for done in range(max_iter):
            progress("iterating", done, max_iter)
            if done and done % _REFRESH == 0:
                del self.neighbours
            if self.move_rows() < worthwhile:
                return done + 1, True
        return max_iter, False

    @cached_property
    def neighbours(self) -> Nearest:
        """Of each centre: itself and its nearest centres. Very many are sought in nearby cells only."""
        centers, pool = self.centers, max(_POOL, self.rows.n // _ROWS_PER_CANDIDATE)
        points, count = self.rows.replaced(centers, None), min(_NEIGHBOURS + 1, len(centers))
        if len(centers) <= 4 * pool:
            return points.few_nearest(centers, count)
        cells = Clustering(points, points.nearest(seeds := centers[::_CELL].copy()), seeds)
        cells = Clustering(points, points.nearest(cells.centers), cells.centers)
        sizes, out = cells.stats.sizes, Nearest.empty(len(centers), count)
        members, ends = sorted_by_label(cells.labels, sizes)
        members_of = np.split(members, ends[:-1])
        for cell in np.flatnonzero(sizes):
            order = points.objective.cost(cells.centers, cells.centers[cell]).argsort(kind="stable")
            nearest = order[: sizes[order].cumsum().searchsorted(pool) + 1]
            own, others = members_of[cell], np.concatenate([members_of[at] for at in nearest])[:pool]
            indices, out.costs[own] = points.subset(own, None).few_nearest(centers[others], count)
            out.indices[own] = others[indices]
        return out
