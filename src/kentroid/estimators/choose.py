"""Choosing the number of clusters."""

import base64
import io
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from numbers import Integral
from typing import Any

import numpy as np

from kentroid.estimators.base import Clusterer
from kentroid.estimators.kmeans import KMeans
from kentroid.estimators.kmedoids import KMedoids
from kentroid.fitting.parameters import check_parameters
from kentroid.objectives import OBJECTIVES
from kentroid.selection.choice import Choice
from kentroid.support import Need


@dataclass(frozen=True, eq=False, repr=False)
class ChosenModel(Choice):
    """A `Choice`, with the estimator fitted at its k."""

    model: Clusterer

    def plot(self, ax: Any = None, *, score: str | None = None) -> Any:
        """Draw a column of `scores` against k, and return the Matplotlib axes."""
        from kentroid.report.plots import plot_choice

        return plot_choice(self, ax, score=score)

    def __repr__(self) -> str:
        facts = (
            f"k={self.k}, runner_up={self.runner_up}, structure={self.structure!r}, at_edge={self.at_edge}"
        )
        return f"{type(self).__name__}({facts})\n{self.reason}"

    def _repr_html_(self) -> str:
        from matplotlib.figure import Figure

        figure, picture = Figure(figsize=(6, 3.2), layout="constrained"), io.BytesIO()
        self.plot(figure.subplots())
        figure.savefig(picture, format="png")
        encoded = base64.b64encode(picture.getvalue()).decode()
        head = "".join(f"<th>{escape(name)}</th>" for name in self.scores)
        body = "".join(
            ('<tr style="font-weight: bold">' if line[0] == self.k else "<tr>")
            + "".join("<td></td>" if np.isnan(value) else f"<td>{value:.5g}</td>" for value in line)
            + "</tr>"
            for line in zip(*self.scores.values(), strict=True)
        )
        runner_up = "" if self.runner_up is None else f" The runner-up is k={self.runner_up}."
        return (
            f"<div><p><strong>k = {self.k}</strong></p><p>{escape(self.reason)}{runner_up}</p>"
            f'<img alt="Scores against k" src="data:image/png;base64,{encoded}">'
            f"<details><summary>Scores</summary><table><tr>{head}</tr>{body}</table></details></div>"
        )


def choose_k(
    X: Any, k: Any = None, *, criterion: str = "auto", sample_weight: Any = None, **fit_options: Any
) -> ChosenModel:
    """Find how many clusters X has, and fit them.

    Parameters
    ----------
    k : range, list of int, tuple (low, high) or None
        The values to choose from; a tuple of two includes both ends. None searches from 1 until more
        clusters have stopped paying, up to 160.
    criterion : "auto", "elbow", "silhouette", "calinski_harabasz", "davies_bouldin", "gap" or "stability"
    **fit_options
        Parameters of `KMeans`, or of `KMedoids` when they name a `method` or a metric that has no means.

    Returns
    -------
    ChosenModel
        With `k`, `runner_up`, `structure`, `stability`, `at_edge`, `reason`, `scores`, `model` and `plot()`.
    """
    if "n_clusters" in fit_options:
        raise ValueError("choose_k takes the values to choose from as 'k', not as 'n_clusters'.")
    medoids = "method" in fit_options or _needs_medoids(fit_options)
    model = (KMedoids if medoids else KMeans)("auto", **fit_options)
    model._fit_with(X, sample_weight, candidates=_candidates(k), criterion=criterion)
    model.set_params(n_clusters=model.n_clusters_)
    return ChosenModel(**vars(model.choice_), model=model)


def _needs_medoids(fit_options: dict[str, Any]) -> bool:
    check_parameters(fit_options)
    return Need.MEANS in OBJECTIVES[fit_options.get("metric", "euclidean")].lacks


def _candidates(k: Any) -> range | tuple[int, ...]:
    if k is None or (isinstance(k, str) and k == "auto"):
        return ()
    values: Any = k if isinstance(k, range) or not isinstance(k, Iterable) else list(k)
    if isinstance(k, range):
        values = k if k.step > 0 else k[::-1]
    elif isinstance(values, list) and all(isinstance(value, Integral) for value in values):
        is_span = isinstance(k, tuple) and len(k) == 2
        values = range(values[0], values[1] + 1) if is_span else tuple(sorted(set(map(int, values))))
    else:
        values = ()
    if not values or values[0] < 1:
        raise ValueError(
            "The 'k' parameter must be None or several whole numbers of at least 1, such as range(2, 11). "
            f"Got {k!r} instead."
        )
    return values
