"""Exact nearest neighbours among points, for the starts that link them.

Float32 rules points out, with a margin for its rounding, and float64 ranks the few that remain. Each point
has an *owner*, the component that it is in, and keeps a short list of the nearest points of other owners.
"""

import math
from typing import NamedTuple

import numpy as np

from kentroid.kernels.data.dense import Dense
from kentroid.kernels.data.scaling import ROUNDOFF, TINY
from kentroid.kernels.distances.exact import squared_distance
from kentroid.kernels.jit import Array1D, Array2D, Array3D, inline, kernel
from kentroid.kernels.simd.tile import HEIGHT, squares_tile
from kentroid.kernels.simd.vector import WIDTH, Vec, bits, count_bits, first_bit, lowest, where

LEAF = 64  # near points that share a bounding box: smaller boxes prune more, but there are more to test
LISTED = 6  # neighbours kept for a point: a longer list is slower to fill, but is searched again less often


class PointSet(NamedTuple):
    exact: Array2D[np.float64]  # (n, d) float64, leaf by leaf
    data: Dense  # the same
    scaled: Array2D[np.float32]  # (n, d) float32: (exact - origin) * scale
    panels: Array3D[np.float32]  # the same, as panels
    origin: Array1D[np.float64]
    scale: float
    rounding: Array1D[np.float64]  # (n,) the most that rounding to float32 changes a distance from the point
    owners: Array1D[np.int64]  # (n,) a point is no neighbour of those with its owner
    neighbours: Array2D[np.int64]  # (n, LISTED or more) the nearest first; -1 where there are no more
    squared: Array2D[np.float64]  # their squared distances
    limits: Array1D[np.float32]  # (n,) float32: a scaled squared distance beyond this cannot join the list


@inline
def clear_list(point_set: PointSet, point: int) -> None:
    point_set.limits[point] = np.inf
    for at in range(point_set.neighbours.shape[1]):
        point_set.neighbours[point, at], point_set.squared[point, at] = -1, np.inf


@inline
def offer(point_set: PointSet, point: int, first: int, distances: Vec) -> None:
    """List those that belong on the list, of the panel from `first` on, at these scaled distances."""
    lanes, listed = bits(distances <= point_set.limits[point]), point_set.neighbours.shape[1]
    if count_bits(lanes) > listed + 1:  # the nearest go first, and then the limit rules out most others
        bound = np.float32(-1)
        for _ in range(listed + 1):  # one more, for the point itself
            bound = lowest(where(distances > bound, distances, np.inf))
        nearest = lanes & bits(distances <= bound)
        _insert(point_set, point, first, nearest)
        lanes = bits(distances <= point_set.limits[point]) & ~nearest
    if lanes:
        _insert(point_set, point, first, lanes)


@inline
def _insert(point_set: PointSet, point: int, first: int, lanes: int) -> None:
    """List those of the points `first + lane` that belong on the list, for each bit of `lanes`."""
    neighbours, squared = point_set.neighbours[point], point_set.squared[point]
    while lanes and squared[-1] > 0:
        other = first + first_bit(lanes)
        lanes &= lanes - 1
        if other >= point_set.data.n or point_set.owners[other] == point_set.owners[point]:
            continue
        distance, at = squared_distance(point_set.data, other, point_set.exact, point), len(squared) - 1
        if distance < squared[at]:
            while at and distance < squared[at - 1]:
                neighbours[at], squared[at] = neighbours[at - 1], squared[at - 1]
                at -= 1
            neighbours[at], squared[at] = other, distance
    reach = math.sqrt(squared[-1]) * point_set.scale + point_set.rounding[point]
    point_set.limits[point] = (
        reach * reach * (1 + (2 * point_set.data.d + 16) * ROUNDOFF) + TINY if squared[-1] else -1
    )


@kernel
def find_gaps(
    lows: Array2D[np.float64], highs: Array2D[np.float64], leaf: int, gaps: Array1D[np.float64]
) -> None:
    """Set `gaps` to at most the squared distance from a leaf's box to each box. Boxes are (d, leaves)."""
    for f in range(len(lows)):
        for other in range(len(gaps)):
            gap = max(lows[f, other] - highs[f, leaf], lows[f, leaf] - highs[f, other], 0.0)
            gaps[other] += gap * gap * (1 - 1e-9)


@inline
def _search_leaf(
    point_set: PointSet,
    points: np.ndarray,
    count: int,
    leaves: np.ndarray,
    gaps: np.ndarray,
    sole_owners: np.ndarray,
) -> None:
    """List the neighbours of `count` points of one leaf, visiting `leaves` in the order of their `gaps`.

    At least HEIGHT other `points` follow. `sole_owners` is -1 for a leaf that has several.
    """
    for at in range(count):
        clear_list(point_set, points[at])
    for leaf in leaves:
        stop, wanted = min((leaf + 1) * LEAF // WIDTH, len(point_set.panels)), False
        for at in range(0, count, HEIGHT):
            near = foreign = False
            for point in points[at : min(at + HEIGHT, count)]:
                near |= gaps[leaf] < point_set.squared[point, -1]
                foreign |= point_set.owners[point] != sole_owners[leaf]
            wanted |= near
            for panel in range(leaf * LEAF // WIDTH, stop if near and foreign else 0):
                distances = squares_tile(
                    point_set.scaled, points, at, point_set.panels, panel, 0, point_set.data.d
                )
                for r in range(HEIGHT):
                    if at + r < count:
                        offer(point_set, points[at + r], panel * WIDTH, distances[r])
        if not wanted:
            break


@kernel
def search(
    point_set: PointSet,
    points: Array1D[np.int64],
    cuts: Array1D[np.int64],
    nearby: Array2D[np.int64],
    gaps: Array2D[np.float64],
    sole_owners: Array1D[np.int64],
    first: int,
    last: int,
) -> None:
    """List the neighbours of `points[cuts[leaf] : cuts[leaf + 1]]` for the leaves first:last."""
    for leaf in range(first, last):
        count = cuts[leaf + 1] - cuts[leaf]
        _search_leaf(point_set, points[cuts[leaf] :], count, nearby[leaf], gaps[leaf], sole_owners)
