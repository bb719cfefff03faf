"""What all estimators share: scikit-learn's input conventions, and the methods of a fitted model."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from importlib import import_module
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from kentroid.data.local import refuse_values
from kentroid.data.sources import as_data, is_dask
from kentroid.estimators.frames import frame_values, refuse_other_columns, row_major
from kentroid.estimators.persistence import PersistenceMixin
from kentroid.estimators.raw_columns import raw_columns
from kentroid.fitting.fit import fit
from kentroid.fitting.options import Options, Progress
from kentroid.fitting.result import Fit
from kentroid.model.labelling import distance_table, label_rows, measure_rows, total_cost
from kentroid.model.record import Model


class Clusterer(
    PersistenceMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """A subclass lists its parameters in `__init__` and turns them into `Options`."""

    n_clusters: Any
    metric: str
    n_jobs: int | None
    model_: Model

    def _options(self, X: Any, progress: Progress | None) -> Options:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X, which is never modified. `y` is ignored."""
        return self._fit_with(X, sample_weight)

    def _fit_with(self, X: Any, sample_weight: Any, **search: Any) -> Self:
        """`search` holds the options that `choose_k` has and the estimator lacks."""
        if isinstance(self.n_clusters, tuple):  # `Options` would take (2, 10) for just those two values
            raise ValueError(
                "The 'n_clusters' parameter must be a whole number of at least 1, or 'auto'. To choose among "
                f"several, call choose_k(X, {self.n_clusters!r})."
            )
        before = vars(self).copy()
        try:
            X = self._validated(X, reset=True)
            rows = as_data(X, sample_weight, metric=self.metric, n_jobs=self.n_jobs)
            with _progress_bar() if getattr(self, "verbose", 0) else nullcontext() as progress:
                options = self._options(X, progress)
                self._adopt(self._fit(rows, replace(options, **search) if search else options))
        except BaseException:  # an earlier model must not be left with the columns of the new data
            self.__dict__ = before
            raise
        found = np.count_nonzero(self.cluster_sizes_)
        if found < self.n_clusters_:
            warnings.warn(
                f"Number of distinct clusters ({found}) found smaller than n_clusters ({self.n_clusters_}). "
                "X has too few distinct rows of positive weight.",
                ConvergenceWarning,
                stacklevel=3,
            )
        return self

    def _fit(self, rows: Any, options: Options) -> Fit:
        return fit(rows, options)

    def _adopt(self, result: Fit) -> None:
        """Set the fitted attributes."""
        self.model_ = model = result.model
        self.labels_ = result.labels
        if result.labels is None:
            del self.labels_
        self.choice_ = result.choice
        self.cluster_centers_ = (
            model.preparation.restore(model.centers) if model.preparation else model.centers
        )
        self.cluster_sizes_ = model.sizes
        self.cluster_inertia_ = model.inertias
        self.inertia_ = model.inertia
        self.n_clusters_ = self._n_features_out = model.k
        self.n_iter_ = model.n_iter
        self.converged_ = model.converged
        self.trim_threshold_ = model.trim_threshold

    def predict(self, X: Any) -> Any:
        """Each row's nearest centre, or -1 for a row beyond `trim_threshold_`."""
        if is_dask(X):
            return _lazy().lazily(self, "predict", X)
        rows = self._rows(X)
        return self._blank_empty_rows(X, label_rows(self._model(), rows), -1)

    def transform(self, X: Any) -> Any:
        """The distance from each row to each centre."""
        if is_dask(X):
            return _lazy().lazily(self, "transform", X)
        rows = self._rows(X)
        return self._blank_empty_rows(X, distance_table(self._model(), rows), np.nan)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of X, so that higher is better."""
        if is_dask(X):
            return _lazy().total_score(self, X, sample_weight)
        rows = self._weighted_rows(X, sample_weight)
        return -total_cost(self._model(), rows)

    def outlier_score(self, X: Any) -> Any:
        """Each row's distance to its nearest centre, in units of that cluster's spread."""
        if is_dask(X):
            return _lazy().lazily(self, "outlier_score", X)
        rows = self._rows(X)
        model = self._model()
        if len(model.centers) != model.k:
            raise ValueError(
                "cluster_centers_ has gained or lost rows, so the clusters' spreads are unknown."
            )
        return self._blank_empty_rows(X, model.outlier_scores(*measure_rows(model, rows)), np.nan)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        X = row_major(X)
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def _model(self) -> Model:
        """The fitted model, with `cluster_centers_` as it is now: programs do reorder or replace it."""
        centers = self.cluster_centers_
        if preparation := self.model_.preparation:
            untouched = np.array_equal(centers, preparation.restore(self.model_.centers))
            centers = self.model_.centers if untouched else preparation.apply(centers)
        if centers is self.model_.centers and centers.flags.writeable:
            return self.model_
        centers = np.array(centers, dtype=np.float64, order="C")
        if centers.ndim != 2 or not len(centers) or centers.shape[1] != self.model_.centers.shape[1]:
            raise ValueError(
                f"cluster_centers_ has shape {centers.shape}, which does not fit this model's columns."
            )
        refuse_values(centers, name="cluster_centers_")
        return replace(self.model_, centers=centers)

    def _rows(self, X: Any, sample_weight: Any = None) -> Any:
        if not hasattr(self, "model_"):
            check_is_fitted(self, "model_")
        if preparation := self.model_.preparation:
            X = preparation.apply(raw_columns(X, preparation))
        else:
            X = self._validated(X, reset=False)
        return as_data(X, sample_weight, metric=self.model_.metric, n_jobs=self.n_jobs)

    def _weighted_rows(self, X: Any, sample_weight: Any) -> Any:
        """The rows, with no weight on those that are all gaps."""
        if getattr(self, "model_", None) and self.model_.preparation:
            counts = self._blank_empty_rows(X, np.ones(len(X)), 0)
            sample_weight = counts if sample_weight is None else counts * sample_weight
        return self._rows(X, sample_weight)

    def _blank_empty_rows(self, X: Any, answers: Any, blank: float) -> Any:
        """A preparation fills gaps, but a row that is all gaps has no cluster."""
        if preparation := self.model_.preparation:
            answers[np.isnan(raw_columns(X, preparation)).all(axis=1)] = blank
        return answers

    def _validated(self, X: Any, reset: bool) -> Any:
        # scikit-learn's validation takes longer than a small fit, so a plain matrix goes round it.
        plain = type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "biuf"
        if plain and not hasattr(self, "feature_names_in_"):
            if reset:
                self.n_features_in_ = X.shape[1]
            if X.shape[1] == self.n_features_in_:
                return X
        if is_dask(X):
            _lazy().check_columns(self, X, reset)
            return X
        if (values := frame_values(X)) is not None:
            if reset or X.columns.tolist() != list(getattr(self, "feature_names_in_", ())):
                validate_data(self, X, reset=reset, skip_check_array=True)
            return values
        if np.ma.is_masked(X):
            X = X.astype(np.float64).filled(np.nan)  # refused later, by its place
        try:
            values = validate_data(
                self, X, reset=reset, accept_sparse="csr", dtype="numeric", ensure_all_finite=False
            )
            return values.astype(np.float64) if values.dtype == object else values  # None becomes NaN
        except (TypeError, ValueError):
            refuse_other_columns(X)
            raise

    def __getstate__(self) -> dict[str, Any]:
        """Lazy labels are left out of a pickle, since they would take the training rows with them."""
        return {name: value for name, value in super().__getstate__().items() if not is_dask(value)}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _lazy() -> Any:
    """Dask is an extra, so its code is imported only for its collections."""
    return import_module("kentroid.estimators.lazy")


def seed_from(random_state: Any) -> int:
    """A seed from any form of `random_state`. None draws from NumPy's global state, as in scikit-learn."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).random() * (1 << 53))
    if isinstance(random_state, Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(1 << 62))
    raise ValueError(
        "The 'random_state' parameter must be None, a whole number of at least 0, a RandomState or a "
        f"Generator. Got {random_state!r} instead."
    )


def start_from(init: Any, X: Any) -> Any:
    """The `init` option, from scikit-learn's form, in which a callable takes X, k and a RandomState."""
    if not callable(init):
        return init
    return lambda _, k, rng: init(X, k, random_state=np.random.RandomState(rng.integers(1 << 32)))


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True)) as bar:
        task = bar.add_task("starting", total=None)
        yield lambda stage, done, most: bar.update(task, description=stage, completed=done, total=most)
        bar.update(task, description="done", completed=1, total=1)
