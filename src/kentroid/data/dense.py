"""Rows of an array, in memory or mapped."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from kentroid.assign.base import Assigner
from kentroid.assign.few_nearest import Nearest
from kentroid.data.local import LocalData
from kentroid.data.matrix import readable
from kentroid.data.running import RunningMeans
from kentroid.kernels.data.checks import first_beyond, inverse_norms
from kentroid.kernels.data.dense import Dense, describe
from kentroid.kernels.distances.pairwise import Pairwise, precisions
from kentroid.kernels.threads import WORTH_A_THREAD
from kentroid.objectives.stats import Accumulator
from kentroid.support import Support


class DenseData(LocalData):
    """An array that is C-contiguous and of a dtype that kernels read is never copied."""

    X: np.ndarray
    view: Dense
    storage = Support("an array")

    def assigner(self, k: int, once: bool = False) -> Assigner:
        return self.objective.assigner(self, k, once)

    def accumulator(self, k: int) -> Accumulator:
        return self.objective.accumulator(self, k)

    def running_means(self, means: np.ndarray, weights: np.ndarray) -> RunningMeans:
        return RunningMeans(self, means, weights)

    def pairwise(self, among: np.ndarray | None = None) -> Iterator[Pairwise]:
        name = self.objective.name
        return (Pairwise(self.view, name, dtype, among) for dtype in precisions(name))

    def matrix(self) -> np.ndarray:
        return self.take(np.arange(self.n))

    def selected(self, indices: np.ndarray) -> np.ndarray:
        if (cycles := len(indices) * self.X[0].nbytes / 2) < 4 * WORTH_A_THREAD:
            return self.X.take(indices, axis=0)
        out = np.empty((len(indices), self.d), self.X.dtype)
        # The default mode would copy through a buffer.
        self.threads.for_blocks(lambda a, b: self.X.take(indices[a:b], 0, out[a:b], "wrap"), len(out), cycles)
        return out

    def first_beyond(self, limit: float) -> int:
        def first(start: int, stop: int) -> int:
            return start + first_beyond(self.view.block(start, stop), limit, self.n - start)

        if limit < 1:  # nearly any first value ends this search
            return first_beyond(self.view, limit, self.n)
        return min(self.threads.for_blocks(first, self.n, self.X.size / 2))

    def _stored(self, X: np.ndarray) -> np.ndarray:
        return readable(X)

    def _unscaled(self, indices: np.ndarray) -> np.ndarray:
        return self.selected(indices).astype(np.float64, copy=False)

    def _describe(self) -> Dense:
        return describe(self.X, self.factors)

    def _inverse_norms(self, start: int, stop: int, out: np.ndarray) -> None:
        inverse_norms(self.view, np.arange(start, stop + 1) * self.d, out)

    def _fill_costs(self, centers: np.ndarray, labels: np.ndarray, out: np.ndarray, assigner: Any) -> None:
        self.objective.fill_costs(self, centers, labels, out)

    def _length_filler(self, centers: np.ndarray) -> tuple[Callable[[int, int, np.ndarray], bool], float]:
        cycles = self.n * len(centers) * (self.d / 8 + 4) + self.X.size
        return self.objective.length_filler(self, centers), cycles

    def _fill_nearest(self, centers: np.ndarray, out: Nearest) -> None:
        if not self.objective.fill_nearest(self, centers, out):
            super()._fill_nearest(centers, out)
