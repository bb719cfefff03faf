"""The storage that suits a matrix in this process."""

from typing import Any

import numpy as np

from kentroid.data.dense import DenseData
from kentroid.data.local import LocalData
from kentroid.kernels.threads import Threads
from kentroid.objectives.base import Objective


def local_data(X: Any, weights: np.ndarray | None, objective: Objective, threads: Threads) -> LocalData:
    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise ValueError(f"Expected a numeric 2D array, got {X.dtype} of shape {X.shape}.")
    if isinstance(X, np.ndarray):
        return DenseData(X, weights, objective, threads)
    from kentroid.data.sparse import SparseData  # which imports SciPy

    return SparseData(X, weights, objective, threads)
