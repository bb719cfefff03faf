"""Measures of a clustering's quality, with scikit-learn's names and values."""

from typing import Any

import numpy as np

from kentroid.data.local import LocalData
from kentroid.data.matrix import computed
from kentroid.data.sources import as_data
from kentroid.fitting.parameters import check_parameters, seed_from
from kentroid.metrics import resampling, scatter, silhouette
from kentroid.metrics.accuracy import matched_accuracy
from kentroid.support import Need, Support

__all__ = [
    "calinski_harabasz_score",
    "davies_bouldin_score",
    "matched_accuracy",
    "silhouette_samples",
    "silhouette_score",
    "stability",
]

_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}


def silhouette_samples(
    X: Any, labels: Any, *, metric: str = "euclidean", sample_weight: Any = None, n_jobs: int | None = None
) -> np.ndarray:
    """Each row's silhouette, from -1 to 1: how much nearer it is to its own cluster than to the next.

    `metric` is "euclidean", "manhattan", "cosine" or "precomputed". Every label is a cluster, -1 included,
    so leave trimmed rows out first. A row of weight zero, or of all zeros under cosine, gets NaN.
    """
    return silhouette.silhouette_samples(*_checked(X, labels, metric, sample_weight, n_jobs))


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: str = "euclidean",
    sample_size: int | None = None,
    random_state: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
) -> float:
    """The mean of `silhouette_samples`, or its estimate from about `sample_size` rows.

    The sample takes in every cluster, however small, and is weighted to stand for all rows.
    """
    check_parameters({"sample_size": sample_size})
    rng = np.random.default_rng(0 if sample_size is None else seed_from(random_state))
    return silhouette.mean_silhouette(*_checked(X, labels, metric, sample_weight, n_jobs), sample_size, rng)


def calinski_harabasz_score(X: Any, labels: Any, *, n_jobs: int | None = None) -> float:
    """Variance between the clusters over variance within them. Higher is better.

    As in scikit-learn, it is 1 where there is no variance within them.
    """
    rows, codes = _checked(X, labels, "euclidean", None, n_jobs)
    spread = scatter.scatter_of(rows, codes, int(codes.max()) + 1)
    return scatter.calinski_harabasz(spread, rows.n) if spread.inertias.any() else 1.0


def davies_bouldin_score(X: Any, labels: Any, *, n_jobs: int | None = None) -> float:
    """How much each cluster resembles the one that is most like it, on average. Lower is better."""
    rows, codes = _checked(X, labels, "euclidean", None, n_jobs)
    return scatter.davies_bouldin(scatter.scatter_of(rows, codes, int(codes.max()) + 1))


def stability(model: Any, X: Any, *, sample_weight: Any = None) -> np.ndarray:
    """How well each cluster of a fitted kentroid estimator survives when the rows of X are resampled.

    It is the mean share, from 0 to 1, that the cluster has in common with its best match in a fresh fit
    (the Jaccard similarity). From 0.8 a cluster is stable, and below 0.6 it is an accident of the sample.
    """
    if not hasattr(model, "_refitting"):
        raise TypeError(f"stability takes a fitted kentroid estimator, then X. Got {type(model).__name__}.")
    return resampling.model_stability(*model._refitting(X, sample_weight))


def _checked(
    X: Any, labels: Any, metric: str, weights: Any, n_jobs: int | None
) -> tuple[LocalData, np.ndarray]:
    """The rows, and their labels as 0, 1, ..."""
    metric = _ALIASES.get(metric, metric) if isinstance(metric, str) else metric
    check_parameters({"metric": metric})
    rows, labels = as_data(computed(X), weights, metric=metric, n_jobs=n_jobs), np.asarray(labels)
    rows.require(Support("A score", (Need.PAIRWISE,)))
    if labels.shape not in ((rows.n,), (rows.n, 1)):
        raise ValueError(f"X has {rows.n} rows, but labels has shape {labels.shape}: give one for each row.")
    rows.check()
    if labels.dtype.kind == "f" and np.isnan(labels).any():
        raise ValueError(f"labels contains NaN at row {np.isnan(labels).argmax()} (counting from 0).")
    try:
        names, codes = np.unique(labels.ravel(), return_inverse=True)
    except TypeError as error:
        raise ValueError(f"labels must be all numbers or all text, with none missing: {error}") from None
    if not 1 < len(names) < rows.n:
        raise ValueError(f"Number of labels is {len(names)}. Valid values are 2 to n_samples - 1 (inclusive)")
    return rows, codes.astype(np.int32)
