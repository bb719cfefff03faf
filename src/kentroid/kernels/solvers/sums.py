"""Per-cluster sums in float64, updated only by the rows that change cluster.

A cluster sums its rows' offsets from an *anchor*, a recent position of its centre, so that an offset in the
data costs no precision. Subtracting rows can cancel digits, so it also sums the rows that it has lost. When
those sums are far larger than its own, the cluster is *stale*, and the caller sums it again.
"""

import numpy as np
from numpy import uint64

from kentroid.kernels.data.dense import (
    RUN,
    Dense,
    load_run,
    prefetch_row,
    read_one,
    read_run,
    row_factor,
    splat_run,
)
from kentroid.kernels.jit import Array1D, Array2D, Array3D, inline, kernel
from kentroid.kernels.simd.ranking import append_lanes
from kentroid.kernels.simd.vector import WIDTH, bits, fma, load, store, total

# A cluster's line of sums holds these, then its d offsets.
_ROWS, _WEIGHT, _SQUARES, _REMOVED_WEIGHT, _REMOVED_SQUARES = range(5)
HEAD = 8  # the five above, padded so that the offsets start on a whole run

SIZE, WEIGHT, INERTIA, SHIFT, STALE = range(5)
"""The lines of the table that `summarise` fills."""

QUEUE = 2048  # rows that `update` scans at a time: their list stays in the L1 cache
_AHEAD = 6  # rows to prefetch: early enough to hide a cache miss, late enough to stay in the cache
_MAX_LOSS = 256  # a cluster is stale once its sums have lost 8 of float64's 53 bits


@inline
def _add(
    data: Dense, row: int, signed: float, anchors: np.ndarray, sums: np.ndarray, piece: int, j: int
) -> None:
    d, factor = data.d, row_factor(data, row)
    whole, line = d & -RUN, (piece * sums.shape[1] + j) * (HEAD + d)
    squared = 0.0
    if whole:
        squares = splat_run(0.0)
        for f in range(0, whole, RUN):
            offsets = read_run(data, row, f) * factor - load_run(anchors, j * d + f)
            squares = fma(offsets, offsets, squares)
            store(sums, line + HEAD + f, fma(offsets, signed, load_run(sums, line + HEAD + f)))
        squared = total(squares)
    at, own = uint64(piece), uint64(j)
    for f in range(whole, d):
        offset = read_one(data, row, f) * factor - anchors[own, uint64(f)]
        squared += offset * offset
        sums[at, own, uint64(HEAD + f)] += signed * offset
    sums[at, own, _WEIGHT] += signed
    sums[at, own, _SQUARES] += signed * squared
    sums[at, own, _ROWS] += 1 if signed > 0 else -1
    if signed < 0:
        sums[at, own, _REMOVED_WEIGHT] -= signed
        sums[at, own, _REMOVED_SQUARES] -= signed * squared


@kernel
def update(
    data: Dense,
    weights: Array1D[np.float64],
    counted: Array1D[np.int32],
    labels: Array1D[np.int32],
    anchors: Array2D[np.float64],
    sums: Array3D[np.float64],
    piece: int,
    first: int,
    last: int,
    queue: Array1D[np.uint32],
) -> int:
    """Move rows from the clusters that they are `counted` in to those of `labels`; -1 is no cluster.

    Only the clusters first:last of `sums[piece]` are touched, so threads can share the rows; the caller
    must then update `counted`. Empty `weights` mean ones. Returns how many rows of positive weight moved.
    """
    moved, alone = 0, last - first == anchors.shape[0]
    for chunk in range(0, data.n, QUEUE):
        count = 0
        for start in range(chunk, chunk + QUEUE if chunk + QUEUE < data.n else data.n, WIDTH):
            if start + WIDTH <= data.n:
                differing = bits(load(counted, start) != load(labels, start))
            else:
                differing = (1 << data.n - start) - 1
            if differing:
                count = append_lanes(differing, start, queue, count)
        for at in range(-_AHEAD, count):
            if at + _AHEAD < count:
                prefetch_row(data, queue[uint64(at + _AHEAD)])
            if at < 0:
                continue
            row = queue[uint64(at)]
            weight, old, new = weights[row] if weights.shape[0] else 1.0, counted[row], labels[row]
            if alone:
                counted[row] = new
            if weight > 0 and old != new:
                moved += 1
                if first <= old < last:
                    _add(data, row, -weight, anchors, sums, piece, old)
                if first <= new < last:
                    _add(data, row, weight, anchors, sums, piece, new)
    return moved


@kernel
def summarise(
    sums: Array3D[np.float64],
    anchors: Array2D[np.float64],
    centers: Array2D[np.float64],
    means: Array2D[np.float64],
    table: Array2D[np.float64],
) -> tuple[int, int, float]:
    """Add up the pieces `sums[:]` into each cluster's mean and its column of `table`.

    Returns the counts of stale and of empty clusters, and the *relative shift*: the largest squared shift of
    a centre over its cluster's mean squared radius.
    """
    pieces, k, width = sums.shape
    stale = empty = 0
    relative_shift = 0.0
    for j in range(k):
        for piece in range(1, pieces):
            for c in range(width):
                sums[0, j, c] += sums[piece, j, c]
                sums[piece, j, c] = 0.0
        size, weight, squares = sums[0, j, _ROWS], sums[0, j, _WEIGHT], sums[0, j, _SQUARES]
        if size == 0:
            for c in range(width):
                sums[0, j, c] = 0.0
            for f in range(width - HEAD):
                anchors[j, f] = centers[j, f]
            weight = squares = 0.0
            empty += 1
        divisor, d = weight if weight > 0 else 1.0, width - HEAD
        centred_run = shift_run = splat_run(0.0)
        for f in range(0, d & -RUN, RUN):
            offsets, anchor = load_run(sums, j * width + HEAD + f) / divisor, load_run(anchors, j * d + f)
            store(means, j * d + f, anchor + offsets)
            steps = anchor - load_run(centers, j * d + f) + offsets
            centred_run, shift_run = fma(offsets, offsets, centred_run), fma(steps, steps, shift_run)
        centred, shift = total(centred_run), total(shift_run)
        for f in range(d & -RUN, d):
            offset = sums[0, j, HEAD + f] / divisor
            means[j, f] = anchors[j, f] + offset
            step = (anchors[j, f] - centers[j, f]) + offset
            centred += offset * offset
            shift += step * step
        scatter = squares - weight * centred
        all_squares, removed = squares + sums[0, j, _REMOVED_SQUARES], sums[0, j, _REMOVED_WEIGHT]
        is_stale = size > 0 and (all_squares > _MAX_LOSS * scatter or removed > _MAX_LOSS * weight)
        scatter = scatter if scatter > 0 else 0.0
        stale += is_stale
        table[SIZE, j], table[WEIGHT, j], table[INERTIA, j] = size, weight, scatter + weight * shift
        table[SHIFT, j], table[STALE, j] = shift, is_stale
        if shift > relative_shift * (scatter / divisor):
            relative_shift = shift / (scatter / divisor)
    return stale, empty, relative_shift
