"""Rows of a SciPy sparse matrix, which is never made dense."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from kentroid.data.layout import readable
from kentroid.data.local import LARGEST_VALUE, LocalData, refuse_values
from kentroid.data.sparse_partition import SparseAssigner, SparsePartition, pack
from kentroid.data.sparse_running import SparseRunningMeans
from kentroid.kernels.data.checks import first_beyond, inverse_norms
from kentroid.kernels.data.dense import describe
from kentroid.kernels.sparse import csr
from kentroid.kernels.threads import Threads


class SparseData(LocalData):
    """The values of a CSR matrix are not copied if kernels read their dtype and no entry is repeated."""

    data: csr.Sparse

    def __init__(
        self,
        X: Any,
        weights: np.ndarray | None = None,
        metric: str = "euclidean",
        threads: Threads | None = None,
    ) -> None:
        X = csr_array(X)
        self._view(X)
        repeats = csr.count_repeats(self._describe_with(None), np.zeros(X.shape[1], np.int64))
        if repeats < 0:
            raise ValueError(f"The sparse matrix X names a column outside its shape {X.shape}.")
        if repeats:
            X = X.astype(X.dtype if X.dtype.kind == "f" else np.float64)
            X.sum_duplicates()
            self._view(X)
        super().__init__(X, weights, metric, threads)

    def _view(self, X: Any) -> None:
        """One set of types for all matrices, so that kernels compile once."""
        self._starts = X.indptr.astype(np.int64)
        self._columns = np.ascontiguousarray(X.indices, np.int32).view(np.uint32)
        self._columns.flags.writeable = False
        self._values = readable(X.data[None])

    def _describe_with(self, factors: np.ndarray | None) -> csr.Sparse:
        return csr.Sparse(self._starts, self._columns, describe(self._values, factors))

    def _describe(self) -> csr.Sparse:
        return self._describe_with(self.factors)

    def partition(self, k: int, once: bool = False) -> SparsePartition:
        return SparsePartition(self, k, once)

    def running_means(self, means: np.ndarray, weights: np.ndarray) -> SparseRunningMeans:
        return SparseRunningMeans(self, means, weights)

    def assigner(self, k: int, once: bool = False) -> SparseAssigner:
        return SparseAssigner(self, k)

    def measure(self, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assigner = self.assigner(len(centers))  # laying out the centres can cost more than the rows do
        labels = self._labels_from(assigner, centers)
        return labels, self.squared_distances(centers, labels, assigner)

    def check_values(self, first_row: int = 0) -> None:
        size = self.X.nnz
        at = first_beyond(describe(self._values.T[:size]), LARGEST_VALUE, size)
        if at < size:
            row = int(np.searchsorted(self._starts, at, side="right")) - 1
            refuse_values(self._stored(np.array([row])), first_row + row)

    def _inverse_norms(self, start: int, stop: int, out: np.ndarray) -> None:
        inverse_norms(self.data.values, self._starts[start : stop + 1], out)

    def _fill_squared(self, centers: np.ndarray, labels: np.ndarray, out: np.ndarray, assigner: Any) -> None:
        table = assigner.table if assigner else pack(centers, self.threads)
        self.threads.for_blocks(
            lambda a, b: csr.measure(self.data, table, labels, out, a, b), self.n, 12 * self.n * self.width
        )

    def _fill_distances(self, centers: np.ndarray, out: np.ndarray) -> bool:
        table = pack(centers, self.threads)

        def fill(start: int, stop: int) -> bool:
            return csr.fill_distances(self.data, table, np.empty(table.lines.shape[1]), out, start, stop)

        return all(self.threads.for_blocks(fill, self.n, self.cycles(len(centers))))

    def without_unused_columns(self) -> "SparseData":
        """The same distances between rows, with centres that are cheaper to hold."""
        used = np.zeros(self.d, bool)
        used[self._columns] = used[0] = True
        if 2 * np.count_nonzero(used) > self.d:
            return self
        places = used.cumsum(dtype=np.int32) - 1
        X = csr_array((self.X.data, places[self._columns], self.X.indptr), shape=(self.n, places[-1] + 1))
        return SparseData(X, self.weights, self.metric, self.threads)

    def cycles(self, k: int) -> float:
        """About what it costs for every row to meet k centres."""
        return self.n * (self.width * (4 + k / 2) + 4 * k)

    def selected(self, indices: np.ndarray) -> Any:
        return self.X[indices]

    def _stored(self, indices: np.ndarray) -> np.ndarray:
        return self.X[indices].astype(np.float64).toarray()
