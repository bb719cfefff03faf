"""The distinct rows of a sample with their nearest neighbours, which show how dense the rows lie."""

from functools import cached_property

import numpy as np

from kentroid.assign.base import Constraint
from kentroid.data.base import Data
from kentroid.data.dense import DenseData
from kentroid.init.linking import EXACT_ROWS, Neighbours, linked_rows

CLUTTER_NEIGHBOURS = 8
"""That tell clutter by its isolation. Fewer are noisy, and more reach past thin clutter into clusters."""
_SAMPLE_VALUES, _LEAST_ROWS = 2_000_000, 2_000
"""Wide rows get a smaller sample, since the search for their neighbours compares all pairs."""


def distinct_sample(rows: Data, k: int, rng: np.random.Generator) -> DenseData:
    """A sample for k centres, with no constraint. Equal rows become one, and the mean weight is 1."""
    size = min(max(_SAMPLE_VALUES // rows.d, _LEAST_ROWS), EXACT_ROWS)
    points, weights, threads = linked_rows(rows.constrained(Constraint()), k, rng, size)
    as_bytes = (points + 0.0).view(f"V{8 * rows.d}").ravel()  # -0.0 + 0.0 is 0.0
    _, first, copy_of = np.unique(as_bytes, return_index=True, return_inverse=True)
    weights = np.bincount(copy_of, weights / weights.max())
    return DenseData(points[first], weights / weights.mean(), rows.objective, threads)


class Neighbourhoods:
    """The `count` nearest neighbours of distinct rows, the nearest first. A lone row has itself."""

    def __init__(self, rows: DenseData, count: int) -> None:
        self.rows, self.count = rows, max(1, min(count, rows.n - 1))
        near = Neighbours(rows.X, rows.threads, self.count)
        near.search(np.arange(rows.n))
        places = near.order.argsort()
        self.indices = near.order[near.point_set.neighbours[places]]
        self.distances = np.sqrt(
            near.point_set.squared[places].clip(np.finfo(float).tiny, np.finfo(float).max)
        )
        self.radii = self.distances[:, -1]

    @cached_property
    def dimension(self) -> float:
        """The intrinsic dimension, by maximum likelihood (Levina and Bickel 2004)."""
        inverse = np.log(self.radii[:, None] / self.distances).sum() / max(
            self.distances.size - self.rows.n, 1
        )
        return float(1 / np.clip(inverse, 1 / self.rows.d, 1))

    @cached_property
    def isolation(self) -> np.ndarray:
        """The logarithm of the radius at which each row's neighbours would weigh `count`."""
        weights = self.rows.every_weight()
        mean_weights = (weights + weights[self.indices].sum(axis=1)) / (self.count + 1)
        return np.log(self.radii) - np.log(mean_weights) / self.dimension

    @cached_property
    def unevenness(self) -> float:
        """The factor by which unequal weights among neighbours raise the variance of a density (Kish)."""
        weights = self.rows.every_weight()[self.indices]
        return float(np.mean((weights / weights.mean(axis=1, keepdims=True)) ** 2))
