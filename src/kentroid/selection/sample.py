"""The rows that a search over k works on, whatever their number, storage and metric."""

from functools import cached_property

import numpy as np

from kentroid.data.base import Data
from kentroid.data.dense import DenseData
from kentroid.data.local import LocalData
from kentroid.fitting.options import Options
from kentroid.init.plus_plus import representative_sample
from kentroid.selection import coordinates
from kentroid.selection.reference import rounding_steps
from kentroid.support import Need

SAMPLE_ROWS, MEDOID_SAMPLE_ROWS = 8192, 2048
"""Up to twice as many rows are searched whole."""
_ROUGH_CLUSTERS = 32  # that guide the sample to small, far groups
_WIDEST = 256


class Sample:
    """Rows of positive weight in memory, with Euclidean coordinates for the tests of structure.

    For rows wider than 256 columns the coordinates are the leading principal components, and `residuals`
    holds the squared lengths that they miss.
    """

    def __init__(self, rows: Data, options: Options, largest_k: int, rng: np.random.Generator) -> None:
        if options.solver.kind == "centroid":
            size = max(SAMPLE_ROWS // (2 if rows.width > _WIDEST else 1), 32 * largest_k)
        else:
            size = max(MEDOID_SAMPLE_ROWS, 8 * largest_k)
        self.indices, self.rows = _drawn(rows, size, options.max_samples, rng)
        self.n = self.rows.n
        self.rows_represented = len(rows.counted())
        self.weights = self.rows.every_weight()

        self.residuals: np.ndarray | None = None
        if not rows.supports(Need.COORDINATES):
            self.points = coordinates.from_distances(self.rows.X, rng)
        elif rows.d > _WIDEST:
            self.points, self.residuals = coordinates.leading_components(self.rows, rng)
        else:
            self.points = self.rows.take(np.arange(self.n))
        self.flat = DenseData(self.points, self.rows.weights, threads=self.rows.threads)
        self.for_means = self.flat
        if rows.supports(Need.COORDINATES) and self.residuals is None:
            self.for_means = DenseData(self.points, self.rows.weights, rows.objective, self.rows.threads)

    @cached_property
    def steps(self) -> np.ndarray:
        return rounding_steps(self.points)

    @cached_property
    def copies(self) -> tuple[np.ndarray, np.ndarray]:
        """The first of each set of equal rows, and the set of each row."""
        points = self.points
        if self.rows.objective.unit_rows or self.for_means is self.flat:
            points = np.round(points * (2.0**30 / (np.abs(points).max() or 1)))  # these were computed
        as_bytes = (points + 0.0).view(f"V{points.itemsize * points.shape[1]}").ravel()
        _, firsts, sets = np.unique(as_bytes, return_index=True, return_inverse=True)
        return firsts, sets

    @property
    def distinct(self) -> int:
        return len(self.copies[0])

    @cached_property
    def observations(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are evidence of their own, and their weights.

        On a grid, rows coincide by chance. Elsewhere a repeated row is one observation with more weight.
        """
        if self.distinct == self.n or self.steps.any():
            return np.arange(self.n), self.weights
        return self.copies[0], np.bincount(self.copies[1], self.weights)


def _drawn(rows: Data, size: int, most: int | None, rng: np.random.Generator) -> tuple[np.ndarray, LocalData]:
    """The sample, and under precomputed distances its row numbers."""
    if not rows.supports(Need.COORDINATES):
        whole, counted = rows.in_memory(), np.asarray(rows.counted())
        indices, weights = (
            (counted, whole.every_weight()[counted])
            if len(counted) <= 2 * size
            else whole.sampled(2 * size, rng)
        )
        return indices, whole.replaced(whole.X[np.ix_(indices, indices)], weights)
    if most is not None and most < min(rows.n, 2 * size):
        sample = rows.sample(int(most), rng)
    else:
        sample = representative_sample(rows, _ROUGH_CLUSTERS, rng, size)
    if sample.weights is not None and not sample.weights.all():
        counted = np.flatnonzero(sample.weights)
        sample = sample.subset(counted, sample.weights[counted])
    return np.arange(sample.n), sample
