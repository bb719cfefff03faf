"""Silhouettes (Rousseeuw 1987): exact without an n x n matrix, or estimated from a stratified sample."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from kentroid.data.local import LocalData
from kentroid.kernels.simd.vector import WIDTH
from kentroid.kernels.threads import LONGEST_TASK
from kentroid.metrics.strata import stratified_sample

_CELLS = 1 << 19  # of a task's table of sums
_EXACT, _ROUGH = 4e-7, 1e-4
"""The rounding that a row's silhouette may suffer, and that when it only goes into an estimate."""


class _Groups(NamedTuple):
    """The rows that count, sorted by cluster."""

    order: np.ndarray
    labels: np.ndarray  # 0, 1, ... without a gap
    weights: np.ndarray
    bounds: np.ndarray  # cluster j is bounds[j] : bounds[j + 1]
    masses: np.ndarray


def silhouette_samples(
    rows: LocalData, labels: np.ndarray, skip: Sequence[int] | np.ndarray = ()
) -> np.ndarray:
    """Each row's silhouette under the rows' metric, with the other rows counted by their weights.

    A row alone in its cluster gets 0. One with a negative label or no weight is left out and gets NaN.
    Rows at the indices `skip` count as neighbours, but are not measured themselves and get 0.
    """
    return _silhouettes(rows, np.arange(rows.n), labels, rows.every_weight(), _EXACT, skip)


def mean_silhouette(rows: LocalData, labels: np.ndarray, size: int | None, rng: np.random.Generator) -> float:
    """The weighted mean silhouette: exact, or from about `size` rows that take in every cluster."""
    weights = rows.every_weight() * (labels >= 0)
    picked = np.flatnonzero(weights)
    weights = weights[picked]
    if size is not None:
        drawn, weights = stratified_sample(labels[picked], size, rng, weights)
        picked = picked[drawn]
    values = _silhouettes(rows, picked, labels[picked], weights, _EXACT if size is None else _ROUGH)
    return float(np.average(values, weights=weights))


def _silhouettes(
    rows: LocalData,
    indices: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    tolerance: float,
    skip: Sequence[int] | np.ndarray = (),
) -> np.ndarray:
    counted = np.flatnonzero((labels >= 0) & (weights > 0))
    counted = counted[labels[counted].argsort(kind="stable")]
    _, codes, sizes = np.unique(labels[counted], return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise ValueError(f"Silhouettes need at least 2 clusters with rows that count, got {len(sizes)}.")
    weights = weights[counted] / weights[counted].max()
    groups = _Groups(
        indices[counted], codes, weights, np.append(0, sizes.cumsum()), np.bincount(codes, weights)
    )
    own, other = _own_and_other(rows, groups, tolerance, skip)
    scale = np.maximum(own, other)
    values = np.full(len(labels), np.nan)
    values[counted] = np.divide(other - own, scale, out=np.zeros(len(own)), where=scale > 0)
    values[counted[sizes[codes] == 1]] = 0
    return values


def _own_and_other(
    rows: LocalData, groups: _Groups, tolerance: float, skip: Sequence[int] | np.ndarray
) -> np.ndarray:
    """In float32, and again in float64 for the rows whose silhouettes rounding may have blurred."""
    wanted = ~np.isin(groups.order, skip)
    means, pending = np.zeros((2, len(wanted))), np.flatnonzero(wanted)
    for pairwise in rows.pairwise():
        points = pairwise.points(groups.order)

        def sums(at: np.ndarray, pairwise: Any = pairwise, points: Any = points) -> np.ndarray:
            panels = pairwise.panels(groups.order[at])
            return pairwise.sums(points, groups.weights, groups.bounds, panels)[:, : len(at)]

        means[:, pending] = _mean_distances(rows, groups, pending, sums, pairwise.cycles(len(wanted)))
        pending = np.flatnonzero(wanted & ~pairwise.is_accurate(points, means.max(axis=0), tolerance))
        if not len(pending):
            break
    return means


def _mean_distances(
    rows: LocalData,
    groups: _Groups,
    wanted: np.ndarray,
    sums: Callable[[np.ndarray], np.ndarray],
    cycles: float,
) -> np.ndarray:
    """For the `wanted` rows, the mean distance to the rest of their own cluster and to the nearest other.

    `sums` gives the weighted distances from some rows to each cluster, at about `cycles` for a row.
    """

    def measure(at: np.ndarray) -> np.ndarray:
        table, own = sums(at), (groups.labels[at], np.arange(len(at)))
        others = groups.masses[own[0]] - groups.weights[at]
        inside = np.divide(table[own], others, out=np.zeros(len(at)), where=others > 0)
        table /= groups.masses[:, None]
        table[own] = np.inf
        return np.stack([inside, table.min(axis=0)])

    step = WIDTH * int(max(1, min(256, LONGEST_TASK / cycles, _CELLS / len(groups.masses)) // WIDTH))
    blocks = [wanted[start : start + step] for start in range(0, len(wanted), step)]
    return np.concatenate(rows.threads.map(measure, blocks, cycles * len(wanted)), axis=1)
