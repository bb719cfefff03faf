"""The mini-batch k-means estimator."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from kentroid.data.sources import as_data
from kentroid.estimators.base import Clusterer, seed_from, start_from
from kentroid.fitting.minibatch import Batching, fit_batches, fit_one_batch
from kentroid.fitting.options import Options, Progress, require
from kentroid.fitting.result import Fit


class MiniBatchKMeans(Clusterer):
    """K-means on random batches of rows, or on a stream of them, as a drop-in for scikit-learn's.

    The centres are approximate. Labels are exact, as for `KMeans`.

    Parameters
    ----------
    n_clusters : int
    init : str, array of shape (n_clusters, n_features) or callable
        As for `KMeans`. Unless it gives the centres, a short fit on `init_size` rows follows.
    max_iter : int
        The most passes over the rows.
    batch_size : int
    verbose : int
        Show a progress bar on standard error.
    compute_labels : bool
        Whether to label the rows. `fit` then ends with a step or two of Lloyd's algorithm on all of
        them; otherwise it estimates its statistics from a sample.
    random_state : int, RandomState, Generator or None
    tol : float
        If above 0, stop when a batch shifts no centre by more than `tol` times its own cluster's mean
        squared radius.
    max_no_improvement : int or None
        Stop when the smoothed inertia has not fallen for so many batches.
    init_size : int or None
        Rows to start from. None, or fewer than `n_clusters`, means 3 batches and at least 16 rows a cluster.
    n_init : int or "auto"
        Starts, of which the best goes on. "auto" is 3 for "random" or a callable, otherwise 1.
    reassignment_ratio : float
        A centre that has won less than this share of the heaviest one's weight is moved to where it is of
        more use, unless its rows lie far from all other centres.
    metric : "euclidean" or "cosine"
    n_jobs : int or None
        Threads. None means every CPU that the process may use. The result does not depend on it.

    Attributes
    ----------
    n_steps_ : int
        Batches taken in.

    The others are those of `KMeans`. After `partial_fit`, `labels_` and `inertia_` describe the last batch,
    while `cluster_sizes_` and `cluster_inertia_` add up all batches, each as it arrived.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        max_iter: int = 100,
        batch_size: int = 1024,
        verbose: int = 0,
        compute_labels: bool = True,
        random_state: Any = None,
        tol: float = 0.0,
        max_no_improvement: int | None = 10,
        init_size: int | None = None,
        n_init: int | str = "auto",
        reassignment_ratio: float = 0.01,
        metric: str = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.verbose = verbose
        self.compute_labels = compute_labels
        self.random_state = random_state
        self.tol = tol
        self.max_no_improvement = max_no_improvement
        self.init_size = init_size
        self.n_init = n_init
        self.reassignment_ratio = reassignment_ratio
        self.metric = metric
        self.n_jobs = n_jobs

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Move the centres by one batch. It goes on from `fit` or `load`, and never renumbers them."""
        model = self._model() if hasattr(self, "model_") else None
        if model is None:
            X = self._validated(X, reset=True)
            rows = as_data(X, sample_weight, metric=self.metric, n_jobs=self.n_jobs)
        elif len(model.centers) != model.k:
            raise ValueError(f"cluster_centers_ must keep its {model.k} centres for partial_fit to go on.")
        else:
            rows = self._weighted_rows(X, sample_weight)
        options, steps = self._options(X, None), getattr(self, "n_steps_", 0) + 1
        options = replace(options, seed=(options.seed or 0) + steps)
        updated = fit_one_batch(rows, model, options, self._batching())
        if model is not None:
            updated = replace(updated, n_iter=model.n_iter, preparation=model.preparation)
        labels, squared = rows.measure(updated.centers) if self.compute_labels else (None, None)
        self._adopt(Fit(updated, labels))
        if squared is not None:
            self.labels_ = self._blank_empty_rows(X, labels, -1)
            cost = float((squared if rows.weights is None else squared * rows.weights).sum())
            self.inertia_ = cost / 2 if rows.metric == "cosine" else cost
        self.n_steps_ = steps
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if self.compute_labels else self.predict(X)

    def _fit(self, rows: Any, options: Options) -> Fit:
        result, self.n_steps_ = fit_batches(rows, options, self._batching(), self.compute_labels)
        return result

    def _options(self, X: Any, progress: Progress | None) -> Options:
        restarts = callable(self.init) or (isinstance(self.init, str) and self.init == "random")
        return Options(
            n_clusters=self.n_clusters,
            init=start_from(self.init, X),
            n_init=3 if restarts and self.n_init == "auto" else self.n_init,
            max_iter=self.max_iter,
            tol=self.tol,
            metric=self.metric,
            seed=seed_from(self.random_state),
            progress=progress,
        )

    def _batching(self) -> Batching:
        size, patience, ratio = self.init_size, self.max_no_improvement, self.reassignment_ratio
        require(
            self,
            ("batch_size", _at_least(self.batch_size, 1), "a whole number of at least 1"),
            ("init_size", size is None or _at_least(size, 1), "None or at least 1"),
            ("max_no_improvement", patience is None or _at_least(patience, 0), "None or at least 0"),
            ("reassignment_ratio", _at_least(ratio, 0, Real), "a number of at least 0"),
            ("compute_labels", isinstance(self.compute_labels, bool | np.bool_), "True or False"),
        )
        return Batching(self.batch_size, size, patience, ratio)


def _at_least(value: Any, least: int, kind: Any = Integral) -> bool:
    return bool(isinstance(value, kind) and value >= least)
