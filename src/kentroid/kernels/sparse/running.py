"""Clusters of sparse rows as running sums, which a row joins or leaves at the cost of its stored values.

Distances come from products, with no margin: these kernels guide a search, and never give a final label.
"""

import math
from typing import NamedTuple

import numpy as np

from kentroid.kernels.data.dense import RUN, row_factor
from kentroid.kernels.jit import Array1D, Array2D, inline, kernel, routine
from kentroid.kernels.simd.tile import aligned_zeros, padded
from kentroid.kernels.sparse.csr import STRETCH, Sparse, products, value_at

_CANCELLED = 1e-9  # a squared distance below this share of the row's squared norm is mostly rounding


class Running(NamedTuple):
    lines: Array2D[np.float64]  # (d, padded k): the weighted sums, feature by feature
    norms: Array1D[np.float64]  # (k,) their squared norms
    weights: Array1D[np.float64]  # (k,)


def empty_running(k: int, d: int) -> Running:
    return Running(aligned_zeros((d, padded(k, RUN)), np.float64), np.zeros(k), np.zeros(k))


@routine
def _add(data: Sparse, row: int, weight: float, sums: Running, j: int) -> None:
    factor, growth = row_factor(data.values, row) * weight, 0.0
    for at in range(data.starts[row], data.starts[row + 1]):
        before, value = sums.lines[data.columns[at], j], value_at(data, at) * factor
        sums.lines[data.columns[at], j] = before + value
        growth += value * (2 * before + value)
    sums.norms[j] += growth
    sums.weights[j] += weight


@kernel
def add_rows(
    data: Sparse,
    rows: Array1D[np.int64],
    weights: Array1D[np.float64],
    labels: Array1D[np.int32],
    sums: Running,
) -> None:
    for at in range(rows.shape[0]):
        _add(data, rows[at], weights[at], sums, labels[at])


@kernel
def assign_rows(
    data: Sparse,
    rows: Array1D[np.int64],
    sums: Running,
    scales: Array1D[np.float64],
    dots: Array1D[np.float64],
    labels: Array1D[np.int32],
    squared: Array1D[np.float64],
) -> None:
    """Each row's nearest centre and squared distance, where a centre is a sum times its scale.

    The distance is NaN where it is lost in the rounding, as under a large offset.
    """
    for at in range(rows.shape[0]):
        norm = products(data, rows[at], sums.lines, dots)
        label, best = 0, np.inf
        for j in range(scales.shape[0]):
            score = (sums.norms[j] * scales[j] - 2 * dots[j]) * scales[j]
            if score < best:
                label, best = j, score
        labels[at], squared[at] = label, norm + best if norm + best >= _CANCELLED * norm else np.nan


@inline
def _explained(norm: float, weight: float, cosine: bool) -> float:
    """|sum|^2 / weight, or |sum| for cosine. A cluster's inertia is a sum over its rows, less this."""
    if not (norm > 0 and weight > 0):
        return 0.0
    return math.sqrt(norm) if cosine else norm / weight


@kernel
def move_rows(
    data: Sparse,
    rows: Array1D[np.int64],
    weights: Array1D[np.float64],
    labels: Array1D[np.int32],
    sums: Running,
    cosine: bool,
    dots: Array1D[np.float64],
) -> int:
    """Move each row in turn to the cluster where the inertia falls most (Hartigan 1975). Counts the moves."""
    moves = 0
    for at in range(rows.shape[0]):
        weight, own = weights[at], labels[at]
        if sums.weights[own] < weight * (1 + 1e-9):
            continue
        norm = products(data, rows[at], sums.lines, dots) * weight * weight
        label, best = own, -np.inf
        for j in range(sums.norms.shape[0]):
            sign = -1.0 if j == own else 1.0
            before = _explained(sums.norms[j], sums.weights[j], cosine)
            changed = sums.norms[j] + sign * 2 * weight * dots[j] + norm
            gain = sign * (_explained(changed, sums.weights[j] + sign * weight, cosine) - before)
            gain -= sign * 1e-13 * before  # rounding alone moves no row
            if gain > best:
                label, best = j, gain
        if label != own:
            _add(data, rows[at], -weight, sums, own)
            _add(data, rows[at], weight, sums, label)
            labels[at] = label
            moves += 1
    return moves


@kernel
def start_from(means: Array2D[np.float64], factors: Array1D[np.float64], sums: Running) -> None:
    """Fill empty sums with the means times their factors."""
    for f in range(means.shape[1]):
        for j in range(means.shape[0]):
            sums.lines[f, j] = value = means[j, f] * factors[j]
            sums.norms[j] += value * value


@kernel
def write_means(sums: Running, divisors: Array1D[np.float64], means: Array2D[np.float64]) -> None:
    for start in range(0, means.shape[1], STRETCH):
        for j in range(means.shape[0]):
            for f in range(start, start + STRETCH if start + STRETCH < means.shape[1] else means.shape[1]):
                means[j, f] = sums.lines[f, j] / divisors[j]
