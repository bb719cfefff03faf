"""What runs on Dask's workers: one block of rows, and its share of a partition.

A block keeps its bounds and sums between tasks, but they are only a cache. One that has lost them, because
it moved or its worker died, replays the steps since the last fresh count and arrives at the same bits.
"""

from typing import Any, NamedTuple

import numpy as np

from kentroid.data import sampling
from kentroid.data.base import FarRows
from kentroid.data.checks import checked_weights, in_unit
from kentroid.data.in_memory import local_data
from kentroid.data.matrix import as_matrix
from kentroid.kernels.threads import Threads
from kentroid.objectives.base import Objective
from kentroid.objectives.stats import ClusterStats


class Step(NamedTuple):
    number: int
    centers: np.ndarray | None = None  # assign the rows to these
    afresh: bool = False  # and count them as if for the first time
    transfer: tuple[np.ndarray, np.ndarray] | None = None


class Request(NamedTuple):
    """Which partition is meant, and its latest steps."""

    token: str
    k: int
    once: bool
    steps: tuple[Step, ...]


class _State(NamedTuple):
    token: str
    number: int
    partition: Any
    stats: Any


class Block:
    """Methods for `MapReduce.reduce` take `first`, the index of the block's first row among all."""

    def __init__(self, part: Any, weights: Any, objective: Objective, n_jobs: int) -> None:
        X = as_matrix(part)
        self.rows = local_data(X, checked_weights(weights, X.shape[0]), objective, Threads(n_jobs))
        self.cache: dict[str, _State] = {}
        self.measured: dict[bytes, tuple[np.ndarray, np.ndarray]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {"rows": self.rows, "cache": {}, "measured": {}}

    def __sizeof__(self) -> int:
        """For Dask, which moves and spills by size."""
        X = self.rows.X
        return X.nbytes if isinstance(X, np.ndarray) else X.data.nbytes + X.indices.nbytes

    def in_unit(self, unit: float) -> "Block":
        rows = self.rows
        return Block(rows.X, in_unit(rows.every_weight(), unit), rows.objective, rows.threads.n_jobs or 1)

    def outline(self) -> tuple[int, int, int, float | None]:
        """The rows, the stored values, their bytes, and the largest weight if there are weights."""
        rows = self.rows
        return (
            rows.n,
            rows.X.size,
            self.__sizeof__(),
            None if rows.weights is None else rows.weights.max(initial=0),
        )

    def problem(self, first: int) -> tuple[str, bool, bool]:
        """The message for a bad value, whether all values are tiny, and whether any is not zero."""
        try:
            self.rows.check_values(first)
        except ValueError as error:
            return str(error), False, True
        return "", self.rows.is_tiny(), self.rows.first_beyond(0.0) < self.rows.n

    def weights(self) -> np.ndarray:
        return self.rows.every_weight()

    def selected(self, indices: np.ndarray) -> Any:
        return self.rows.selected(indices)

    def draw(self, first: int, count: int, seed: int) -> sampling.PrioritySample:
        return sampling.candidates_for_draw(
            self.weights(), count, np.random.default_rng([seed, first]), first
        )

    def cluster_totals(self, first: int, centers: np.ndarray) -> np.ndarray:
        measured = self.rows.measure(centers)
        self.measured = {centers.tobytes(): measured}  # `sample` comes next
        return sampling.cluster_totals(*measured, self.rows.weights, len(centers))

    def sample(self, first: int, size: int, seed: int, guide: Any) -> sampling.PrioritySample:
        """The `guide` is rough centres with their totals, or else the largest weight."""
        rows, rng = self.rows, np.random.default_rng([seed, first])
        if isinstance(guide, tuple):
            centers, totals = guide
            guide = sampling.Sensitivities(
                *self.measured.pop(centers.tobytes(), None) or rows.measure(centers), totals
            )
        return sampling.candidates_for_sample(rows.n, rows.weights, guide, size, rng, first)

    def stats(self, first: int, request: Request) -> ClusterStats | None:
        state = self._advanced(first, request)
        return state.stats if state else None

    def farthest(self, first: int, request: Request, count: int) -> FarRows | None:
        if not (state := self._advanced(first, request)):
            return None
        far = state.partition.farthest(count)
        return far._replace(indices=first + far.indices)

    def _advanced(self, first: int, request: Request) -> _State | None:
        """The state after the request's steps, or None if they do not reach back far enough."""
        # Taken out while in use, so that a repeat of this task cannot meet it half changed.
        state = self.cache.pop("state", None)
        if state is None or state.token != request.token:
            if not request.steps[0].afresh:
                return None
            state = _State(request.token, 0, self.rows.partition(request.k, request.once), None)
        _, done, partition, stats = state
        for number, centers, afresh, transfer in request.steps:
            if number <= done:
                continue
            if afresh:
                partition.forget_sums()
            elif number > done + 1:
                self.cache["state"] = state
                return None
            if transfer is None:
                stats = partition.assign(centers)
            else:
                indices, labels = transfer
                own = (indices >= first) & (indices < first + self.rows.n)
                stats = partition.transfer(indices[own] - first, labels[own])
            done = number
        self.cache["state"] = state = _State(request.token, done, partition, stats)
        return state
