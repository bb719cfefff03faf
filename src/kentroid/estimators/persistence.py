"""Saving and loading estimators, and exporting them to C and SQL."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

import kentroid
from kentroid.export.model_file import load_saved, save_model
from kentroid.export.sql import to_sql
from kentroid.fitting.restarts import Fit
from kentroid.model.record import Model
from kentroid.support import Need


class PersistenceMixin:
    """Each method takes the fitted `Prepare`, if any, whose output the model was fitted on."""

    _whole_model: Callable[[], Model]
    get_params: Callable[..., dict[str, Any]]

    def save(self, path: str | os.PathLike[str], *, prepare: Any = None) -> None:
        """Write the fitted model to a file, without pickle, for `kentroid.load` and the command.

        With `prepare`, the loaded model takes raw columns. `labels_` is not saved.
        """
        save_model(
            self._portable_model(prepare),
            path,
            estimator=our_class(type(self)).__name__,
            parameters=self.get_params(deep=False),
            feature_names=getattr(self, "feature_names_in_", None),
            n_steps=getattr(self, "n_steps_", 0),
        )

    def to_c(
        self,
        path: str | os.PathLike[str],
        *,
        prepare: Any = None,
        prefix: str | None = None,
        precision: str = "auto",
    ) -> str:
        """Write the model as one C99 header, and return its C type: "float" or "double".

        With `prepare`, the header takes raw columns. Its names start with `prefix`, by default the file's
        name. `precision` is "float", "double", or "auto": float unless that is too coarse for the model.
        """
        from kentroid.export.c_header import write_header  # Jinja2 is slow to import

        names = getattr(self, "feature_names_in_", None)
        model = self._portable_model(prepare)
        return write_header(model, path, prefix=prefix, precision=precision, feature_names=names)

    def to_sql(self, table: str, *, prepare: Any = None) -> str:
        """One SELECT that adds `cluster` to each row of `table`. With `prepare`, it takes raw columns."""
        return to_sql(self._portable_model(prepare), table, getattr(self, "feature_names_in_", None))

    def _portable_model(self, prepare: Any) -> Model:
        model = self._whole_model()
        if prepare is None:
            return model
        preparation = getattr(prepare, "preparation_", None)
        if preparation is None:
            raise ValueError(f"prepare must be a fitted kentroid.Prepare; got {prepare!r}.")
        if model.preparation is not None or Need.COORDINATES in model.objective.lacks:
            raise ValueError("This model takes no `prepare`: it has one already, or it takes distances.")
        if preparation.n_features != model.centers.shape[1]:
            raise ValueError(
                f"prepare gives {preparation.n_features} features, but the model was fitted on "
                f"{model.centers.shape[1]}."
            )
        return replace(model, preparation=preparation)


def load(path: str | os.PathLike[str]) -> Any:
    """The fitted estimator in a file that `save` or `kentroid fit` wrote.

    If the file carries a column preparation, the estimator takes raw columns, by name from a data frame,
    and its `cluster_centers_` are in raw units.
    """
    saved = load_saved(path)
    model, estimator = saved.model, getattr(kentroid, saved.estimator)()
    parameters = {"n_clusters": model.k} | saved.parameters | {"metric": model.metric}
    # A later release may write parameters that this one lacks. They have no bearing on the fitted model.
    estimator.set_params(**{name: parameters[name] for name in parameters.keys() & estimator.get_params()})
    estimator._adopt(Fit(model, None, n_steps=saved.n_steps))
    estimator.n_features_in_ = len(model.preparation.sources) if model.preparation else model.centers.shape[1]
    if saved.feature_names is not None:
        estimator.feature_names_in_ = np.array(saved.feature_names, dtype=object)
    return estimator


def our_class(estimator: type) -> Any:
    """A user's subclass is saved as the estimator that it extends, since `load` imports no other code."""
    return next(kind for kind in estimator.__mro__ if kind.__module__.startswith("kentroid."))
