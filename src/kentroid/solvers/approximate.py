"""Approximate centres and exact labels, for thousands of clusters.

A few coarse centres, found in the same way on a sample, divide the rows. Their clusters are cut in two until
there are k. Then rows move among nearby clusters, and one exact pass labels them all.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kentroid.assign.base import Constraint
from kentroid.data.base import Data
from kentroid.data.local import LocalData
from kentroid.init import STARTS
from kentroid.init.base import Start, without_isolated
from kentroid.init.plus_plus import representative_sample
from kentroid.kernels.solvers.bisection import Effort
from kentroid.solvers.base import FixedPartition, Progress, Run, Solver, silent
from kentroid.solvers.hierarchy import Hierarchy
from kentroid.solvers.lloyd import assigned
from kentroid.solvers.nearby import Clustering
from kentroid.support import Need, Support


class Search(NamedTuple):
    """How hard to look for centres."""

    neighbours: int  # centres that a row meets; a multiple of 32, which is the widest panel
    worthwhile: float  # the share of the inertia that an iteration must save for another to follow
    refresh: int  # iterations between searches for the neighbours


# All of these were tuned on sentence embeddings, at k from 1,024 to 4,096.
QUICK, _COARSE, THOROUGH = Search(32, 0.015, 4), Search(32, 0.005, 4), Search(128, 0.0003, 4)
_HIERARCHY = Hierarchy("gain", Effort(sample=512, passes=2, tries=1, by_cost=True))
_BRANCHES = 8
"""Clusters for each coarse centre. The pass that assigns rows to those costs 1 / 8 of the last one."""
_COARSE_ROWS, _ROWS_PER_CENTER, _LEAST_ROWS = 100, 256, 1 << 16
"""Rows for each centre that the coarse and the final centres are trained on, and the least for the latter."""
_ROUGH_CENTERS = 64
"""Enough to steer a sample towards far rows."""


@dataclass(frozen=True)
class Approximate(Solver[Data]):
    name = "approximate"
    support = Support("the approximate algorithm", (Need.DENSE, Need.MEANS))

    def start(self, init: object, rows: Data, k: int) -> Start:
        return super().start(init, rows, k)._replace(refined=False)

    def training_rows(self, rows: Data, k: int, start: Start, rng: np.random.Generator) -> LocalData:
        return training_sample(rows, k, rng)

    def solve(
        self, rows: Data, k: int, start: Start, rng: np.random.Generator, refining: np.random.Generator | None
    ) -> Run:
        """Its statistics and labels are approximate until `extend`."""
        local = rows.in_memory()
        if start.draw is STARTS["k-means++"].draw:  # whose time grows with the square of k
            clustering = divided(local, k, rng)
        else:
            centers = rows.objective.project(start(local, k, rng))
            clustering = Clustering(local, local.nearest(centers), centers)
        n_iter, converged = settle(clustering, THOROUGH if refining else QUICK, self.max_iter, self.progress)
        return Run(clustering.centers, clustering.stats, FixedPartition(None), n_iter, converged)

    def extend(self, rows: Data, training: Data, run: Run, rng: np.random.Generator) -> Run:
        return self.reassign(rows, run, slice(None))

    def reassign(self, rows: Data, run: Run, order: np.ndarray | slice) -> Run:
        return assigned(rows, run._replace(centers=run.centers[order]))


def training_sample(rows: Data, k: int, rng: np.random.Generator) -> LocalData:
    """Enough rows to place k centres, with no constraint, and no weight on those that `trim` may drop."""
    sample = representative_sample(rows, min(k, _ROUGH_CENTERS), rng, max(_ROWS_PER_CENTER * k, _LEAST_ROWS))
    return (without_isolated(sample, k, rng) if rows.constraint.trim else sample).constrained(Constraint())


def divided(rows: LocalData, k: int, rng: np.random.Generator) -> Clustering:
    """The hierarchical start."""
    if (few := k // _BRANCHES) < 2:
        return _HIERARCHY.divide(rows, k, rng)
    size = _COARSE_ROWS * few
    coarse = divided(rows.sample(size, rng) if 2 * size < rows.n else rows, few, rng)
    settle(coarse, _COARSE, max_iter=10)
    return _HIERARCHY.divide(rows, k, rng, coarse.centers)


def settle(
    clustering: Clustering, search: Search, max_iter: int, progress: Progress = silent
) -> tuple[int, bool]:
    """Move rows among nearby clusters. Returns the iterations, and whether the last saved too little."""
    for done in range(max_iter):
        if done % search.refresh == 0:
            neighbours = clustering.neighbours(search.neighbours)
        progress("iterating", done, max_iter)
        if clustering.move_rows(neighbours) < search.worthwhile:
            return done + 1, True
    return max_iter, False
