"""The interface of an assigner, which is also the plainest one, and what those with bounds share."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import get_ident
from typing import Any, Protocol

import numpy as np

from kentroid.kernels.data.dense import Dense
from kentroid.kernels.distances import exact
from kentroid.kernels.threads import Threads
from kentroid.support import Support

RESCALE_NORM = 1e3  # once all scaled centres have a larger squared norm, the margins are too wide: rescale


class Rows(Protocol):
    """What assigners and objectives see of `data.local.LocalData`."""

    X: Any
    view: Any
    n: int
    d: int
    width: int
    weights: np.ndarray | None
    weight_unit: float
    objective: Any
    threads: Threads

    def check_values(self, first_row: int = 0) -> None: ...
    def costs(
        self, centers: np.ndarray, labels: np.ndarray, assigner: "Assigner | None" = None
    ) -> np.ndarray: ...
    def weighted(self, values: np.ndarray) -> np.ndarray: ...
    def every_weight(self) -> np.ndarray: ...
    def replaced(self, X: Any, weights: np.ndarray | None) -> Any: ...
    def with_zero_column(self, part: slice) -> Any: ...
    def subset(self, indices: np.ndarray, weights: np.ndarray | None) -> Any: ...


class Assigner:
    """Brute force in float64, which needs no set-up. The subclasses filter in float32 and keep bounds."""

    threshold = np.inf  # rows of a higher cost have the label -1

    def __init__(self, data: Dense, threads: Threads, k: int) -> None:
        self.data, self.threads, self.k = data, threads, k
        self.labels = np.zeros(data.n, np.int32)
        self.scored = 0  # distances worked out so far

    def assign(self, centers: np.ndarray) -> int:
        """Bring `labels` up to date and return the flags of `kernels.distances.exact`."""
        if self.k == 1 and self.scored:  # only the first pass can find anything
            return 0
        arange, data = np.arange(self.k, dtype=np.uint32), self.data

        def label(start: int, stop: int) -> int:
            return exact.assign_exact(data.block(start, stop), centers, arange, self.labels[start:stop])

        self.scored += data.n * self.k
        return max(self.threads.for_blocks(label, data.n, data.n * self.k * (data.d + 8)))

    def for_new_rows(self) -> "Assigner":
        """One for the same array, now that its values have changed. It may be this one."""
        return type(self)(self.data, self.threads, self.k)


@dataclass(frozen=True)
class Constraint:
    """A rule on which rows a cluster may have. It wraps the assigner that finds the nearest centres."""

    support = Support("a plain fit")
    trim = 0.0  # the share of the weight that is in no cluster
    keeps_order = False  # whether it tells clusters apart by their numbers

    def for_fit(self, rows: Rows, k: int) -> "Constraint":
        """The rule as it bears on all rows of a fit. Raises ValueError if they cannot meet it."""
        return self

    def require_met(self, weights: np.ndarray) -> None:
        """Raise ValueError if a fit's clusters, of these weights, break the rule."""

    def wrap(self, nearest: Assigner, rows: Rows) -> Assigner:
        return nearest


class BoundedAssigner(Assigner):
    """Keeps bounds between passes. Its `cycles` are rough counts, which only decide the use of threads."""

    def __init__(self, data: Dense, threads: Threads, k: int) -> None:
        super().__init__(data, threads, k)
        self.previous: np.ndarray | None = None
        self.scratch: dict[int, Any] = {}

    def _make_scratch(self) -> Any:
        raise NotImplementedError

    def _map(self, task: Callable[[Any, Any], Any], parts: list[Any], cycles: float) -> list[Any]:
        """`task(part, scratch)` for each part, with scratch space that no other thread holds."""

        def run(part: Any) -> Any:
            thread = get_ident()
            if thread not in self.scratch:
                self.scratch[thread] = self._make_scratch()
            return task(part, self.scratch[thread])

        return self.threads.map(run, parts, cycles)

    def _collect(self, results: list[tuple[int, int]]) -> tuple[int, int]:
        flags = scored = 0
        for part_flags, part_scored in results:
            flags |= part_flags
            scored += part_scored
        self.scored += scored
        return flags, scored


def members_by_label(labels: np.ndarray, k: int) -> list[np.ndarray]:
    """The rising indices of the rows of each label below k. The label -1 is left out."""
    order = labels.astype(np.min_scalar_type(-k)).argsort(kind="stable")  # a radix sort, up to 16 bits
    return np.split(order, np.bincount(labels + 1, minlength=k + 1).cumsum()[:k])[1:]
