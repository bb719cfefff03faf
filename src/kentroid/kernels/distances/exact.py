"""The float64 distance that defines a label, and the plain passes built on it."""

import numpy as np

from kentroid.kernels.data.dense import RUN, Dense, load_run, read_one, read_run, row_factor, splat_run
from kentroid.kernels.jit import Array1D, Array2D, inline, kernel, routine
from kentroid.kernels.simd.vector import pairwise_total


@inline
def squared_distance(data: Dense, row: int, centers: np.ndarray, center: int) -> float:
    """The sum of squared differences, unfused and in one order, so that ties fall alike on every CPU."""
    d, factor = data.d, row_factor(data, row)
    whole = d & -RUN
    result = 0.0
    if whole:
        sums = splat_run(0.0)
        for f in range(0, whole, RUN):
            differences = read_run(data, row, f) * factor - load_run(centers, center * d + f)
            sums += differences * differences
        result = pairwise_total(sums)
    for f in range(whole, d):
        difference = read_one(data, row, f) * factor - centers[center, f]
        result += difference * difference
    return result


@routine
def nearest_exact(
    data: Dense, row: int, centers: np.ndarray, candidates: np.ndarray, count: int
) -> tuple[int, float, bool]:
    """The nearest of the first `count` candidates, its squared distance, and whether another ties with it.

    The candidates come in rising order. The distance is infinite when the row is not finite.
    """
    nearest, least, tied = 0, np.inf, False
    for at in range(count):
        squared = squared_distance(data, row, centers, candidates[at])
        if squared < least:
            nearest, least, tied = candidates[at], squared, False
        elif squared == least:
            tied = True
    return nearest, least, tied


TIED, NOT_FINITE = 1, 2
"""Flags that an assignment returns: some row lies as near to two centres; some row has no finite distance."""


@inline
def flags_of(least: float, tied: bool) -> int:
    return TIED * tied if least < np.inf else NOT_FINITE


@kernel
def assign_exact(
    data: Dense, centers: Array2D[np.float64], arange: Array1D[np.uint32], labels: Array1D[np.int32]
) -> int:
    flags = 0
    for row in range(data.n):
        labels[row], least, tied = nearest_exact(data, row, centers, arange, centers.shape[0])
        flags |= flags_of(least, tied)
    return flags


@kernel
def measure(
    data: Dense, centers: Array2D[np.float64], labels: Array1D[np.int32], squared: Array1D[np.float64]
) -> None:
    """Each row's squared distance to the centre of its label."""
    for row in range(data.n):
        squared[row] = squared_distance(data, row, centers, labels[row])
