"""From a caller's data to rows."""

import sys
from typing import Any

import numpy as np

from kentroid.data.dense import DenseData
from kentroid.data.local import LocalData
from kentroid.kernels.threads import Threads

NO_WEIGHT = "Sample weights must contain at least one non-zero number."


def as_data(X: Any, weights: Any = None, *, metric: str = "euclidean", n_jobs: int | None = None) -> Any:
    """Wrap a numeric matrix as `Rows`. Its values are checked by whatever reads them first."""
    if is_dask(X):
        from kentroid.data.dask.data import DaskData
        from kentroid.data.dask.parts import common_dtype, parts_of

        return DaskData(parts_of(X), X.shape[1], common_dtype(X), weights, metric, n_jobs)
    if not is_sparse(X):
        X = np.asarray(X)
    if X.ndim != 2 or 0 in X.shape or X.dtype.kind not in "biuf":
        raise ValueError(
            f"Expected a numeric 2D array with rows and columns, got {X.dtype} of shape {X.shape}."
        )
    return local_data(X, checked_weights(weights, X.shape[0]), metric, Threads(n_jobs))


def local_data(X: Any, weights: np.ndarray | None, metric: str, threads: Threads) -> LocalData:
    if isinstance(X, np.ndarray):
        return DenseData(X, weights, metric, threads)
    from kentroid.data.sparse import SparseData

    return SparseData(X, weights, metric, threads)


def is_dask(X: Any) -> bool:
    return type(X).__module__.startswith("dask.")


def is_sparse(X: Any) -> bool:
    """Without importing SciPy's sparse package, which whoever made such a matrix has done."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def checked_weights(weights: Any, n: int) -> np.ndarray | None:
    weights = weights_of_block(weights, n)
    if weights is not None and not weights.any():
        raise ValueError(NO_WEIGHT)
    return weights


def weights_of_block(weights: Any, n: int) -> np.ndarray | None:
    """Those of one block among others may all be zero."""
    if weights is None:
        return None
    weights = np.array(weights, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n, weights)
    if weights.shape != (n,):
        raise ValueError(f"sample_weight.shape == {weights.shape}, expected {(n,)}: one weight for each row.")
    bad = ~((weights >= 0) & (weights < np.inf))
    if bad.any():
        row = bad.argmax()
        raise ValueError(f"sample_weight must be finite and not negative, but row {row} has {weights[row]}.")
    return weights
