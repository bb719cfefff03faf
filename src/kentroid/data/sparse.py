"""Rows of a SciPy sparse matrix, which is never made dense. Only squared Euclidean kernels read them."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from kentroid.assign.sparse import SparseAssigner, packed, sparse_cycles
from kentroid.data.base import Columns
from kentroid.data.local import LocalData
from kentroid.data.matrix import readable
from kentroid.data.running import SparseRunningMeans
from kentroid.kernels.data.checks import first_beyond, inverse_norms
from kentroid.kernels.data.dense import describe
from kentroid.kernels.sparse import csr
from kentroid.objectives.recount import SparseMeans
from kentroid.support import Need, Support


class SparseData(LocalData):
    """The values of a CSR matrix are not copied if kernels read their dtype and no entry is repeated."""

    view: csr.Sparse
    storage = Support("a sparse matrix", lacks=(Need.DENSE,))

    def assigner(self, k: int, once: bool = False) -> SparseAssigner:
        return SparseAssigner(self, k)

    def accumulator(self, k: int) -> SparseMeans:
        return SparseMeans(self, k)

    def running_means(self, means: np.ndarray, weights: np.ndarray) -> SparseRunningMeans:
        return SparseRunningMeans(self, means, weights)

    def pairwise(self, among: np.ndarray | None = None) -> Iterator["SparsePairwise"]:
        yield SparsePairwise(self)

    def matrix(self) -> Any:
        X = self.narrowed()[0].X.astype(np.float64)
        return X if self.factors is None else X.multiply(self.factors[:, None]).tocsr()

    def narrowed(self, centers: np.ndarray | None = None) -> tuple[Self, Columns]:
        used: Any = np.zeros(self.d, bool) if centers is None else centers.any(axis=0)
        used[self._columns] = used[0] = True
        if 2 * np.count_nonzero(used) > self.d:
            return super().narrowed()
        places = used.cumsum(dtype=np.int32) - 1
        X = csr_array((self.X.data, places[self._columns], self.X.indptr), shape=(self.n, places[-1] + 1))
        return self.replaced(X, self.weights), Columns(np.flatnonzero(used), self.d)

    def selected(self, indices: np.ndarray) -> Any:
        return self.X[indices]

    def first_beyond(self, limit: float) -> int:
        at = first_beyond(describe(self._values.T[: self.X.nnz]), limit, self.X.nnz)
        return int(np.searchsorted(self._starts, at, side="right")) - 1

    def _stored(self, X: Any) -> Any:
        X = csr_array(X)
        # One set of types for all matrices, so that kernels compile once.
        self._starts, self._values = X.indptr.astype(np.int64), readable(X.data[None])
        self._columns = np.ascontiguousarray(X.indices, np.int32).view(np.uint32)
        self._columns.flags.writeable = False
        repeats = csr.count_repeats(self._describe(), np.zeros(X.shape[1], np.int64))
        if repeats < 0:
            raise ValueError(f"The sparse matrix X names a column outside its shape {X.shape}.")
        if not repeats:
            return X
        X = X.astype(X.dtype if X.dtype.kind == "f" else np.float64)
        X.sum_duplicates()
        return self._stored(X)

    def _unscaled(self, indices: np.ndarray) -> np.ndarray:
        return self.X[indices].astype(np.float64).toarray()

    def _describe(self) -> csr.Sparse:
        return csr.Sparse(self._starts, self._columns, describe(self._values, self.factors))

    def _inverse_norms(self, start: int, stop: int, out: np.ndarray) -> None:
        inverse_norms(self.view.values, self._starts[start : stop + 1], out)

    def _fill_costs(self, centers: np.ndarray, labels: np.ndarray, out: np.ndarray, assigner: Any) -> None:
        table = assigner.table if assigner else packed(centers, self.threads)
        self.threads.for_blocks(
            lambda a, b: csr.measure(self.view, table, labels, out, a, b), self.n, 12 * self.n * self.width
        )

    def _length_filler(self, centers: np.ndarray) -> tuple[Callable[[int, int, np.ndarray], bool], float]:
        table = packed(centers, self.threads)

        def fill(start: int, stop: int, out: np.ndarray) -> bool:
            return csr.fill_distances(self.view, table, np.empty(table.lines.shape[1]), out, start, stop)

        return fill, sparse_cycles(self, len(centers))


class SparsePairwise:
    """The part of `Pairwise` that silhouettes use. From products, since differences would fill zeros in."""

    def __init__(self, rows: SparseData) -> None:
        self.X, self.distance, self.width = rows.matrix(), rows.objective.distance, rows.width
        self.norms = self.X.multiply(self.X).sum(axis=1)

    def points(self, indices: np.ndarray) -> tuple[np.ndarray, Any]:
        return indices, self.X[indices].T.tocsr()

    def panels(self, indices: np.ndarray) -> np.ndarray:
        return indices

    def sums(self, points: Any, weights: np.ndarray, bounds: np.ndarray, panels: np.ndarray) -> np.ndarray:
        indices, transposed = points
        squared = self.norms[panels, None] + self.norms[indices] - 2 * (self.X[panels] @ transposed).toarray()
        squared[(squared < 0) | (panels[:, None] == indices)] = 0
        return np.add.reduceat(self.distance(squared) * weights, bounds[:-1], axis=1).T

    def cycles(self, pairs: float) -> float:
        return pairs * (100 + self.width)

    def is_accurate(self, points: Any, distances: np.ndarray, tolerance: float) -> np.ndarray:
        return np.ones(len(distances), bool)
