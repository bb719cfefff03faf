"""Applying a model to prepared rows."""

import numpy as np

from kentroid.data.local import LocalData
from kentroid.model.record import Model


def label_rows(model: Model, rows: LocalData) -> np.ndarray:
    """Each row's cluster, or -1 beyond the trim threshold."""
    if model.trim_threshold < np.inf:
        return model.trim_labels(*measure_rows(model, rows))
    rows, centers = _checked(model, rows)
    return rows.nearest(centers)


def measure_rows(model: Model, rows: LocalData) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest centre, trimmed or not, and the distance to it."""
    rows, centers = _checked(model, rows)
    nearest, costs = rows.measure(centers)
    return nearest, model.objective.distance(costs)


def distance_table(model: Model, rows: LocalData) -> np.ndarray:
    """The (n, k) distances from rows to centres."""
    rows, centers = _checked(model, rows)
    return model.objective.lengths_to_distances(rows.lengths(centers))


def outlier_scores(model: Model, rows: LocalData) -> np.ndarray:
    return model.outlier_scores(*measure_rows(model, rows))


def total_inertia(model: Model, rows: LocalData) -> float:
    """Of the rows within the trim threshold."""
    distances = measure_rows(model, rows)[1]
    inertias = np.where(distances > model.trim_threshold, 0, distances**model.power)
    return float(rows.weighted(inertias).sum()) * rows.weight_unit


def _checked(model: Model, rows: LocalData) -> tuple[LocalData, np.ndarray]:
    """The rows and the centres, without the columns that neither uses."""
    rows.require()
    model.objective.check(rows, training=False)
    narrow, columns = rows.narrowed(centers := model.measured_centers())
    if narrow is not rows:
        rows.check_values()  # so that a message names the caller's column
    return narrow, columns.narrow(centers)
