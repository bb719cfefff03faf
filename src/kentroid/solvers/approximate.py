"""Approximate centres and exact labels, for thousands of clusters.

A few coarse centres, found in the same way on a sample, divide the rows. Their clusters are cut in two until
there are k. Then rows move among nearby clusters, and one exact pass labels them all.
"""

from dataclasses import dataclass

import numpy as np

from kentroid.assign.base import Constraint
from kentroid.data.base import Data
from kentroid.data.local import LocalData
from kentroid.init.base import Start, without_isolated
from kentroid.init.plus_plus import plus_plus, representative_sample
from kentroid.kernels.solvers.two_means import Effort
from kentroid.solvers.base import FixedPartition, Run
from kentroid.solvers.hierarchy import Division, Hierarchy
from kentroid.solvers.lloyd import CentroidSolver, lloyd
from kentroid.solvers.nearby import Clustering
from kentroid.solvers.refine.nearby_breathing import breathe_nearby, merge_costs
from kentroid.support import Need, Support

# The constants were tuned on sentence embeddings, at k from 1,024 to 4,096, and on generated shapes.
_ITERATION_PAYS, _BREATH_PAYS, _REFINING_PAYS = 0.006, 0.015, 0.001
"""The share of the inertia that an iteration or a breath must save for another to follow."""
_EFFORT = Effort(sample=512, passes=2, tol=1e-3, tries=1, by_cost=True)
_START, _REPAIR = Hierarchy("inertia", _EFFORT), Hierarchy("gain", _EFFORT)
"""Cutting by inertia gives clusters of more even size, so a higher recall. By gain finds small groups."""
_BRANCHES = 8
"""Clusters for each coarse centre. The pass that assigns rows to those costs 1 / 8 of the last one."""
_COARSE_ROWS, _ROWS_PER_CENTER, _LEAST_ROWS = 100, 256, 1 << 16
"""Rows for each centre that the coarse and the final centres are trained on, and the least for the latter."""
_ROUGH_CENTERS = 64
"""Enough to steer a sample towards far rows."""


@dataclass(frozen=True)
class Approximate(CentroidSolver[Data]):
    name, is_approximate = "approximate", True
    support = Support("the approximate algorithm", (Need.DENSE, Need.MEANS))

    def start(self, init: object, rows: Data, k: int) -> Start:
        return super().start(init, rows, k)._replace(refined=False)

    def training_rows(self, rows: Data, k: int, start: Start, rng: np.random.Generator) -> LocalData:
        """Enough to place k centres, with no constraint, and no weight on those that `trim` may drop."""
        size = max(_ROWS_PER_CENTER * k, _LEAST_ROWS)
        sample = representative_sample(rows, min(k, _ROUGH_CENTERS), rng, size)
        sample = without_isolated(sample, k, rng) if rows.constraint.trim else sample
        return sample.constrained(Constraint())

    def solve(
        self, rows: Data, k: int, start: Start, rng: np.random.Generator, refining: np.random.Generator | None
    ) -> Run:
        """Its statistics and labels are approximate until `extend`."""
        local = rows.in_memory()
        if start.draw is plus_plus:  # whose time grows with the square of k
            clustering, last_gain = divided(local, k, rng)
        else:
            first = lloyd(local, start(local, k, rng), 0, 0)  # fills empty clusters, which no move would
            clustering, last_gain = Clustering(local, first.partition.labels(), first.centers), 0.0
            first.partition.release()
        n_iter, converged = clustering.settle(_ITERATION_PAYS, self.max_iter, self.progress)
        # Cuts through well separated groups leave some groups with two centres, and others with half of one.
        misplaced = (last_gain - merge_costs(clustering).min(axis=1)).clip(0).sum() / 2
        if refining or misplaced > _BREATH_PAYS * clustering.inertia:
            worthwhile = _REFINING_PAYS if refining else _BREATH_PAYS
            clustering = breathe_nearby(clustering, _REPAIR, worthwhile, refining or rng, self.progress)
        return Run(clustering.centers, clustering.stats, FixedPartition(None), n_iter, converged)

    def extend(self, rows: Data, training: Data, run: Run, rng: np.random.Generator) -> Run:
        return self.reassign(rows, run, slice(None))


def divided(rows: LocalData, k: int, rng: np.random.Generator) -> Division:
    """The hierarchical start."""
    if (few := k // _BRANCHES) < 2:
        return _START.divide(rows, None, k, rng)
    size = _COARSE_ROWS * few
    coarse = divided(rows.sample(size, rng) if 2 * size < rows.n else rows, few, rng).clustering
    coarse.settle(_ITERATION_PAYS, max_iter=10)
    return _START.divide(rows, coarse.centers, k, rng)
