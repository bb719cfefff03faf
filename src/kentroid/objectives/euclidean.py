"""K-means: the cost is the squared Euclidean distance, and a centre is a mean."""

from collections.abc import Callable
from typing import Any

import numpy as np

from kentroid.assign.base import Assigner, Rows
from kentroid.assign.choice import strategy_for
from kentroid.assign.few_nearest import MOST_FILTERED, FewNearest, Nearest
from kentroid.kernels.assign.quantisation import LONGEST_ROW
from kentroid.kernels.distances import exact
from kentroid.kernels.distances.transform import Transform
from kentroid.objectives.base import Objective
from kentroid.objectives.sums import RunningSums

_WEISZFELD_STEPS = 8
"""Towards the geometric median (Weiszfeld 1937). It only picks candidates, so a rough one will do."""


class SquaredEuclidean(Objective):
    name, needs, lacks = "euclidean", (), ()
    power = inertia_power = 2
    c_term, c_distance = "difference * difference", "sqrt{f}(least)"
    sql_term = "{0} * {0}"

    def cost(self, points: np.ndarray, centers: np.ndarray) -> np.ndarray:
        return np.square(points - centers).sum(axis=-1)

    def median(self, points: np.ndarray) -> np.ndarray:
        median = points.mean(axis=0)
        for _ in range(_WEISZFELD_STEPS):
            offsets = points - median
            distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
            if not distances.all():
                break
            pulls = distances.min() / distances
            median = median + np.einsum("i,ij->j", pulls, offsets) / pulls.sum()
        return median

    def distance(self, costs: Any) -> Any:
        return np.sqrt(costs)

    def check(self, rows: Rows, training: bool) -> None:
        if training:  # the assigners notice a bad value in new rows, at no cost
            rows.check_values()

    def assigner(self, rows: Rows, k: int, once: bool) -> Assigner:
        return strategy_for(rows.n, rows.d, k, once)(rows.view, rows.threads, k)

    def accumulator(self, rows: Rows, k: int) -> RunningSums:
        return RunningSums(rows, k)

    def fill_costs(self, rows: Rows, centers: np.ndarray, labels: np.ndarray, out: np.ndarray) -> None:
        def measure(start: int, stop: int) -> None:
            exact.measure(rows.view.block(start, stop), centers, labels[start:stop], out[start:stop])

        rows.threads.for_blocks(measure, rows.n, rows.n * (rows.d + 8))

    def length_filler(self, rows: Rows, centers: np.ndarray) -> Callable[[int, int, np.ndarray], bool]:
        transform = Transform(centers)
        return lambda start, stop, out: transform(rows.view.block(start, stop), out)

    def fill_nearest(self, rows: Rows, centers: np.ndarray, out: Nearest) -> bool:
        is_few = out.indices.shape[1] <= MOST_FILTERED and rows.d <= LONGEST_ROW
        return is_few and FewNearest(rows.view, rows.threads, len(centers)).fill(centers, out)


OBJECTIVE = SquaredEuclidean()
