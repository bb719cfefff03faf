"""What solvers may ask of rows, wherever these live."""

import copy
from typing import Any, NamedTuple, Self

import numpy as np

from kentroid.assign.base import Constraint
from kentroid.data.sampling import PrioritySample
from kentroid.kernels.threads import Threads
from kentroid.objectives.base import Objective
from kentroid.objectives.stats import ClusterStats
from kentroid.support import Need, Support, refuse_unsupported


class FarRows(NamedTuple):
    """Rows that lie off their centres, the costliest first."""

    indices: np.ndarray
    labels: np.ndarray
    costs: np.ndarray
    points: np.ndarray


class Partition:
    """Rows divided among k centres. It may keep bounds and sums, which make the next assignment cheaper."""

    def assign(self, centers: np.ndarray) -> ClusterStats:
        """Give each row to its nearest centre. The caller does not change `centers` afterwards."""
        raise NotImplementedError

    def farthest(self, count: int) -> FarRows:
        raise NotImplementedError

    def transfer(self, indices: np.ndarray, labels: np.ndarray) -> ClusterStats:
        """Count some rows in other clusters until the next assignment."""
        raise NotImplementedError

    def labels(self, renumbering: np.ndarray | None = None) -> Any:
        raise NotImplementedError

    def release(self) -> None:
        """Give back the memory of the bounds. Only `labels` or a new assignment may follow."""


class Columns(NamedTuple):
    """Which of d columns some narrowed rows have kept."""

    kept: np.ndarray | None
    d: int

    def narrow(self, points: np.ndarray) -> np.ndarray:
        return points if self.kept is None else points.take(self.kept, axis=1)

    def widen(self, points: np.ndarray) -> np.ndarray:
        if self.kept is None:
            return points
        wide = np.zeros((len(points), self.d))
        wide[:, self.kept] = points
        return wide


class Data:
    """Weighted rows, with the objective that measures them. Samples inherit it, and the constraint.

    `LocalData`, which `sample` gives, can do more: costs, distances and subsets.
    """

    n: int
    d: int
    width: int  # values stored for a row, on average
    storage: Support
    objective: Objective
    threads: Threads
    weights: Any  # None if all are one
    weight_unit = 1.0  # the caller's weights are `weights` times this power of two
    constraint = Constraint()

    def supports(self, need: Need) -> bool:
        return need not in self.storage.lacks and need not in self.objective.lacks

    def require(self, *parts: Support) -> None:
        """Raise ValueError unless these parts of a fit work with each other and with the rows."""
        refuse_unsupported(*parts, self.objective.support, self.storage)

    def constrained(self, constraint: Constraint) -> Self:
        if constraint == self.constraint:
            return self
        rows = copy.copy(self)
        rows.constraint = constraint
        return rows

    def narrowed(self, centers: np.ndarray | None = None) -> tuple[Self, Columns]:
        """The rows without the columns in which they and `centers` are all zero, where that saves much."""
        return self, Columns(None, self.d)

    def counted(self) -> range | np.ndarray:
        """The indices of the rows of positive weight."""
        return range(self.n) if self.weights is None else np.flatnonzero(np.asarray(self.weights > 0))

    def check_fittable(self, k: int) -> None:
        if k > self.n:
            raise ValueError(f"n_samples={self.n} should be >= n_clusters={k}.")
        self.check()

    def check(self) -> None:
        """Raise ValueError unless the values and weights can be clustered."""
        raise NotImplementedError

    def partition(self, k: int, once: bool = False) -> Partition:
        """`once` says that a second assignment is unlikely, so bounds would not pay."""
        raise NotImplementedError

    def take(self, indices: np.ndarray) -> np.ndarray:
        """Some rows as the objective sees them, in float64."""
        raise NotImplementedError

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """The indices of up to `count` different rows, drawn by weight."""
        raise NotImplementedError

    def sample(self, size: int, rng: np.random.Generator, around: np.ndarray | None = None) -> Any:
        """At most `size` rows as `LocalData`, weighted to stand for all.

        With rough centres `around`, rows far from them and rows of small clusters are favoured.
        """
        return self.in_memory() if size >= self.n else self.subset(*self.sampled(size, rng, around))

    def sampled(
        self, size: int, rng: np.random.Generator, around: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rising indices and the weights of a `sample` of fewer than all rows."""
        if around is None and self.weights is None:
            return np.sort(self.draw(size, rng)), np.full(size, self.n / size)
        return self._priority_sample(size, rng, around).winners(size)

    def subset(self, indices: np.ndarray, weights: np.ndarray | None) -> Any:
        """The rows at these rising indices, as `LocalData`."""
        raise NotImplementedError

    def in_memory(self) -> Any:
        """All rows as `LocalData`."""
        raise NotImplementedError

    def _priority_sample(
        self, size: int, rng: np.random.Generator, around: np.ndarray | None
    ) -> PrioritySample:
        raise NotImplementedError
