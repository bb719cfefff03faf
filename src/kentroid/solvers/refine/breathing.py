"""Moving many centres at once: split clusters, iterate, and merge as many again (after Fritzke 2020).

Splitting first shows which clusters hold two, and the work does not grow with the number of centres moved.
"""

import math
from collections.abc import Callable

import numpy as np

from kentroid.data.base import Data
from kentroid.kernels.solvers.relocation import BIG_GAIN
from kentroid.objectives.base import Objective
from kentroid.objectives.stats import ClusterStats
from kentroid.solvers.lloyd import lloyd
from kentroid.solvers.merges import cheapest_merges, merged_means
from kentroid.solvers.splits import random_halves

_BREATHS = 8
"""At most, for an effort of 1. Two in a row that save little end the search sooner."""
_TOL = 1e-3
"""Of the short runs between splits and merges, and the least share of the inertia that counts as saved."""
_MERGE_OVER_SPLIT = 8
"""A split saves at most its cluster's inertia. This margin covers the rows that change sides after it."""


def breathe(
    rows: Data, stats: ClusterStats, effort: float, rng: np.random.Generator, report: Callable[[float], None]
) -> tuple[np.ndarray, float]:
    """The best centroids found from these clusters, and the share of their inertia that is saved."""
    k, best = len(stats.sizes), stats
    least = given = float(stats.inertias.sum())
    breaths, idle = math.ceil(_BREATHS * effort), 0
    for done in range(breaths):
        report(done / breaths)
        count = math.ceil(min(k, 64 + k / 3) * max(0.7**done, 0.4))  # fewer as the faults become fewer
        stats = lloyd(rows, random_halves(stats, rows.objective, count, rng), 2, _TOL).stats
        if np.count_nonzero(filled := stats.sizes > 0) <= k:
            break
        # The next breath starts from here even if this one failed, so that it is not the same again.
        stats = lloyd(rows, merged_means(stats.centroids[filled], stats.weights[filled], k), 3, _TOL).stats
        inertia = float(stats.inertias.sum())
        idle = 0 if inertia < least * (1 - max(BIG_GAIN / k, _TOL)) else idle + 1
        if inertia < least:
            best, least = stats, inertia
        if idle >= 2 * effort:
            break
    return best.centroids, 1 - least / given if given else 0.0


def no_merge_can_pay(stats: ClusterStats, objective: Objective) -> bool:
    """Whether joining any two clusters would cost many times what splitting another could save."""
    squares = stats.weights * objective.radius(stats.inertias / stats.weights) ** 2
    return bool(cheapest_merges(stats.centroids, stats.weights)[1].min() / _MERGE_OVER_SPLIT > squares.max())
