"""Setting the farthest rows aside (Cuesta-Albertos, Gordaliza and Matrán 1997)."""

from dataclasses import dataclass

import numpy as np

from kentroid.assign.base import Assigner, Constraint, Rows
from kentroid.support import Need, Support


@dataclass(frozen=True)
class Trim(Constraint):
    trim: float
    support = Support("trim", (Need.LOCAL, Need.LLOYD), (Need.EVERY_ROW,))

    def wrap(self, nearest: Assigner, rows: Rows) -> Assigner:
        return Trimmed(nearest, rows, self.trim)


class Trimmed(Assigner):
    """The labels of another assigner, with -1 for the costliest `share` of the weight."""

    def __init__(self, nearest: Assigner, rows: Rows, share: float) -> None:
        self.nearest, self.rows, self.share, self.labels = nearest, rows, share, nearest.labels

    def assign(self, centers: np.ndarray) -> int:
        flags, rows, objective = self.nearest.assign(centers), self.rows, self.rows.objective
        costs = rows.costs(centers, self.nearest.labels, self.nearest)
        # If rounding decided which rows are trimmed, it would decide otherwise in each iteration.
        threshold = max(trim_threshold(costs, rows.weights, self.share), objective.resolution)
        # A model keeps the threshold as a distance, and must draw the line at the same row.
        distance = objective.distance(threshold)
        while objective.distance(above := np.nextafter(threshold, np.inf)) == distance < np.inf:
            threshold = float(above)
        self.threshold = threshold
        self.labels = np.where(costs > threshold, np.int32(-1), self.nearest.labels)
        return flags


def trim_threshold(costs: np.ndarray, weights: np.ndarray | None, share: float) -> float:
    """The least cost above which lies at most `share` of the weight."""
    n = len(costs)
    share *= 1 + 1e-12  # 0.29 of 100 rows is 29
    if weights is None:
        last = max(0, n - 1 - int(share * n))
        return float(np.partition(costs, last)[last])
    allowance, count = share * weights.sum(), int(1.25 * share * n) + 16
    while True:  # sort only the farthest rows, and more of them if they weigh too little
        least = np.partition(costs, n - count)[n - count] if count < n else 0
        far = np.flatnonzero((costs >= least) & (weights > 0))
        far = far[costs[far].argsort()[::-1]]
        dropped = np.searchsorted(weights[far].cumsum(), allowance, side="right")
        if dropped < len(far) or count >= n:
            return float(costs[far[min(dropped, len(far) - 1)]])
        count *= 4
