"""Bisecting k-means: the centres are the means of a hierarchy's leaves, and each row goes to the nearest."""

from dataclasses import dataclass

import numpy as np

from kentroid.data.local import LocalData
from kentroid.init.base import Start
from kentroid.kernels.solvers.two_means import Effort
from kentroid.solvers.base import Run
from kentroid.solvers.hierarchy import Hierarchy, Priority
from kentroid.solvers.lloyd import CentroidSolver, assigned
from kentroid.support import Need, Support

STRATEGIES: dict[str, Priority] = {"biggest_inertia": "inertia", "largest_cluster": "mass"}
_SAMPLES, _LEAST_SAMPLE = 16384, 512
"""2-means sees this many rows over k: with more centres, the last pass mends more of a rough cut."""


@dataclass(frozen=True)
class Bisecting(CentroidSolver[LocalData]):
    strategy: str = "biggest_inertia"
    tries: int = 1  # of each cut
    init: str | Start = "random"  # of each try

    name = "bisecting"
    support = Support("BisectingKMeans", (Need.LOCAL, Need.MEANS))

    def start(self, init: object, rows: LocalData, k: int) -> Start:
        return self.init if isinstance(self.init, Start) else super().start(self.init, rows, k)

    def solve(
        self,
        rows: LocalData,
        k: int,
        start: Start,
        rng: np.random.Generator,
        refining: np.random.Generator | None,
    ) -> Run:
        effort = Effort(
            max(_SAMPLES // k, _LEAST_SAMPLE),
            min(self.max_iter, 1 << 62),  # the kernel counts in int64
            self.tol,
            self.tries,
            by_cost=self.init == "k-means++",
        )
        hierarchy = Hierarchy(
            STRATEGIES[self.strategy], effort, None if isinstance(self.init, str) else start
        )
        leaves = hierarchy.divide(rows, None, k, rng).clustering
        return assigned(rows, Run.at(leaves.centers, n_iter=1, converged=True))
