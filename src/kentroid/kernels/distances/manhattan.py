"""The float64 Manhattan distance that defines a label."""

import numpy as np

from kentroid.kernels.data.dense import RUN, Dense, load_run, read_one, read_run, splat_run
from kentroid.kernels.jit import Array1D, Array2D, Real, inline, kernel
from kentroid.kernels.simd.vector import maximum, pairwise_total


@inline
def _distance(data: Dense, row: int, centers: np.ndarray, center: int) -> float:
    d, whole = data.d, data.d & -RUN
    sums = splat_run(0.0)
    for f in range(0, whole, RUN):
        x, c = read_run(data, row, f), load_run(centers, center * d + f)
        sums += maximum(x - c, c - x)
    result = pairwise_total(sums)
    for f in range(whole, d):
        result += abs(read_one(data, row, f) - centers[center, f])
    return result


@kernel
def measure(
    data: Dense, centers: Array2D[np.float64], labels: Array1D[np.int32], distances: Array1D[np.float64]
) -> None:
    for row in range(data.n):
        nearest, least = 0, np.inf
        for center in range(len(centers)):
            distance = _distance(data, row, centers, center)
            if distance < least:
                nearest, least = center, distance
        labels[row], distances[row] = nearest, least


@kernel
def tabulate(data: Dense, centers: Array2D[np.float64], out: Array2D[Real]) -> None:
    for row in range(data.n):
        for center in range(len(centers)):
            out[row, center] = _distance(data, row, centers, center)
