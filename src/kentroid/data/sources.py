"""From a caller's X to `Data`, and functions applied to X block by block."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from kentroid.data.checks import NO_WEIGHT, checked_weights, in_unit, weight_unit
from kentroid.data.in_memory import local_data
from kentroid.data.matrix import as_matrix, is_dask
from kentroid.kernels.threads import Threads
from kentroid.objectives import OBJECTIVES


def as_data(X: Any, weights: Any = None, *, metric: str = "euclidean", n_jobs: int | None = None) -> Any:
    """Wrap a matrix of numbers as `Data`. Its values are checked by whatever reads them first."""
    if is_dask(X):
        from kentroid.data.dask.data import DaskData
        from kentroid.data.dask.parts import numeric_parts

        return DaskData(numeric_parts(X), X.shape[1], weights, OBJECTIVES[metric], n_jobs)
    X, unit = as_matrix(X), 1.0
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"Expected a 2D array with rows and columns, got one of shape {X.shape}.")
    if (weights := checked_weights(weights, X.shape[0])) is not None:
        if not weights.any():
            raise ValueError(NO_WEIGHT)
        weights = in_unit(weights, unit := weight_unit(weights.max()))
    rows = local_data(X, weights, OBJECTIVES[metric], Threads(n_jobs))
    rows.weight_unit = unit
    return rows


def header_of(X: Any) -> Any:
    """What shows X's columns without computing anything: X itself, or an empty stand-in."""
    if not is_dask(X):
        return X
    from kentroid.data.dask.parts import parts_of

    parts_of(X)
    return X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]))


def map_blocks(
    function: Callable[..., np.ndarray],
    X: Any,
    n_jobs: int | None,
    result: Callable[[np.dtype], tuple[tuple[int, ...], Any]],
) -> Any:
    """`function(X, n_jobs)`, lazily and block by block where X is lazy.

    Given X's dtype, `result` tells the shape and dtype of one row's result.
    """
    if not is_dask(X):
        return function(X, n_jobs)
    from kentroid.data.dask.parts import common_dtype, parts_of

    return parts_of(X).map(partial(function, n_jobs=n_jobs or 1), *result(common_dtype(X)))


def sum_blocks(function: Callable[..., float], X: Any, weights: Any, n_jobs: int | None) -> float:
    """The sum of `function(block, weights, n_jobs)` over the blocks of X that have any weight."""
    if not is_dask(X):
        return function(X, weights, n_jobs)
    from kentroid.data.dask.parts import parts_of

    return parts_of(X).sum(partial(function, n_jobs=n_jobs or 1), weights)


def without_lazy(values: dict[str, Any]) -> dict[str, Any]:
    """Lazy arrays would take the rows that they come from into a pickle."""
    return {name: value for name, value in values.items() if not is_dask(value)}
