"""What all estimators share: scikit-learn's input conventions, and the methods of a fitted model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from kentroid.data.base import Data
from kentroid.data.checks import refuse_values
from kentroid.data.local import LocalData
from kentroid.data.matrix import as_matrix, distance_dtype, row_major
from kentroid.data.sources import as_data, header_of, map_blocks, sum_blocks, without_lazy
from kentroid.estimators.conventions import options_from, progress_for, warn_of_empty_clusters
from kentroid.estimators.persistence import PersistenceMixin, our_class
from kentroid.estimators.raw_columns import raw_columns
from kentroid.fit import fit
from kentroid.fitting.options import Options
from kentroid.fitting.parameters import check_parameters, whole
from kentroid.fitting.restarts import Fit
from kentroid.following import follow
from kentroid.model import labelling
from kentroid.model.preparation import Preparation
from kentroid.model.record import Model
from kentroid.objectives import OBJECTIVES
from kentroid.solvers.base import Progress, Solver, silent
from kentroid.support import Need


class Clusterer(
    PersistenceMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """A subclass is a dataclass of its parameters, and makes its solver from them.

    It leaves `==` and `repr` to scikit-learn.
    """

    n_clusters: Any
    init: Any
    metric: str
    n_jobs: int | None
    model_: Model
    _fitted_dtype: type = np.float64

    def _solver(self, progress: Progress) -> Solver:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the rows of X, which is never modified. `y` is ignored."""
        return self._fit_with(X, sample_weight)

    def _fit_with(self, X: Any, sample_weight: Any, **search: Any) -> Self:
        """`search` holds the options that `choose_k` has and the estimator lacks."""
        if isinstance(self.n_clusters, tuple):
            raise ValueError(
                "The 'n_clusters' parameter must be a whole number of at least 1, or 'auto'. To choose among "
                f"several, call choose_k(X, {self.n_clusters!r})."
            )
        parameters = vars(self) | search
        if isinstance(self.n_clusters, range):
            parameters |= {"n_clusters": "auto", "candidates": self.n_clusters}
        self._check(parameters)
        before = vars(self).copy()
        try:
            with progress_for(parameters.get("verbose")) as progress:
                if self._follows:
                    self._follow(X, sample_weight, parameters, self._solver(progress))
                else:
                    X = self._validated(X, reset=True)
                    rows = as_data(X, sample_weight, metric=self.metric, n_jobs=self.n_jobs)
                    self._adopt(fit(rows, options_from(parameters, X, self._solver(progress))))
        except BaseException:  # an earlier model must not be left with the columns of the new data
            self.__dict__ = before
            raise
        if getattr(X, "dtype", None) == np.float32:
            self._fitted_dtype = np.float32
        warn_of_empty_clusters(self.model_)
        return self

    def _check(self, parameters: Mapping[str, Any]) -> None:
        defaults = _defaults(our_class(type(self)))  # checking these too would be a fifth of a small fit
        check_parameters(
            {name: value for name, value in parameters.items() if value is not defaults.get(name, self)}
        )

    @property
    def _follows(self) -> bool:
        return isinstance(getattr(self, "init", None), Clusterer | Model)

    def _follow(self, X: Any, sample_weight: Any, parameters: dict[str, Any], solver: Solver) -> None:
        earlier = self.init._whole_model() if isinstance(self.init, Clusterer) else self.init
        if self.n_clusters is _defaults(our_class(type(self)))["n_clusters"]:
            parameters = parameters | {"n_clusters": earlier.k}
        options, empty = options_from(parameters | {"init": "k-means++"}, X, solver), None
        if earlier.preparation:
            rows, empty = prepared_rows(replace(earlier, metric=self.metric), X, sample_weight, self.n_jobs)
            self._name_columns(earlier.preparation.sources)
        else:
            if hasattr(self.init, "feature_names_in_"):
                self.init._validated(X, reset=False)
            rows = as_data(self._validated(X, True), sample_weight, metric=self.metric, n_jobs=self.n_jobs)
        self._adopt(follow(rows, earlier, options))
        if empty is not None and hasattr(self, "labels_"):
            self.labels_[empty] = -1

    def _name_columns(self, names: Sequence[str]) -> None:
        self.n_features_in_, self.feature_names_in_ = len(names), np.array(names, dtype=object)

    def _adopt(self, result: Fit) -> None:
        """Set the fitted attributes."""
        self.model_ = model = result.model
        self.labels_ = result.labels
        if result.labels is None:
            del self.labels_
        self.choice_ = result.choice
        self.cluster_centers_ = _raw_centers(model.preparation, model) if model.preparation else model.centers
        self.cluster_sizes_ = model.sizes
        self.cluster_inertia_ = model.inertias
        self.inertia_ = model.inertia
        self.n_clusters_ = self._n_features_out = model.k
        self.n_iter_ = model.n_iter
        self.converged_ = model.converged
        self.trim_threshold_ = model.trim_threshold
        self.prices_ = model.prices
        self._fitted_dtype = np.float64  # a model file does not record the rows' dtype

    @property
    def cluster_ids_(self) -> np.ndarray:
        """Each cluster's lasting number."""
        return self.model_.ids

    @property
    def cluster_names_(self) -> list[str]:
        """Empty where a cluster has no name. Set it to a list, or to a mapping from lasting numbers."""
        return list(self.model_.names or [""] * self.model_.k)

    @cluster_names_.setter
    def cluster_names_(self, names: Mapping[int, str] | Sequence[str]) -> None:
        by_id = (
            names if isinstance(names, Mapping) else dict(zip(self.model_.ids.tolist(), names, strict=True))
        )
        self.model_ = self.model_.named(by_id)

    def predict(self, X: Any) -> Any:
        """Each row's nearest centre, with any `prices_` added, or -1 for a row beyond `trim_threshold_`."""
        answer = partial(answer_rows, labelling.label_rows, -1, self._model())
        return map_blocks(answer, self._new_rows(X), self.n_jobs, lambda _: ((), np.int32))

    def transform(self, X: Any) -> Any:
        """The distance from each row to each centre."""
        model = self._model()

        answer = partial(answer_rows, labelling.distance_table, np.nan, model)
        columns = (len(model.centers),)
        return map_blocks(
            answer, self._new_rows(X), self.n_jobs, lambda dtype: (columns, _distances_in(model, dtype))
        )

    def nearest_centers(self, X: Any, n: int) -> tuple[Any, Any]:
        """The distances to each row's `n` nearest centres, and their indices: both (rows, n), nearest first.

        The first index is the label of `predict` before trimming.
        """
        model = self._model()
        is_count, expected = whole(1)
        if not is_count(n) or n > len(model.centers):
            raise ValueError(f"n must be {expected} and at most the {len(model.centers)} centres, got {n!r}.")
        answer = partial(answer_rows, partial(_nearest_pairs, int(n)), (np.nan, -1), model)
        pairs = map_blocks(
            answer, self._new_rows(X), self.n_jobs, lambda dtype: ((n,), _pair_dtype(model, dtype))
        )
        return pairs["distance"].copy(), pairs["index"].copy()

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of X, so that higher is better."""
        return -sum_blocks(partial(_inertia, self._model()), self._new_rows(X), sample_weight, self.n_jobs)

    def outlier_score(self, X: Any) -> Any:
        """Each row's distance to its nearest centre, in units of that cluster's spread."""
        answer = partial(answer_rows, labelling.outlier_scores, np.nan, self._whole_model())
        return map_blocks(answer, self._new_rows(X), self.n_jobs, lambda _: ((), float))

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        self.fit(X, sample_weight=sample_weight)
        return self.labels_ if hasattr(self, "labels_") else self.predict(X)

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        X = X if self._follows else row_major(X)  # an earlier model's preparation may read text
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def _model(self) -> Model:
        """The fitted model, with `cluster_centers_` as it is now: programs do reorder or replace it."""
        if not hasattr(self, "model_"):
            check_is_fitted(self, "model_")
        centers = self.cluster_centers_
        if preparation := self.model_.preparation:
            untouched = np.array_equal(centers, _raw_centers(preparation, self.model_))
            centers = self.model_.centers if untouched else preparation.apply(_edited(centers, preparation))
        if centers is self.model_.centers and centers.flags.writeable:
            return self.model_
        centers = np.array(centers, dtype=np.float64, order="C")
        if centers.ndim != 2 or not len(centers) or centers.shape[1] != self.model_.centers.shape[1]:
            raise ValueError(
                f"cluster_centers_ has shape {centers.shape}, which does not fit this model's columns."
            )
        refuse_values(centers, name="cluster_centers_")
        if (prices := self.model_.prices) is not None:  # a centre takes its price along
            prices = prices[as_data(centers).nearest(self.model_.centers)]
        return replace(self.model_, centers=centers, prices=prices)

    def _whole_model(self) -> Model:
        """For what needs each centre's statistics too."""
        model = self._model()
        if len(model.centers) != model.k:
            raise ValueError(
                f"cluster_centers_ now holds {len(model.centers)} centres, but the model was fitted with "
                f"{model.k}. Fit it again, with these as `init`."
            )
        return model

    def _refitting(self, X: Any, sample_weight: Any) -> tuple[Model, Data, Options]:
        """The model, X as the model measures it, and the options of another fit like this one."""
        model = self._whole_model()
        rows = prepared_rows(model, self._new_rows(X), sample_weight, self.n_jobs)[0]
        return model, rows, options_from(vars(self) | {"init": "k-means++"}, X, self._solver(silent))

    def _new_rows(self, X: Any) -> Any:
        """A preparation finds its columns by itself."""
        return X if self.model_.preparation else self._validated(X, reset=False)

    def _validated(self, X: Any, reset: bool) -> Any:
        """X as a matrix, after recording or comparing the number and names of its columns."""
        values, header = as_matrix(X), header_of(X)
        if header is X and (values.ndim != 2 or 0 in values.shape or values.dtype.kind not in "biuf"):
            check_array(values, accept_sparse=True)  # for the messages that scikit-learn's users know
        # scikit-learn's validation takes longer than a small fit, so what plainly fits goes round it.
        names = list(getattr(header, "columns", ()))
        if reset and not names and not hasattr(self, "feature_names_in_"):
            self.n_features_in_ = values.shape[1]
        elif (
            reset
            or names != list(getattr(self, "feature_names_in_", ()))
            or values.shape[1] != self.n_features_in_
        ):
            validate_data(self, header if names else values, reset=reset, skip_check_array=True)
        return values

    def __getstate__(self) -> dict[str, Any]:
        """Of an earlier model as `init`, only its record is kept, and so not those that it followed."""
        state = without_lazy(super().__getstate__())
        return state | {"init": self.init._model()} if isinstance(state.get("init"), Clusterer) else state

    def __sklearn_clone__(self) -> Self:
        """An earlier model as `init` stays fitted."""
        clone = super().__sklearn_clone__()
        return (
            clone.set_params(init=self.init) if isinstance(getattr(self, "init", None), Clusterer) else clone
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A parameter that is newer than the pickle takes its default."""
        super().__setstate__(_defaults(our_class(type(self))) | state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = (
            self.metric not in OBJECTIVES or Need.DENSE not in OBJECTIVES[self.metric].needs
        )
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@cache
def _defaults(kind: type) -> dict[str, Any]:
    return vars(kind())


def _raw_centers(preparation: Preparation, model: Model) -> np.ndarray:
    return preparation.with_levels(preparation.restore(model.centers))


def _edited(centers: Any, preparation: Preparation) -> np.ndarray:
    if preparation.levels:
        raise ValueError("cluster_centers_ shows only the commonest levels, so it cannot be edited.")
    return centers


def prepared_rows(model: Model, X: Any, weights: Any, n_jobs: int | None) -> tuple[LocalData, Any]:
    """The rows as the model measures them, and which are all gaps. Those have no cluster and no weight."""
    empty = None
    if model.preparation:
        raw = raw_columns(X, model.preparation)
        X = model.preparation.apply(raw, sparse=labelling.takes_sparse(model, len(raw)))
        empty = model.preparation.is_empty(raw)
    rows = as_data(X, weights, metric=model.metric, n_jobs=n_jobs)
    if empty is not None and empty.any():
        rows.weights = rows.weighted(np.where(empty, 0.0, 1.0))
    return rows, empty


def answer_rows(
    answer: Callable[[Model, LocalData], np.ndarray], blank: Any, model: Model, X: Any, n_jobs: int | None
) -> np.ndarray:
    rows, empty = prepared_rows(model, X, None, n_jobs)
    answers = answer(model, rows)
    if empty is not None:
        answers[empty] = blank
    return answers


def _distances_in(model: Model, dtype: np.dtype) -> type:
    return float if model.preparation else distance_dtype(dtype)


def _pair_dtype(model: Model, dtype: np.dtype) -> np.dtype:
    """Distances and indices travel as one array, so that Dask finds them in one task."""
    return np.dtype([("distance", _distances_in(model, dtype)), ("index", np.int32)])


def _nearest_pairs(count: int, model: Model, rows: LocalData) -> np.ndarray:
    pairs = np.empty((rows.n, count), _pair_dtype(model, rows.X.dtype))
    pairs["distance"], pairs["index"] = labelling.nearest_clusters(model, rows, count)
    return pairs


def _inertia(model: Model, X: Any, weights: Any, n_jobs: int | None) -> float:
    return labelling.total_inertia(model, prepared_rows(model, X, weights, n_jobs)[0])
