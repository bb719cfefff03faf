"""Where Lloyd's steps are small but keep their direction, `tol` ends it early. This goes on from there."""

import math
from collections.abc import Callable

import numpy as np

from kentroid.data.base import Data, Partition
from kentroid.solvers.lloyd import lloyd

_STRIDES, _ITERATIONS = 20, 2
"""At most so many for an effort of 1, each with enough iterations to settle the borders."""
_WORTH_A_STRIDE = 4e-5
"""The share of the inertia that a stride must save for another to follow."""


def extrapolate(
    rows: Data, centers: np.ndarray, partition: Partition, effort: float, report: Callable[[float], None]
) -> np.ndarray:
    """Iterate in strides, each starting as far ahead of the last as that one went, while they pay."""
    strides, run = math.ceil(_STRIDES * effort), lloyd(rows, centers, _ITERATIONS, 0, partition)
    for done in range(strides):
        if run.converged:
            break
        report(done / strides)
        ahead = lloyd(rows, run.centers + (run.centers - centers), _ITERATIONS, 0, partition)
        if not ahead.inertia < run.inertia * (1 - _WORTH_A_STRIDE):
            return (ahead if ahead.inertia < run.inertia else run).centers
        centers, run = run.centers, ahead
    return run.centers
