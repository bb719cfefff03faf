"""The steps of single and median linkage, on lists of neighbours."""

import math
from typing import NamedTuple

import numpy as np

from kentroid.kernels.data.scaling import ROUNDOFF
from kentroid.kernels.distances.pairwise import EDGE
from kentroid.kernels.init.neighbours import LEAF, LISTED, PointSet, clear_list, offer
from kentroid.kernels.jit import Array1D, Array2D, inline, kernel, routine
from kentroid.kernels.simd.tile import make_tile, squared_difference
from kentroid.kernels.simd.vector import WIDTH, bits, first_bit, load, lowest, minimum, splat

_tile = make_tile(squared_difference, 1)
_FIRST = np.zeros(1, np.int64)


class Forest(NamedTuple):
    """Part of a minimum spanning tree. The points' owners are the roots of its components."""

    edges: Array2D[np.int64]  # (n - 1, 2)
    lengths: Array1D[np.float64]  # (n - 1,) squared
    exits: Array2D[np.int64]  # (n, 2) by root: the shortest listed edge out of the component,
    shortest: Array1D[np.float64]  # (n,) its squared length,
    unlisted: Array1D[np.float64]  # (n,) and the least that an edge on no list could measure
    spent: Array1D[np.bool_]  # (n,) bool by point: whether its whole list lies in its own component


@inline
def _root(parents: np.ndarray, point: int) -> int:
    while parents[point] != point:
        parents[point] = parents[parents[point]]
        point = parents[point]
    return point


@routine
def _join(parents: np.ndarray, a: int, b: int) -> bool:
    a, b = _root(parents, a), _root(parents, b)
    parents[max(a, b)] = min(a, b)
    return a != b


@routine
def _flatten(parents: np.ndarray) -> None:
    for point in range(len(parents)):  # a parent comes before its children
        parents[point] = parents[parents[point]]


@kernel
def join_all(parents: Array1D[np.int64], edges: Array2D[np.int64]) -> None:
    """Turn 0, 1, 2, ... into the lowest point of each one's component."""
    for edge in edges:
        _join(parents, edge[0], edge[1])
    _flatten(parents)


@kernel
def grow(point_set: PointSet, forest: Forest, count: int) -> int:
    """Borůvka's steps: add each component's shortest outgoing edge, while the lists prove which it is.

    Returns the new `count` of edges.
    """
    owners, before = point_set.owners, -1
    edges, lengths, exits, shortest, unlisted, spent = forest
    while before < count:
        before = count
        for root in range(len(owners)):
            shortest[root] = unlisted[root] = np.inf
        for point in range(len(owners)):
            root, at, listed = owners[point], 0, point_set.neighbours[point]
            while not spent[point] and listed[at] >= 0 and owners[listed[at]] == root:
                at += 1
                spent[point] = at == LISTED
            if spent[point]:
                unlisted[root] = min(unlisted[root], point_set.squared[point, -1])
            elif point_set.squared[point, at] < shortest[root]:
                exits[root, 0], exits[root, 1], shortest[root] = (
                    point,
                    listed[at],
                    point_set.squared[point, at],
                )
        for root in range(len(owners)):
            a, b = exits[root, 0], exits[root, 1]
            if shortest[root] < np.inf and shortest[root] <= unlisted[root] and _join(owners, a, b):
                edges[count, 0], edges[count, 1], lengths[count] = a, b, shortest[root]
                count += 1
        _flatten(owners)
    return count


class Merging(NamedTuple):
    """Time is the count of merges. Of any two points, the one searched later has considered the other."""

    changed: Array1D[np.int64]  # (n,) when a point last moved or went
    searched: Array1D[np.int64]  # (n,) when its list was made
    bounds: Array1D[np.float64]  # (padded n,) at most the squared distance to any point that it considered


@routine
def _search_all(point_set: PointSet, merging: Merging, point: int, now: int) -> None:
    clear_list(point_set, point)
    panels, home = len(point_set.panels), point // LEAF * LEAF // WIDTH
    for step in range(home, home + panels):  # its own leaf first, which soon makes the limit tight
        panel = step - panels if step >= panels else step
        distances = _tile(point_set.scaled[point:], _FIRST, 0, point_set.panels, panel, 0, point_set.data.d)
        offer(point_set, point, panel * WIDTH, distances[0])
    merging.searched[point], merging.bounds[point] = now, point_set.squared[point, 0]


@routine
def _first_least(values: np.ndarray) -> int:
    least = splat(np.inf)
    for at in range(0, len(values), WIDTH):
        least = minimum(load(values, at), least)
    value, at = lowest(least), 0
    while not bits(load(values, at) == value):
        at += WIDTH
    return at + first_bit(bits(load(values, at) == value))


@routine
def _move_to_midpoint(point_set: PointSet, kept: int, gone: int) -> None:
    norm = 0.0
    for f in range(point_set.data.d):
        point_set.exact[kept, f] = (point_set.exact[kept, f] + point_set.exact[gone, f]) / 2
        value = min(max((point_set.exact[kept, f] - point_set.origin[f]) * point_set.scale, -EDGE), EDGE)
        point_set.scaled[kept, f] = point_set.panels[kept // WIDTH, f, kept % WIDTH] = value
        norm += value * value
    point_set.rounding[kept] = 3 * ROUNDOFF * math.sqrt(norm)
    point_set.panels[gone // WIDTH, 0, gone % WIDTH] = np.nan  # NaN fails every comparison with a limit
    point_set.owners[gone] = -1


@kernel
def merge_closest(point_set: PointSet, merging: Merging, now: int, until: int, searches: int) -> int:
    """Replace closest pairs by their midpoints `until` a time, or for so many searches. Returns the time."""
    changed, searched, bounds = merging
    while now < until and searches:
        point, at = _first_least(bounds), 0
        listed = point_set.neighbours[point]
        while at < LISTED and (listed[at] < 0 or changed[listed[at]] > searched[point]):
            at += 1
        if point_set.squared[point, min(at, LISTED - 1)] > bounds[point]:
            bounds[point] = point_set.squared[point, min(at, LISTED - 1)]
            continue
        if at < LISTED:
            now += 1
            _move_to_midpoint(point_set, point, listed[at])
            changed[point] = changed[listed[at]] = now
            bounds[listed[at]] = np.inf
        _search_all(point_set, merging, point, now)
        searches -= 1
    return now
