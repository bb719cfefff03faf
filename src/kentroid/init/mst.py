"""Single linkage as a start, by Boruvka's algorithm (1926)."""

import numpy as np

from kentroid.data.base import Data
from kentroid.init.linking import Neighbours, linked_rows, linking_start
from kentroid.kernels.init import linkage
from kentroid.kernels.threads import Threads


def mst(rows: Data, k: int, rng: np.random.Generator) -> np.ndarray:
    """The means of the k components that the n - k shortest edges of the minimum spanning tree leave."""
    points, weights, threads = linked_rows(rows, k, rng)
    if len(points) <= k:
        return np.resize(points, (k, rows.d))
    edges, lengths = spanning_tree(points, threads)
    roots = np.arange(len(points))
    linkage.join_all(roots, edges[np.argsort(lengths, kind="stable")[: len(points) - k]])
    order = np.argsort(roots, kind="stable")
    components = np.split(order, np.flatnonzero(np.diff(roots[order])) + 1)
    shares = weights / np.bincount(roots, weights)[roots]
    return np.array([np.einsum("i,ij->j", shares[members], points[members]) for members in components])


START = linking_start(mst)


def spanning_tree(points: np.ndarray, threads: Threads) -> tuple[np.ndarray, np.ndarray]:
    """The edges of a Euclidean minimum spanning tree, as pairs of indices, and their squared lengths."""
    n, near = len(points), Neighbours(points, threads)
    forest = linkage.Forest(
        edges=np.empty((n - 1, 2), np.int64),
        lengths=np.empty(n - 1),
        exits=np.zeros((n, 2), np.int64),
        shortest=np.empty(n),
        unlisted=np.empty(n),
        spent=np.empty(n, bool),
    )
    count, doubtful, owners = 0, np.arange(n), near.point_set.owners
    while count < n - 1:
        near.search(doubtful)
        forest.spent[doubtful] = False
        count = linkage.grow(near.point_set, forest, count)
        # Points that might hide a shorter way out. The largest component can wait for the others to reach it.
        hiding = forest.spent & (near.point_set.squared[:, -1] < forest.shortest[owners])
        doubtful = np.flatnonzero(hiding & (owners != np.bincount(owners).argmax()))
    return near.order[forest.edges], forest.lengths
