"""The rows that a search over k works on, whatever their number, storage and metric."""

from functools import cached_property

import numpy as np

from kentroid.data.base import Data
from kentroid.data.dense import DenseData
from kentroid.data.local import LocalData
from kentroid.fitting.options import Options
from kentroid.init.plus_plus import representative_sample
from kentroid.metrics.resampling import sort_keys
from kentroid.selection import coordinates
from kentroid.selection.rounding import presence_step, rounding_steps
from kentroid.support import Need

SAMPLE_ROWS, SMALL_SAMPLE, ROWS_PER_CLUSTER = 8192, 2048, 32
"""Rows for means, for the slower medoids and mixtures, and the fewest that place a centre well."""
_WIDEST = 2 * coordinates.COMPONENTS


class Sample:
    """Rows of positive weight in memory, with Euclidean coordinates for the tests of structure.

    For rows wider than 256 columns the coordinates are the leading principal components, and `residuals`
    holds the squared lengths that they miss.
    """

    def __init__(self, rows: LocalData, indices: np.ndarray, total: int, rng: np.random.Generator) -> None:
        self.rows, self.n, self.weights, self.rng = rows, rows.n, rows.every_weight(), rng
        self.indices = indices  # under precomputed distances, the caller's numbers for these rows
        self.rows_represented = total
        self.residuals: np.ndarray | None = None
        if not rows.supports(Need.COORDINATES):
            self.points = coordinates.from_distances(rows.X, rng)
        elif rows.d > _WIDEST:
            self.points, self.residuals = coordinates.leading_components(rows, rng)
        else:
            self.points = rows.take(np.arange(self.n))
        self.flat = self.for_means = DenseData(self.points, rows.weights, threads=rows.threads)
        if rows.supports(Need.COORDINATES) and self.residuals is None:
            self.for_means = DenseData(self.points, rows.weights, rows.objective, rows.threads)

        points = self.points
        if rows.objective.unit_rows or self.for_means is self.flat:  # these were computed
            points = np.round(points / (coordinates.RESOLUTION * np.abs(points).max() or 1))
        as_bytes = (points + 0.0).view(f"V{points.itemsize * points.shape[1]}").ravel()
        _, self._firsts, self._copies = np.unique(as_bytes, return_index=True, return_inverse=True)
        self.distinct = len(self._firsts)

    def only(self, kept: np.ndarray) -> "Sample":
        total = self.rows_represented - self.n + len(kept)
        return Sample(self.rows.among(kept, self.weights[kept]), self.indices[kept], total, self.rng)

    def as_start(self, at: np.ndarray) -> np.ndarray:
        """Some of these rows, in the form in which a fit on all rows takes centres."""
        return self.rows.take(at) if self.rows.supports(Need.COORDINATES) else self.indices[at]

    @cached_property
    def steps(self) -> np.ndarray:
        if self.residuals is not None:
            return np.full(self.points.shape[1], presence_step(self.rows))
        return rounding_steps(self.points)

    @cached_property
    def observations(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Indices, points and weights. Rounded rows are spread out, and others' copies count as one."""
        if self.steps.any():
            noise = self.rng.normal(size=self.points.shape) / 2  # the least that leaves two levels one peak
            return np.arange(self.n), self.points + self.steps * noise, self.weights
        return self._firsts, self.points[self._firsts], np.bincount(self._copies, self.weights)


def drawn_sample(rows: Data, options: Options, largest_k: int, rng: np.random.Generator) -> Sample:
    """Up to twice the size of a sample, the rows are taken whole."""
    size, most = max(SAMPLE_ROWS, ROWS_PER_CLUSTER * largest_k), options.max_samples
    size //= SAMPLE_ROWS // SMALL_SAMPLE if options.solver.kind == "medoid" else 1 + (rows.width > _WIDEST)
    if not rows.supports(Need.COORDINATES):
        local = rows.in_memory()
    elif most is not None and most < min(rows.n, 2 * size):
        local = rows.sample(int(most), rng)
    else:
        local = representative_sample(rows, ROWS_PER_CLUSTER, rng, size)
    indices = np.asarray(local.counted())
    weights = local.every_weight()[indices]
    if len(indices) > 2 * size:
        indices, weights = local.sampled(2 * size, rng)
    if rows.supports(Need.COORDINATES):
        order = sort_keys(local)[indices].argsort(kind="stable")
        local = local.among(indices[order], weights[order])
    elif len(indices) < local.n:
        local = local.among(indices, weights)
    return Sample(local, indices, len(rows.counted()), rng)
