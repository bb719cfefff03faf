"""What dense and sparse rows in this process have in common."""

import math
from typing import Any, Self

import numpy as np

from kentroid.data import sampling
from kentroid.kernels.distances import exact
from kentroid.kernels.threads import Threads

LARGEST_VALUE = 1e150
"""Beyond this, sums of squared differences come close to overflowing float64."""
NO_DIRECTION = "Every row of positive weight is all zeros, so there is no direction to cluster by cosine."

_RIGHT_ANGLE = 2.0
"""The squared distance between unit vectors of cosine 0."""


class LocalData:
    """See `Rows`.

    Under the cosine metric, rows are multiplied by their `factors` as they are read. A row of zeros has no
    direction: it gets no weight, the label 0, and the distance of a right angle to every centre.
    """

    data: Any  # what kernels read
    trim = 0.0  # see `rows.trimming`

    def __init__(self, X: Any, weights: np.ndarray | None, metric: str, threads: Threads | None) -> None:
        self.X, self.weights, self.metric, self.threads = X, weights, metric, threads or Threads()
        self.n, self.d = X.shape
        self.width = max(1, X.size // max(1, self.n))
        self.factors: np.ndarray | None = None
        self.zero_rows: np.ndarray | None = None
        self.data = self._describe()
        if metric == "cosine":
            self._scale_to_unit_length()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self.X, self.weights, self.metric, self.threads)  # `data` may hold addresses

    def _scale_to_unit_length(self) -> None:
        self.factors = factors = np.empty(self.n)
        self.threads.for_blocks(lambda a, b: self._inverse_norms(a, b, factors[a:b]), self.n, self.X.size)
        self.data = self._describe()
        if not factors.all():
            self.zero_rows = np.flatnonzero(factors == 0)
            self.weights = np.where(factors == 0, 0.0, 1.0 if self.weights is None else self.weights)

    def check(self) -> None:
        self.check_values()
        if self.zero_rows is not None and not np.any(self.weights):
            raise ValueError(NO_DIRECTION)

    def nearest(self, centers: np.ndarray) -> np.ndarray:
        return self._labels_from(self.assigner(len(centers), once=True), centers)

    def _labels_from(self, assigner: Any, centers: np.ndarray) -> np.ndarray:
        if assigner.assign(centers) & exact.NOT_FINITE:
            self.check_values()
        return self.for_zero_rows(assigner.labels, 0)

    def measure(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest centre and its squared distance."""
        labels = self.nearest(centers)
        return labels, self.squared_distances(centers, labels)

    def squared_distances(self, centers: np.ndarray, labels: np.ndarray, assigner: Any = None) -> np.ndarray:
        """From each row to the centre of its label. An `assigner` that holds these centres can save work."""
        squared = np.empty(self.n)
        self._fill_squared(centers, labels, squared, assigner)
        return self.for_zero_rows(squared, _RIGHT_ANGLE)

    def distances(self, centers: np.ndarray) -> np.ndarray:
        """The (n, k) Euclidean distances: float32 for float32 and float16 rows, otherwise float64."""
        out = np.empty((self.n, len(centers)), distance_dtype(self.X.dtype))
        if not self._fill_distances(centers, out):
            self.check_values()
        return self.for_zero_rows(out, math.sqrt(_RIGHT_ANGLE))

    def for_zero_rows(self, values: np.ndarray, value: float) -> np.ndarray:
        if self.zero_rows is not None:
            values[self.zero_rows] = value
        return values

    def take(self, indices: np.ndarray) -> np.ndarray:
        points = self._stored(indices).astype(np.float64, copy=False)
        return points if self.factors is None else points * self.factors[indices, None]

    def subset(self, indices: np.ndarray, weights: np.ndarray | None) -> Self:
        subset = type(self)(self.selected(indices), weights, self.metric, self.threads)
        subset.trim = self.trim
        return subset

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.weights is None:
            return rng.choice(self.n, min(count, self.n), replace=False)
        return sampling.entries_for_draw(self.weights, count, rng).in_order(count)

    def sample(self, size: int, rng: np.random.Generator, around: np.ndarray | None = None) -> Self:
        if size >= self.n:
            return self
        if around is not None:
            measured = self.measure(around)
            guide = sampling.Rough(*measured, sampling.rough_totals(*measured, self.weights, len(around)))
        elif self.weights is not None:
            guide = self.weights.max()
        else:
            return self.subset(np.sort(self.draw(size, rng)), np.full(size, self.n / size))
        return self.subset(*sampling.entries_for_sample(self.n, self.weights, guide, size, rng).winners(size))

    # What each kind of storage supplies.

    def partition(self, k: int, once: bool = False) -> Any:
        raise NotImplementedError

    def running_means(self, means: np.ndarray, weights: np.ndarray) -> Any:
        """See `rows.running`."""
        raise NotImplementedError

    def assigner(self, k: int, once: bool = False) -> Any:
        """An object whose `assign(centers)` updates its `labels` and returns the flags of `exact`."""
        raise NotImplementedError

    def check_values(self, first_row: int = 0) -> None:
        raise NotImplementedError

    def _describe(self) -> Any:
        raise NotImplementedError

    def _inverse_norms(self, start: int, stop: int, out: np.ndarray) -> None:
        raise NotImplementedError

    def _fill_squared(self, centers: np.ndarray, labels: np.ndarray, out: np.ndarray, assigner: Any) -> None:
        raise NotImplementedError

    def _fill_distances(self, centers: np.ndarray, out: np.ndarray) -> bool:
        """Returns whether every row was finite."""
        raise NotImplementedError

    def selected(self, indices: np.ndarray) -> Any:
        """Some rows as they are stored."""
        raise NotImplementedError

    def _stored(self, indices: np.ndarray) -> np.ndarray:
        return self.selected(indices)


def weights_of(rows: LocalData) -> np.ndarray:
    return np.ones(rows.n) if rows.weights is None else rows.weights


def distance_dtype(dtype: np.dtype) -> type:
    return np.float32 if dtype in (np.float16, np.float32) else np.float64


def refuse_values(block: np.ndarray, first_row: int = 0, name: str = "X") -> None:
    """Raise an error that points at the first value that cannot be clustered, if there is one."""
    good = np.abs(block) <= np.float64(LARGEST_VALUE)
    if np.count_nonzero(good) == good.size:
        return
    row, column = np.unravel_index(good.argmin(), good.shape)
    value = float(block[row, column])
    what = (
        "NaN"
        if math.isnan(value)
        else "infinity"
        if math.isinf(value)
        else f"a value too large to square ({value:g})"
    )
    raise ValueError(
        f"Input {name} contains {what} at row {first_row + row}, column {column} (counting from 0)."
    )
