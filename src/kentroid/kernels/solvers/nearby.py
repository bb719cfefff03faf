"""Moving rows among the centres near their own, in float32.

A cluster's rows and neighbours are scaled around its centre. So the precision follows the size of the
cluster, however far it lies from the others.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32

from kentroid.kernels.data.dense import Dense
from kentroid.kernels.data.scaling import INFINITY, ZERO, Scaling, scale_panel, scale_row
from kentroid.kernels.jit import Array1D, Array2D, Array3D, inline, kernel
from kentroid.kernels.simd.tile import TALL, aligned_zeros, tall_product_tile
from kentroid.kernels.simd.vector import (
    WIDTH,
    Vec,
    bits,
    first_bit,
    fma,
    load,
    lowest,
    prefetch,
    splat,
    store,
    where,
)

_ARANGE = np.arange(TALL, dtype=np.uint32)
_STRETCH = 32  # features between prefetches


class Clusters(NamedTuple):
    centers: Array2D[np.float64]
    masses: Array1D[np.float64]  # (k,) summed weights
    neighbours: Array2D[np.uint32]  # (k, a multiple of WIDTH); a cluster may be its own
    members: Array1D[np.uint32]  # the rows, sorted by label
    labels: Array1D[np.int32]  # (n,)
    weights: Array1D[np.float64]  # (n,)
    scale: float


class Scratch(NamedTuple):
    panels: Array3D[np.float32]  # the neighbours' centres
    norms: Array1D[np.float32]  # and their squared norms
    masses: Array1D[np.float32]  # over that of the cluster
    rows: Array2D[np.float32]  # (TALL, d)
    row_norms: Array1D[np.float32]
    least: Array1D[np.float32]  # (TALL,) the lowest cost so far
    origin32: Array1D[np.float32]


def make_scratch(neighbours: int, d: int) -> Scratch:
    panels, rows = aligned_zeros((neighbours // WIDTH, d, WIDTH)), aligned_zeros((TALL, d))
    (norms, masses), (row_norms, least) = np.empty((2, neighbours), float32), np.empty((2, TALL), float32)
    return Scratch(panels, norms, masses, rows, row_norms, least, np.empty(0, float32))


@kernel
def sort_by_label(labels: Array1D[np.int32], firsts: Array1D[np.int64], members: Array1D[np.uint32]) -> None:
    """A counting sort that leaves out the label -1. It uses up `firsts`, where each label's rows begin."""
    for row in range(len(labels)):
        if labels[row] >= 0:
            members[firsts[labels[row]]] = row
            firsts[labels[row]] += 1


@inline
def prefetch_features(data: Dense, row: int, first: int, last: int) -> None:
    for offset in range(first << data.dtype, last << data.dtype, 64):
        prefetch(data.address + (row * data.d << data.dtype) + offset)


@inline
def _load_neighbours(
    centers: Dense, clusters: Clusters, own: int, scaling: Scaling, scratch: Scratch
) -> None:
    neighbours = clusters.neighbours[own]
    for panel in range(len(scratch.panels)):
        scale_panel(centers, neighbours, panel * WIDTH, scaling, scratch.panels, panel)
        norms = splat(ZERO)
        for f in range(panel * centers.d, (panel + 1) * centers.d):
            column = load(scratch.panels, f * WIDTH)
            norms = fma(column, column, norms)
        store(scratch.norms, panel * WIDTH, norms)
    for at in range(len(neighbours)):
        scratch.masses[at] = min(max(clusters.masses[neighbours[at]] / clusters.masses[own], 1e-30), 1e30)
        if neighbours[at] == own or clusters.masses[neighbours[at]] == 0:
            scratch.norms[at] = INFINITY


@inline
def _products(data: Dense, coming: np.ndarray, scratch: Scratch, panel: int) -> tuple[Vec, ...]:
    """Of the scaled rows with a panel. The `coming` rows are fetched bit by bit, so that nothing waits."""
    a = b = c = d = e = f = splat(ZERO)
    for first in range(0, data.d, _STRETCH):
        last = min(first + _STRETCH, data.d)
        for r in range(min(TALL, len(coming))):
            prefetch_features(data, coming[r], first, last)
        p = tall_product_tile(scratch.rows, _ARANGE, 0, scratch.panels, panel, first, last)
        a, b, c, d, e, f = a + p[0], b + p[1], c + p[2], d + p[3], e + p[4], f + p[5]
    return a, b, c, d, e, f


@kernel
def move_rows(
    data: Dense,
    centers: Dense,
    clusters: Clusters,
    start: int,
    stop: int,
    moved_to: Array1D[np.int32],
    scratch: Scratch,
) -> None:
    """Write the best cluster for each of `members[start:stop]` to `moved_to`.

    A row of weight w at the squared distance D from a mean of mass m adds w D m / (m + w) by joining it, and
    saves w D m / (m - w) by leaving it (Hartigan 1975). Lloyd's rule, which omits these factors,
    stalls where clusters have fewer rows than columns: a row has drawn its own centre towards it.
    """
    members, least = clusters.members, scratch.least
    while start < stop:
        own, end = clusters.labels[members[start]], start
        while end < stop and clusters.labels[members[end]] == own:
            end += 1
        scaling, per_mass = (
            Scaling(clusters.centers[own], clusters.scale, scratch.origin32),
            1 / clusters.masses[own],
        )
        _load_neighbours(centers, clusters, own, scaling, scratch)
        for first in range(start, end, TALL):
            count = min(TALL, end - first)
            for r in range(count):
                scratch.row_norms[r] = norm = scale_row(data, members[first + r], scaling, scratch.rows, r)
                rest = 1 - clusters.weights[members[first + r]] * per_mass
                least[r] = norm / rest if rest > 1e-6 else 0.0  # the last row of a cluster stays
            for panel in range(len(scratch.panels)):
                products = _products(data, members[first + count : stop], scratch, panel)
                norms, masses = load(scratch.norms, panel * WIDTH), load(scratch.masses, panel * WIDTH)
                for r in range(TALL):
                    if r < count and least[r] > 0:
                        row = members[first + r]
                        costs = fma(products[r], float32(-2), norms + scratch.row_norms[r])
                        costs *= masses / (masses + clusters.weights[row] * per_mass)
                        if bits(costs < least[r]):
                            least[r] = lowest(where(costs < least[r], costs, INFINITY))
                            moved_to[row] = clusters.neighbours[
                                own, panel * WIDTH + first_bit(bits(costs == least[r]))
                            ]
        start = end
