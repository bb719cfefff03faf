"""Applying a model to prepared rows."""

from typing import Any

import numpy as np

from kentroid.data import metrics
from kentroid.model.record import Model


def label_rows(model: Model, rows: Any) -> Any:
    """Each row's cluster, or -1 beyond the trim threshold."""
    if model.trim_threshold < np.inf or model.medoid_indices is not None:
        return model.trim_labels(*measure_rows(model, rows))
    return rows.nearest(model.centers)


def measure_rows(model: Model, rows: Any) -> tuple[Any, Any]:
    """Each row's nearest centre, trimmed or not, and the distance to it."""
    if model.medoid_indices is not None:
        metrics.check_new_rows(rows)
        return metrics.measure(rows, model.centers, model.medoid_indices)
    nearest, squared = rows.measure(model.centers)
    return nearest, squared / 2 if model.metric == "cosine" else np.sqrt(squared)


def distance_table(model: Model, rows: Any) -> Any:
    """The (n, k) distances from rows to centres."""
    if model.metric in ("manhattan", "precomputed"):
        metrics.check_new_rows(rows)
        return metrics.tabulate(rows, model.centers, model.medoid_indices)
    is_mean = model.medoid_indices is None
    table = rows.distances(model.centers if is_mean else metrics.as_measured(model.centers, model.metric))
    if model.metric == "cosine":
        table *= table
        table /= 2
    return table


def total_cost(model: Model, rows: Any) -> float:
    """The weighted cost of the rows within the trim threshold."""
    _, distances = measure_rows(model, rows)
    costs = np.where(
        distances > model.trim_threshold, 0, distances**2 if model.cost_is_squared else distances
    )
    return float((costs if rows.weights is None else costs * rows.weights).sum())
