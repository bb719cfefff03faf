"""Lloyd's algorithm on rows that have size limits."""

from typing import cast

import numpy as np

from kentroid.assign.priced import cheapest
from kentroid.assign.size_limits import Limited, SizeLimits
from kentroid.data.base import FarRows
from kentroid.data.local import LocalData, LocalPartition
from kentroid.objectives.stats import ClusterStats, squared_shifts
from kentroid.solvers.base import Progress, Run, silent
from kentroid.solvers.lloyd import lloyd

_MANY_ROWS = 50_000
"""Above this, `tol` applies to the mean over the clusters: a few of them keep moving for long."""


class LimitedPartition(LocalPartition):
    """It keeps the prices from one run to the next."""

    assigner: Limited

    def __init__(self, rows: LocalData, k: int, max_iter: int, progress: Progress = silent) -> None:
        super().__init__(rows, k, once=False)
        self.limits, self.max_iter, self.progress = cast(SizeLimits, rows.constraint), max_iter, progress

    def converge(self, centers: np.ndarray, tol: float) -> Run:
        self.inertia = np.inf
        return lloyd(self.rows, centers, self.max_iter, tol, self, self.progress)

    def priced(self, run: Run) -> Run:
        """The latest run, with the prices for its model."""
        prices, weights = self.assigner.transport.model_prices(), self.rows.weights
        if weights is not None and len(idle := np.flatnonzero(weights == 0)):  # which no transport moves
            some = self.rows.subset(idle, None)
            self.assigned[idle] = (
                some.nearest(run.centers) if prices is None else cheapest(some, run.centers, prices)
            )
        return run._replace(prices=prices)

    def assign(self, centers: np.ndarray) -> ClusterStats:
        """Rounding and ties can move rows for ever, so moves that save nothing do not count."""
        stats, before = super().assign(centers), self.inertia
        self.inertia = stats.inertias.sum()
        if self.rows.n > _MANY_ROWS:
            gains = stats.weights * squared_shifts(stats.centroids, centers)
            shares = np.divide(gains, stats.inertias, out=np.zeros(self.k), where=stats.inertias > 0)
            stats = stats._replace(relative_shift=float(shares.mean()))
        return stats if self.inertia < before else stats._replace(moved=0)

    def farthest(self, count: int) -> FarRows:
        self.assigner.transport.nearest.assign(self.centers)  # which passes under prices have skipped
        return super().farthest(count)
