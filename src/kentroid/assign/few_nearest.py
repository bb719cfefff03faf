"""Each row's few nearest centres, with no table of all rows and centres."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from kentroid.assign.elkan import BlockElkan
from kentroid.assign.sketching import NO_BASIS
from kentroid.assign.table import in_pieces
from kentroid.kernels.assign import few_nearest
from kentroid.kernels.assign.elkan import TOO_COARSE
from kentroid.kernels.assign.elkan_scoring import Scratch
from kentroid.kernels.data.scaling import scaling_around
from kentroid.kernels.distances.exact import NOT_FINITE
from kentroid.kernels.simd.tile import aligned_zeros
from kentroid.kernels.simd.vector import WIDTH

MOST_FILTERED = 256
"""The filter sorts by insertion, so for more nearest centres than this, pieces of the table are faster."""
_MEETING = 100  # cycles to list and sort a centre, beside its distance


class Nearest(NamedTuple):
    """Both are (rows, count), nearest first. Among equals, the lower number comes first."""

    indices: np.ndarray
    costs: np.ndarray

    @staticmethod
    def empty(n: int, count: int) -> "Nearest":
        return Nearest(np.empty((n, count), np.int32), np.empty((n, count)))

    def select(self, table_of: Callable[[int, int], np.ndarray], start: int, stop: int, k: int) -> None:
        """Fill the rows start:stop with the least entries of `table_of(first, last)`, a piece at a time."""
        count = self.indices.shape[1]
        for piece in in_pieces(start, stop, k):
            table = table_of(piece.start, piece.stop)
            last = np.partition(table, count - 1, axis=1)[:, count - 1, None]
            chosen = table <= last
            if (surplus := chosen.sum(axis=1, keepdims=True) - count).any():
                ties = table == last
                chosen &= ~ties | (ties[:, ::-1].cumsum(axis=1)[:, ::-1] > surplus)
            values = table[chosen].reshape(-1, count)
            order = values.argsort(axis=1, kind="stable")
            self.costs[piece] = np.take_along_axis(values, order, 1)
            self.indices[piece] = np.take_along_axis(chosen.nonzero()[1].reshape(-1, count), order, 1)


class FewNearest(BlockElkan):
    """Squared Euclidean distances from dense rows. See `kernels.assign.few_nearest`."""

    def fill(self, centers: np.ndarray, out: Nearest) -> bool:
        """Returns whether every row was finite."""
        data, wanted = self.data, out.indices.shape[1]
        self.scaling = scaling_around(centers)
        self._set_format(NO_BASIS)
        self._quantise(centers, centers)

        def search(part: tuple[int, int], scratch: Scratch) -> int:
            start, stop = part[0] * WIDTH, min(part[1] * WIDTH, data.n)
            minima = aligned_zeros((min(self.k, few_nearest.GROUPS_PER_WANTED * wanted), WIDTH))
            lists = out.indices[start:stop], out.costs[start:stop]
            return few_nearest.find_few(
                data.block(start, stop), self.scaling, centers, self.table, minima, *lists, scratch
            )

        cycles = self.dense_cycles + out.costs.size * (data.d / 2 + _MEETING)
        flags = max(self._map(search, self.threads.split(-(-data.n // WIDTH), cycles), cycles))
        if flags & TOO_COARSE:
            self.bytes_pay = False
            return self.fill(centers, out)
        return not flags & NOT_FINITE
