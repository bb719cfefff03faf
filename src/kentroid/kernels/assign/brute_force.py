"""Brute force in float64, for inputs so small that bounds would cost more than they save."""

import numpy as np

from kentroid.kernels.data.dense import Dense, read_one, row_factor
from kentroid.kernels.distances.exact import flags_of, nearest_exact
from kentroid.kernels.jit import Array1D, Array2D, Array3D, kernel
from kentroid.kernels.simd.ranking import ALL_LANES
from kentroid.kernels.simd.vector import (
    WIDTH,
    bits,
    first_bit,
    fma,
    load,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from kentroid.kernels.solvers.sums import summarise, update

_TIE = 1 + 1e-10  # distances within this factor may swap with the order of summing, so are taken exactly


@kernel
def copy_to_panels(data: Dense, panels: Array3D[np.float64]) -> None:
    for row in range(data.n):
        for f in range(data.d):
            panels[row // WIDTH, f, row % WIDTH] = read_one(data, row, f) * row_factor(data, row)


@kernel
def assign_panels(
    data: Dense,
    panels: Array3D[np.float64],
    centers: Array2D[np.float64],
    arange: Array1D[np.uint32],
    labels: Array1D[np.int32],
) -> int:
    """Brute force over the rows as float64 panels. `labels` is padded to whole vectors."""
    k, d = centers.shape
    flags = 0
    for start in range(0, data.n, WIDTH):
        best = second = splat(np.inf)
        nearest = splat(np.int32(0))
        for j in range(k):
            squared = splat(0.0)
            for f in range(d):
                differences = load(panels, start * d + f * WIDTH) - centers[j, f]
                squared = fma(differences, differences, squared)
            nearest = where(squared < best, j, nearest)
            best, second = minimum(best, squared), minimum(maximum(best, squared), second)
        store(labels, start, nearest)
        unsure = bits(best * _TIE + 1e-300 < second) ^ ALL_LANES
        while unsure and start + first_bit(unsure) < data.n:
            row = start + first_bit(unsure)
            unsure &= unsure - 1
            labels[row], least, tied = nearest_exact(data, row, centers, arange, k)
            flags |= flags_of(least, tied)
    return flags


@kernel
def assign_and_count(
    data: Dense,
    panels: Array3D[np.float64],
    arange: Array1D[np.uint32],
    weights: Array1D[np.float64],
    counted: Array1D[np.int32],
    labels: Array1D[np.int32],
    anchors: Array2D[np.float64],
    sums: Array3D[np.float64],
    queue: Array1D[np.uint32],
    centers: Array2D[np.float64],
    means: Array2D[np.float64],
    table: Array2D[np.float64],
) -> tuple[int, int, int, int, float]:
    """`assign_panels`, `update` and `summarise` in one call, with all that they return."""
    flags = assign_panels(data, panels, centers, arange, labels)
    moved = update(
        data, weights, counted, labels, anchors, sums, np.int64(0), np.int64(0), centers.shape[0], queue
    )
    stale, empty, relative_shift = summarise(sums, anchors, centers, means, table)
    return flags, moved, stale, empty, relative_shift
