"""What the starts that link near rows share: their sample, and the search for neighbours."""

from collections.abc import Callable
from functools import partial

import numpy as np

from kentroid.data.base import Data
from kentroid.init.base import Start
from kentroid.kernels.data.dense import describe
from kentroid.kernels.data.scaling import ROUNDOFF
from kentroid.kernels.distances.pairwise import Pairwise
from kentroid.kernels.init import neighbours
from kentroid.kernels.init.neighbours import HEIGHT, LEAF, LISTED
from kentroid.kernels.simd.tile import as_panels, padded
from kentroid.kernels.threads import Threads
from kentroid.support import Need, Support

EXACT_ROWS = 20_000
"""Above this many rows, a sample of this size is linked."""
_MOST_UNPACKED = 50_000_000  # sparse values made dense: 400 MB


def linking_start(draw: Callable[[Data, int, np.random.Generator], np.ndarray]) -> Start:
    support = Support(f"the start {draw.__name__!r}", (Need.COORDINATES,))
    return Start(draw, support, seeks_far_rows=True, seedless_rows=EXACT_ROWS)


def linked_rows(
    rows: Data, k: int, rng: np.random.Generator, size: int | None = None
) -> tuple[np.ndarray, np.ndarray, Threads]:
    """The points to link, none of weight zero, their weights, and the threads to use."""
    size = max(size or EXACT_ROWS, 2 * k)
    if rows.width < rows.d and min(size, rows.n) * rows.d > _MOST_UNPACKED:
        raise ValueError(
            f"The search for neighbours would have to make {min(size, rows.n):,} x {rows.d:,} sparse values "
            f"dense, and takes at most {_MOST_UNPACKED:,}. Reduce the columns, or do without it: the starts "
            "'mst' and 'merge', trim='auto' and clusters of any shape use it."
        )
    sample = rows.sample(size, rng)
    counted = np.asarray(sample.counted())
    return sample.take(counted), sample.every_weight()[counted], sample.threads


class Neighbours:
    """Points sorted into leaves, each at first its own owner. `order` holds where they came from."""

    def __init__(self, points: np.ndarray, threads: Threads, listed: int = LISTED) -> None:
        self.threads, self.order = threads, _leaf_order(points)
        exact, n = points[self.order], len(points)
        pairwise = Pairwise(describe(exact), "euclidean", np.float32)
        scaled = pairwise.points(np.arange(n))
        self.point_set = neighbours.PointSet(
            exact=exact,
            data=describe(exact),
            scaled=scaled,
            panels=as_panels(scaled),
            origin=pairwise.scaling.origin,
            scale=pairwise.scaling.scale,
            rounding=3 * ROUNDOFF * np.sqrt(np.einsum("ij,ij->i", scaled, scaled), dtype=np.float64),
            owners=np.arange(n),
            neighbours=np.empty((n, listed), np.int64),
            squared=np.empty((n, listed)),
            limits=np.empty(n, np.float32),
        )
        self.starts = np.arange(0, n, LEAF)
        self.gaps = np.zeros((len(self.starts), len(self.starts)))
        lows, highs = (edge.reduceat(exact, self.starts).T.copy() for edge in (np.minimum, np.maximum))
        for leaf, gaps in enumerate(self.gaps):
            neighbours.find_gaps(lows, highs, leaf, gaps)
        self.nearby = np.argsort(self.gaps - np.eye(len(self.gaps)), axis=1)

    def search(self, points: np.ndarray) -> None:
        """List the neighbours of these points, which come in rising order."""
        point_set = self.point_set
        least, most = (edge.reduceat(point_set.owners, self.starts) for edge in (np.minimum, np.maximum))
        sole_owners = np.where(least == most, least, -1)
        cuts = np.searchsorted(points, [*self.starts, point_set.data.n])

        listed = np.append(points, points[-1:].repeat(HEIGHT))  # a tile reads past the last
        self.threads.for_blocks(
            partial(neighbours.search, point_set, listed, cuts, self.nearby, self.gaps, sole_owners),
            len(self.starts),
            len(points) * (point_set.exact.size / 12 + 4000),  # the filter, and filling a list in float64
        )


def _leaf_order(points: np.ndarray) -> np.ndarray:
    """Halve the points along their widest axis, as a k-d tree does, down to whole leaves."""
    order, pending = np.arange(len(points)), [(0, len(points))]
    while pending:
        start, stop = pending.pop()
        if stop - start > LEAF:
            some, half = order[start:stop], padded((stop - start) // 2, LEAF)
            few = points.take(some[:: len(some) // 32], axis=0).T.copy()
            axis = (few.max(axis=1) - few.min(axis=1)).argmax()
            order[start:stop] = some[points[:, axis][some].argpartition(half)]
            pending += [(start, start + half), (start + half, stop)]
    return order
