"""The columns of centers.csv."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kentroid.cli.inputs import PreparedTable
from kentroid.contingency import contingency
from kentroid.model.record import Model
from kentroid.model.transforms.place import ground_distances


def center_columns(
    data: PreparedTable, model: Model, labels: np.ndarray
) -> tuple[dict[str, Sequence[Any]], dict[str, Sequence[Any]]]:
    """The centres in the user's units, by column; and the further facts of each cluster.

    Categories follow the numbers, which so keep their positions whether or not categories count.
    """
    raw = raw_centers(data, model)
    levels = data.preparation.levels if data.preparation else {}
    centers = {name: raw[:, j].tolist() for j, name in enumerate(data.features.columns) if name not in levels}
    facts: dict[str, Sequence[Any]] = {}
    for name, texts in levels.items():
        j = data.features.columns.index(name)
        shares = _level_shares(data, labels, model.k, j, len(texts))
        chosen = shares.argmax(axis=1) if model.medoid_indices is None else raw[:, j].astype(int)
        shares = np.where(chosen >= 0, shares[np.arange(model.k), chosen], 0)
        centers[name] = [texts[level] if share else "" for level, share in zip(chosen, shares, strict=True)]
        facts[f"{name}_share"] = shares.round(4).tolist()
    if model.names:
        facts["cluster_name"] = model.names
    if data.weight_column:
        facts["weight"] = model.weights.tolist()
    if (radii := ground_radii(data, model, labels)) is not None:
        facts["radius_km"] = [float(f"{radius:.6g}") for radius in radii]
    return centers, facts


def raw_centers(data: PreparedTable, model: Model) -> np.ndarray:
    centers = model.centers if model.preparation is None else model.preparation.restore(model.centers)
    if model.medoid_indices is None:
        return centers
    as_read = data.features.values[model.medoid_indices]  # free of the rounding in a round trip
    return np.where(np.isnan(as_read), centers, as_read)


def ground_radii(data: PreparedTable, model: Model, labels: np.ndarray) -> np.ndarray | None:
    """Each cluster's root mean square distance from its centre, in km; None without coordinates."""
    if model.preparation is None or (place := model.preparation.place) is None:
        return None
    places = data.features.values[:, place.raw]
    squares = ground_distances(places, raw_centers(data, model)[:, place.raw][labels]) ** 2
    kept = (labels >= 0) & ~np.isnan(squares)
    weights = np.ones(kept.sum()) if data.weights is None else data.weights[kept]
    totals, sums = (np.bincount(labels[kept], each, model.k) for each in (weights, weights * squares[kept]))
    return np.sqrt(np.divide(sums, totals, out=np.zeros(model.k), where=totals > 0))


def _level_shares(data: PreparedTable, labels: np.ndarray, k: int, column: int, n_levels: int) -> np.ndarray:
    """(k, n_levels): each level's share of each cluster's rows, or of their weight."""
    numbers = np.nan_to_num(data.features.values[:, column], nan=-1).astype(np.intp)
    counts = contingency(labels, numbers + 1, data.weights, (k, n_levels + 1))  # column 0 takes the -1s
    totals = counts.sum(axis=1, keepdims=True)
    return np.divide(counts[:, 1:], totals, out=np.zeros((k, n_levels)), where=totals > 0)
