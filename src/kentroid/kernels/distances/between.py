"""Squared distances between two small sets of points."""

import numpy as np

from kentroid.kernels.data.dense import Dense, describe
from kentroid.kernels.distances.exact import squared_distance
from kentroid.kernels.jit import Array2D, kernel


def squared_between(points: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The table of squared distances. Both arrays are float64 and C-contiguous."""
    table = np.empty((len(points), len(others)))
    _fill(describe(points), others, table)
    return table


@kernel
def _fill(data: Dense, others: Array2D[np.float64], table: Array2D[np.float64]) -> None:
    for row in range(data.n):
        for other in range(len(others)):
            table[row, other] = squared_distance(data, row, others, other)
