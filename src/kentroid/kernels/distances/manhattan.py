"""The float64 Manhattan distance that defines a label."""

import numpy as np

from kentroid.kernels.data.dense import RUN, Dense, load_run, read_one, read_run, splat_run
from kentroid.kernels.distances.exact import flags_of
from kentroid.kernels.jit import Array1D, Array2D, Real, inline, kernel
from kentroid.kernels.simd.vector import maximum, pairwise_total

_MARGIN = 1e-9  # above the relative rounding of a sum of a million differences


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
def assign_rows(
    data: Dense,
    centers: Array2D[np.float64],
    losses: Array1D[np.float64],
    labels: Array1D[np.int32],
    gaps: Array1D[np.float64],
) -> int:
    """Bring `labels` up to date. A row's gap is at most its second distance less its first."""
    flags = 0
    for row in range(data.n):
        gaps[row] = gaps[row] * (1 - _MARGIN) - losses[labels[row]] * (1 + _MARGIN)
        if gaps[row] > 0:
            continue
        nearest, least, second = 0, np.inf, np.inf
        for center in range(len(centers)):
            distance = _distance(data, row, centers, center)
            nearest = center if distance < least else nearest
            least, second = min(least, distance), min(second, max(least, distance))
        labels[row], gaps[row] = nearest, second * (1 - _MARGIN) - least * (1 + _MARGIN)
        flags |= flags_of(least, least == second)
    return flags


@kernel
def measure(
    data: Dense, centers: Array2D[np.float64], labels: Array1D[np.int32], distances: Array1D[np.float64]
) -> None:
    for row in range(data.n):
        distances[row] = _distance(data, row, centers, labels[row])


@kernel
def tabulate(data: Dense, centers: Array2D[np.float64], out: Array2D[Real]) -> bool:
    for row in range(data.n):
        for center in range(len(centers)):
            out[row, center] = _distance(data, row, centers, center)
    return True
