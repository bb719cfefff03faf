"""Rows of an array, in memory or mapped."""

from typing import Any

import numpy as np

from kentroid.assign.base import Assigner
from kentroid.assign.brute_force import BruteForce
from kentroid.assign.choice import strategy_for
from kentroid.data.layout import readable
from kentroid.data.local import LARGEST_VALUE, LocalData, refuse_values
from kentroid.data.partition import DensePartition, SmallPartition
from kentroid.data.running import RunningMeans
from kentroid.kernels.data.checks import first_beyond, inverse_norms
from kentroid.kernels.data.dense import Dense, describe
from kentroid.kernels.distances import exact
from kentroid.kernels.distances.transform import Transform
from kentroid.kernels.threads import WORTH_A_THREAD, Threads


class DenseData(LocalData):
    """An array that is C-contiguous and of a dtype that kernels read is never copied."""

    X: np.ndarray
    data: Dense

    def __init__(
        self,
        X: np.ndarray,
        weights: np.ndarray | None = None,
        metric: str = "euclidean",
        threads: Threads | None = None,
    ) -> None:
        super().__init__(readable(X), weights, metric, threads)

    def strategy(self, k: int, once: bool) -> type[Assigner]:
        return strategy_for(self.n, self.d, k, once)

    def partition(self, k: int, once: bool = False) -> DensePartition:
        is_small = not self.trim and self.strategy(k, once) is BruteForce
        return (SmallPartition if is_small else DensePartition)(self, k, once)

    def running_means(self, means: np.ndarray, weights: np.ndarray) -> RunningMeans:
        return RunningMeans(self, means, weights)

    def assigner(self, k: int, once: bool = False) -> Assigner:
        return self.strategy(k, once)(self.data, self.threads, k)

    def check_values(self, first_row: int = 0) -> None:
        def check_block(start: int, stop: int) -> int:
            return start + first_beyond(self.data.block(start, stop), LARGEST_VALUE, self.n)

        row = min(self.threads.for_blocks(check_block, self.n, self.X.size / 2))
        if row < self.n:
            refuse_values(self.X[row : row + 1], first_row + row)

    def _describe(self) -> Dense:
        return describe(self.X, self.factors)

    def _inverse_norms(self, start: int, stop: int, out: np.ndarray) -> None:
        inverse_norms(self.data, np.arange(start, stop + 1) * self.d, out)

    def _fill_squared(self, centers: np.ndarray, labels: np.ndarray, out: np.ndarray, assigner: Any) -> None:
        def measure(start: int, stop: int) -> None:
            exact.measure(self.data.block(start, stop), centers, labels[start:stop], out[start:stop])

        self.threads.for_blocks(measure, self.n, self.n * (self.d + 8))

    def _fill_distances(self, centers: np.ndarray, out: np.ndarray) -> bool:
        transform = Transform(centers)
        cycles = out.size * (self.d / 8 + 4) + self.X.size
        return all(
            self.threads.for_blocks(lambda a, b: transform(self.data.block(a, b), out[a:b]), self.n, cycles)
        )

    def selected(self, indices: np.ndarray) -> Any:
        if (cycles := len(indices) * self.X[0].nbytes / 2) < 4 * WORTH_A_THREAD:
            return self.X.take(indices, axis=0)
        out = np.empty((len(indices), self.d), self.X.dtype)
        # The default mode would copy through a buffer.
        self.threads.for_blocks(lambda a, b: self.X.take(indices[a:b], 0, out[a:b], "wrap"), len(out), cycles)
        return out
