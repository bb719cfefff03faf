"""A fitted estimator's methods on Dask collections: each block goes through the method for arrays."""

import copy
from functools import partial
from itertools import repeat
from typing import Any

import dask
import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from kentroid.data.dask.parts import Parts, common_dtype, parts_of, tasks
from kentroid.data.layout import readable_dtype
from kentroid.data.local import distance_dtype
from kentroid.data.sources import weights_of_block


def check_columns(estimator: Any, X: Any, reset: bool) -> None:
    """Record or compare the number and names of the columns, without computing anything."""
    parts_of(X)
    header = X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]))
    validate_data(estimator, header, reset=reset, skip_check_array=True)


def lazily(estimator: Any, method: str, X: Any) -> Any:
    """A Dask array of what `predict`, `transform` or `outlier_score` gives."""
    portable, parts = _for_workers(estimator, X)
    if method != "transform":
        return parts.map(partial(_apply, portable, method), (), np.int32 if method == "predict" else float)
    dtype = float if portable.model_.preparation else distance_dtype(readable_dtype(common_dtype(X)))
    return parts.map(partial(_apply, portable, method), (len(portable.cluster_centers_),), dtype)


def total_score(estimator: Any, X: Any, sample_weight: Any) -> float:
    portable, parts = _for_workers(estimator, X)
    shared = repeat(dask.delayed(portable, traverse=False))
    return float(
        sum(dask.compute(*tasks("score", _score, shared, parts.blocks, parts.weights(sample_weight))))
    )


def _for_workers(estimator: Any, X: Any) -> tuple[Any, Parts]:
    """A copy that later fits and edits do not reach, and that leaves the threads to Dask."""
    check_is_fitted(estimator, "model_")
    if not estimator.model_.preparation:
        check_columns(estimator, X, reset=False)
    portable = copy.copy(estimator)
    vars(portable).pop("labels_", None)
    portable.cluster_centers_ = np.array(estimator.cluster_centers_)
    portable.n_jobs = estimator.n_jobs or 1
    return portable, parts_of(X)


def _apply(estimator: Any, method: str, block: Any) -> Any:
    return getattr(estimator, method)(block)


def _score(estimator: Any, block: Any, weights: Any) -> float:
    weights = weights_of_block(weights, block.shape[0])
    counts = block.shape[0] and (weights is None or weights.any())
    return estimator.score(block, sample_weight=weights) if counts else 0.0
