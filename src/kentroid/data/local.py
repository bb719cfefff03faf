"""What dense and sparse rows in this process have in common, and their partition."""

import math
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from kentroid.assign.base import Assigner
from kentroid.assign.few_nearest import Nearest
from kentroid.data import sampling
from kentroid.data.base import Data, FarRows, Partition
from kentroid.data.checks import LARGEST_VALUE, NO_DIRECTION, NO_WEIGHT, TOO_SMALL, refuse_values
from kentroid.data.matrix import distance_dtype, with_zero_column
from kentroid.kernels.distances import exact
from kentroid.kernels.threads import Threads
from kentroid.objectives import OBJECTIVES
from kentroid.objectives.base import Objective
from kentroid.objectives.stats import Accumulator, ClusterStats
from kentroid.support import Need

_RIGHT_ANGLE = 2.0
"""The squared distance between unit vectors of cosine 0."""


class LocalData(Data):
    """Where the objective wants rows of unit length, they are multiplied by `factors` as they are read.

    A row of zeros then has no direction: it gets no weight, the label 0, and a right angle to every centre.
    """

    view: Any  # what kernels read
    weights: np.ndarray | None
    factors: np.ndarray | None = None
    zero_rows: np.ndarray | None = None

    def __init__(
        self,
        X: Any,
        weights: np.ndarray | None = None,
        objective: Objective | None = None,
        threads: Threads | None = None,
    ) -> None:
        self.X, self.weights, self.threads = self._stored(X), weights, threads or Threads()
        self.objective = objective or OBJECTIVES["euclidean"]
        self.n, self.d = X.shape
        self.width = max(1, self.X.size // max(1, self.n))
        self.view = self._describe()
        if self.objective.unit_rows:
            self.factors = factors = np.empty(self.n)
            self.threads.for_blocks(lambda a, b: self._inverse_norms(a, b, factors[a:b]), self.n, X.size)
            self.view = self._describe()
            if not factors.all():
                self.zero_rows = np.flatnonzero(factors == 0)
                self.weights = self.weighted(np.where(factors == 0, 0.0, 1.0))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"view": None}  # it holds addresses

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.view = self._describe()

    def replaced(self, X: Any, weights: np.ndarray | None) -> Self:
        """Other rows, under the same objective and constraint."""
        rows = type(self)(X, weights, self.objective, self.threads)
        rows.constraint, rows.weight_unit = self.constraint, self.weight_unit
        return rows

    def subset(self, indices: np.ndarray, weights: np.ndarray | None) -> Self:
        return self.replaced(self.selected(indices), weights)

    def with_zero_column(self, part: slice) -> Self:
        return self.replaced(with_zero_column(self.X[part]), None)

    def among(self, indices: np.ndarray, weights: np.ndarray | None) -> Self:
        """A `subset` to be clustered by itself. Of precomputed distances it keeps only those within it."""
        if self.supports(Need.COORDINATES):
            return self.subset(indices, weights)
        return self.replaced(self.X[np.ix_(indices, indices)], weights)

    def weighted(self, values: np.ndarray) -> np.ndarray:
        return values if self.weights is None else values * self.weights

    def every_weight(self) -> np.ndarray:
        return np.ones(self.n) if self.weights is None else self.weights

    def check(self) -> None:
        self.objective.check(self, training=True)
        if self.weights is not None and not self.weights.any():
            raise ValueError(NO_WEIGHT if self.zero_rows is None else NO_DIRECTION)
        if self.is_tiny() and self.first_beyond(0.0) < self.n:
            raise ValueError(TOO_SMALL)

    def check_values(self, first_row: int = 0) -> None:
        if (row := self.first_beyond(LARGEST_VALUE)) < self.n:
            refuse_values(self._unscaled(np.array([row])), first_row + row)

    def is_tiny(self) -> bool:
        return self.factors is None and self.first_beyond(1 / LARGEST_VALUE) == self.n

    def partition(self, k: int, once: bool = False) -> "LocalPartition":
        return LocalPartition(self, k, once)

    def nearest(self, centers: np.ndarray, assigner: Assigner | None = None) -> np.ndarray:
        assigner = assigner or self.assigner(len(centers), once=True)
        if assigner.assign(centers) & exact.NOT_FINITE:
            self.check_values()
        return self.for_zero_rows(assigner.labels, 0)

    def measure(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest centre, and its cost there."""
        assigner = self.assigner(len(centers), once=True)
        labels = self.nearest(centers, assigner)
        return labels, self.costs(centers, labels, assigner)

    def costs(self, centers: np.ndarray, labels: np.ndarray, assigner: Assigner | None = None) -> np.ndarray:
        """Of each row at the centre of its label. An `assigner` that holds these centres can save work."""
        costs = np.empty(self.n)
        self._fill_costs(centers, labels, costs, assigner)
        return self.for_zero_rows(costs, _RIGHT_ANGLE)

    def lengths(self, centers: np.ndarray) -> np.ndarray:
        """From each row to each centre: float32 for float32 and float16 rows, otherwise float64."""
        out: np.ndarray = np.empty((self.n, len(centers)), distance_dtype(self.X.dtype))
        fill, cycles = self._length_filler(centers)
        if not all(self.threads.for_blocks(lambda a, b: fill(a, b, out[a:b]), self.n, cycles)):
            self.check_values()
        return self.for_zero_rows(out, math.sqrt(_RIGHT_ANGLE))

    def few_nearest(self, centers: np.ndarray, count: int) -> Nearest:
        """Each row's `count` nearest centres, and its costs there. There must be so many centres."""
        out = Nearest.empty(self.n, count)
        self._fill_nearest(centers, out)
        return Nearest(
            self.for_zero_rows(out.indices, np.arange(count)), self.for_zero_rows(out.costs, _RIGHT_ANGLE)
        )

    def _fill_nearest(self, centers: np.ndarray, out: Nearest) -> None:
        k, (fill, cycles) = len(centers), self._length_filler(centers)

        def lengths(start: int, stop: int) -> np.ndarray:
            if not fill(start, stop, table := np.empty((stop - start, k))):
                self.check_values()
            return table

        self.threads.for_blocks(lambda a, b: out.select(lengths, a, b, k), self.n, cycles + 20 * self.n * k)
        np.power(out.costs, self.objective.power, out=out.costs)

    def for_zero_rows(self, values: np.ndarray, value: float | np.ndarray) -> np.ndarray:
        if self.zero_rows is not None:
            values[self.zero_rows] = value
        return values

    def take(self, indices: np.ndarray) -> np.ndarray:
        points = self._unscaled(indices)
        return points if self.factors is None else points * self.factors[indices, None]

    def as_centers(self, indices: np.ndarray) -> np.ndarray:
        """Some rows in the role of centres. One without coordinates is known by its number."""
        return self.take(indices) if self.supports(Need.COORDINATES) else indices[:, None].astype(np.float64)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        if self.weights is None:
            return rng.choice(self.n, min(count, self.n), replace=False)
        return sampling.candidates_for_draw(self.weights, count, rng).in_order(count)

    def in_memory(self) -> Self:
        return self

    def _priority_sample(
        self, size: int, rng: np.random.Generator, around: np.ndarray | None
    ) -> sampling.PrioritySample:
        if around is None:
            return sampling.candidates_for_sample(self.n, self.weights, self.every_weight().max(), size, rng)
        measured = self.measure(around)
        guide = sampling.Sensitivities(
            *measured, sampling.cluster_totals(*measured, self.weights, len(around))
        )
        return sampling.candidates_for_sample(self.n, self.weights, guide, size, rng)

    # What each kind of storage supplies.

    def assigner(self, k: int, once: bool = False) -> Assigner:
        raise NotImplementedError

    def accumulator(self, k: int) -> Accumulator:
        raise NotImplementedError

    def running_means(self, means: np.ndarray, weights: np.ndarray) -> Any:
        """See `data.running`."""
        raise NotImplementedError

    def pairwise(self, among: np.ndarray | None = None) -> Iterator[Any]:
        """Ways to measure rows against each other, like `kernels.distances.pairwise`, the quickest first."""
        raise NotImplementedError

    def matrix(self) -> Any:
        """All rows as the objective sees them, in float64, and as sparse as they are stored."""
        raise NotImplementedError

    def selected(self, indices: np.ndarray) -> Any:
        """Some rows as they are stored."""
        raise NotImplementedError

    def first_beyond(self, limit: float) -> int:
        """The first row with a NaN or a value above `limit` in size, or n."""
        raise NotImplementedError

    def _stored(self, X: Any) -> Any:
        raise NotImplementedError

    def _unscaled(self, indices: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _describe(self) -> Any:
        raise NotImplementedError

    def _inverse_norms(self, start: int, stop: int, out: np.ndarray) -> None:
        raise NotImplementedError

    def _fill_costs(self, centers: np.ndarray, labels: np.ndarray, out: np.ndarray, assigner: Any) -> None:
        raise NotImplementedError

    def _length_filler(self, centers: np.ndarray) -> tuple[Callable[[int, int, np.ndarray], bool], float]:
        """As `Objective.length_filler`, with the cycles for all rows."""
        raise NotImplementedError


class LocalPartition(Partition):
    """Labels from an assigner, and an accumulator of statistics that follows them."""

    def __init__(self, rows: LocalData, k: int, once: bool) -> None:
        self.rows, self.k, self.once = rows, k, once
        self.nearest: Assigner | None = None

    def assign(self, centers: np.ndarray) -> ClusterStats:
        if self.nearest is None:
            self.nearest = self.rows.assigner(self.k, self.once)
            self.assigner = self.rows.constraint.wrap(self.nearest, self.rows)
            self.forget_sums()
        self.centers = centers
        stats = self.accumulator.assign_and_update(self.assigner, centers)
        self.assigned = self.assigner.labels
        return stats

    def forget_sums(self) -> None:
        """The next statistics count every row afresh, so their rounding owes nothing to earlier ones."""
        self.accumulator = self.rows.accumulator(self.k)

    def release(self) -> None:
        if self.nearest is not None:
            self.nearest = None
            del self.assigner, self.accumulator

    def farthest(self, count: int) -> FarRows:
        assert self.nearest is not None
        rows, counted = self.rows, self.accumulator.counted
        costs = rows.costs(self.centers, self.nearest.labels, self.nearest)
        costs[(costs <= rows.objective.resolution) | (rows.every_weight() == 0)] = 0
        if costs.any(where=counted >= 0):  # trimmed rows are the last resort
            costs[counted < 0] = 0
        least = np.partition(costs, -count)[-count] if count < len(costs) else 0
        indices = np.flatnonzero(costs >= least if least else costs > 0)
        indices = indices[np.argsort(-costs[indices], kind="stable")[:count]]
        return FarRows(indices, counted[indices], costs[indices], rows.take(indices))

    def transfer(self, indices: np.ndarray, labels: np.ndarray) -> ClusterStats:
        wanted = self.accumulator.counted.copy()
        wanted[indices] = labels
        return self.accumulator.update(wanted, self.centers)._replace(threshold=self.assigner.threshold)

    def labels(self, renumbering: np.ndarray | None = None) -> np.ndarray:
        if renumbering is None:
            labels = self.assigned.copy()
        else:  # the label -1 picks the last number
            labels = np.concatenate([renumbering, [-1]], dtype=np.int32).take(self.assigned)
        if (zero_rows := self.rows.zero_rows) is not None:
            labels[zero_rows] = labels[zero_rows].clip(max=0)
        return labels
