"""How each cluster would best be cut in two: a few rounds of 2-means within every cluster at once."""

from typing import NamedTuple

import numpy as np

from kentroid.kernels.data.dense import RUN, load_run, splat_run
from kentroid.kernels.jit import Array1D, Array2D, Array3D, Array4D, kernel
from kentroid.kernels.simd.vector import fma, store, total


class Cuts(NamedTuple):
    """Two planes through each of k clusters. The width of a row is a multiple of `RUN`."""

    centers: Array2D[np.float64]  # (k, width)
    normals: Array3D[np.float64]  # (2, k, width)
    levels: Array2D[np.float64]  # (2, k): a row lies beyond a plane when (row - centre) . normal exceeds this
    masses: Array3D[np.float64]  # (2, k, 2): the weight on the near and on the far side
    sums: Array4D[np.float64]  # (2, k, 2, width): their weighted offsets from the centre


@kernel
def sum_sides(
    points: Array2D[np.float64], weights: Array1D[np.float64], labels: Array1D[np.int32], cuts: Cuts
) -> None:
    """Add each row, unless its label is negative, to one side of both planes through its cluster."""
    centers, normals, levels, masses, sums = cuts
    k, width = centers.shape
    for row in range(len(points)):
        if labels[row] < 0:
            continue
        j, weight = np.uint32(labels[row]), weights[row]
        for plane in range(2):
            products = splat_run(0.0)
            for f in range(0, width, RUN):
                offsets = load_run(points, row * width + f) - load_run(centers, j * width + f)
                products = fma(offsets, load_run(normals, (plane * k + j) * width + f), products)
            side = np.uint32(total(products) > levels[plane, j])
            masses[plane, j, side] += weight
            line = ((plane * k + j) * 2 + side) * width
            for f in range(0, width, RUN):
                offsets = load_run(points, row * width + f) - load_run(centers, j * width + f)
                store(sums, line + f, fma(offsets, weight, load_run(sums, line + f)))


@kernel
def find_farthest(
    squared: Array1D[np.float64],
    labels: Array1D[np.int32],
    farthest: Array1D[np.int64],
    reach: Array1D[np.float64],
) -> None:
    """Each cluster's farthest row and its squared distance. `reach` starts below zero."""
    for row in range(len(labels)):
        j = labels[row]
        if j >= 0 and squared[row] > reach[j]:
            farthest[j], reach[j] = row, squared[row]
