"""Applying a model to prepared rows."""

import numpy as np

from kentroid.assign.few_nearest import Nearest
from kentroid.assign.priced import cheapest, few_cheapest
from kentroid.data.local import LocalData
from kentroid.data.matrix import distance_dtype
from kentroid.model.record import Model
from kentroid.support import Need


def takes_sparse(model: Model, n_rows: int) -> bool:
    """Whether to prepare so many raw rows as a sparse matrix."""
    can = model.kind == "centroid" and Need.DENSE not in model.objective.needs
    return can and model.preparation is not None and model.preparation.is_sparse_for(n_rows)


def label_rows(model: Model, rows: LocalData) -> np.ndarray:
    """Each row's cluster, or -1 beyond the trim threshold."""
    if model.trim_threshold < np.inf:
        return model.trim_labels(*measure_rows(model, rows))
    rows, centers = _checked(model, rows)
    if model.prices is not None:
        return cheapest(rows, centers, model.prices)
    return model.clusters_of(rows.nearest(centers))


def measure_rows(
    model: Model, rows: LocalData, labels: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cluster, trimmed or not, and the distance to the centre that took it.

    A fit under size limits gives its own `labels`, since prices leave the rows on a border undecided.
    """
    rows, centers = _checked(model, rows)
    if labels is None and model.prices is not None:
        labels = cheapest(rows, centers, model.prices)
    if labels is not None:
        return labels, model.objective.distance(rows.costs(centers, labels))
    nearest, costs = rows.measure(centers)
    return model.clusters_of(nearest), model.objective.distance(costs)


def distance_table(model: Model, rows: LocalData) -> np.ndarray:
    """The (n, k) distances from rows to the nearest centre of each cluster."""
    rows, centers = _checked(model, rows)
    if model.subcluster_labels is None:
        return model.objective.lengths_to_distances(rows.lengths(centers))
    return model.objective.distance(_cluster_costs(model, rows, centers)).astype(distance_dtype(rows.X.dtype))


def nearest_clusters(model: Model, rows: LocalData, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The distances to each row's first `count` choices of cluster, and those clusters."""
    rows, centers = _checked(model, rows)
    if model.prices is not None:
        nearest = few_cheapest(rows, centers, model.prices, count)
    elif model.subcluster_labels is None:
        nearest = rows.few_nearest(centers, count)
    else:
        rows.check_values()  # so that a message names the caller's row
        nearest = Nearest.empty(rows.n, count)
        nearest.select(
            lambda a, b: _cluster_costs(model, rows.replaced(rows.X[a:b], None), centers), 0, rows.n, model.k
        )
    return model.objective.distance(nearest.costs), nearest.indices


def _cluster_costs(model: Model, rows: LocalData, centers: np.ndarray) -> np.ndarray:
    """Of each row at the nearest subcluster of each cluster."""
    assert model.subcluster_labels is not None
    groups = np.split(centers, np.searchsorted(model.subcluster_labels, np.arange(1, model.k)))
    return np.column_stack([rows.measure(group)[1] for group in groups])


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
