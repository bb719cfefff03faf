"""Cutting clusters in two: 2-means on a sample, then one pass over all their rows.

Rows are scaled around one of their own, so float32's precision follows the size of the cluster.
"""

import math
from typing import NamedTuple

import numpy as np

from kentroid.kernels.data.dense import Dense, is_float32, read_one, row_factor
from kentroid.kernels.data.scaling import TINY, ZERO, Scaling, scale_row
from kentroid.kernels.distances.exact import squared_distance
from kentroid.kernels.jit import Array1D, Array2D, inline, kernel, routine
from kentroid.kernels.simd.tile import aligned_zeros, padded
from kentroid.kernels.simd.vector import fma, store, total
from kentroid.kernels.solvers.nearby import prefetch_features
from kentroid.kernels.solvers.two_means import (
    BEST,
    MODULUS,
    SPAN,
    Effort,
    Sample,
    distances,
    load_span,
    make_sample,
    prefetch_quarter,
    splat_span,
    two_means,
    uniform,
)

GAIN, MIDDLE, MASS, INERTIA, COLUMNS = 0, 1, 2, 4, 6
"""What a cut reports: the inertia saved, where the second half starts, then each half's mass and inertia."""
_AHEAD = 8  # rows to prefetch: early enough to hide a cache miss, late enough to stay in the cache
_RING = 4
_CANCELLED, _ROUNDED = 1e-4, 1e-10
"""An inertia is unsure below this share of the costs that it is taken from, or of the rows' squared norms."""


class Scratch(NamedTuple):
    sample: Sample
    drawn: Array1D[np.uint32]  # its rows
    steps: Array2D[np.float32]  # from each of the best means to the mean of all rows on its side
    origin: Array2D[np.float64]  # (1, d)
    origin32: Array1D[np.float32]


def make_scratch(size: int, d: int) -> Scratch:
    steps, origins = aligned_zeros((2, padded(d, SPAN))), (np.empty((1, d)), np.empty(d, np.float32))
    return Scratch(make_sample(size, d), np.empty(size, np.uint32), steps, *origins)


@inline
def _scaling_at(data: Dense, row: int, scale: float, scratch: Scratch) -> Scaling:
    for f in range(data.d):
        scratch.origin[0, f] = scratch.origin32[f] = read_one(data, row, f) * row_factor(data, row)
    is_exact = is_float32(data) and 1e-30 < scale < 1e30
    return Scaling(scratch.origin[0], scale, scratch.origin32[: data.d * is_exact])


@routine
def _divide(
    data: Dense,
    weights: np.ndarray,
    rows: np.ndarray,
    coming: np.ndarray,
    scaling: Scaling,
    scratch: Scratch,
    sides: np.ndarray,
    cut: np.ndarray,
) -> tuple[int, float]:
    """Give each row to the nearer of the best means, and move those to the means of their sides.

    Fills `cut`, with -1 for an inertia that is unsure. Returns the costliest row, and its cost.
    """
    points, means, steps = scratch.sample.points, scratch.sample.means, scratch.steps
    width, worst, worst_cost = points.shape[1], 0, 0.0
    for column in range(COLUMNS):
        cut[column] = 0.0
    for f in range(0, 2 * width, SPAN):
        store(steps, f, splat_span(ZERO))
    # Unless the sample holds all rows, they pass through its first lines, which stay in the L1 cache.
    streams, ring = len(rows) > len(points), _RING - 1 if len(rows) > len(points) else -1
    later = rows[_AHEAD:] if streams else rows[:0]
    for at in range(-2 * streams, len(rows)):
        if streams and at + 2 < len(rows):  # early, since a load would wait for these stores
            scale_row(data, rows[at + 2], scaling, points, (at + 2) & ring)
        if at < 0:
            continue
        prefetch_quarter(data, later, at, 0)
        line, weight = at & ring, weights[rows[at]]
        left, right = distances(points, line, means, BEST)
        side, cost = int(right < left), weight * min(left, right)
        prefetch_quarter(data, later, at, 1)
        sides[at] = side
        cut[MASS + side] += weight
        cut[INERTIA + side] += cost
        share = np.float32(weight / cut[MASS + side])
        prefetch_quarter(data, later, at, 2)
        for f in range(0, width, SPAN):
            step = load_span(steps, side * width + f)
            offset = load_span(points, line * width + f) - load_span(means, (BEST + side) * width + f)
            store(steps, side * width + f, fma(offset - step, share, step))
        prefetch_quarter(data, later if streams else coming, at, 3)
        if cost > worst_cost:
            worst, worst_cost = rows[at], cost
    for side in range(2):
        shift = norm = splat_span(ZERO)
        for f in range(0, width, SPAN):
            step = load_span(steps, side * width + f)
            mean = load_span(means, (BEST + side) * width + f) + step
            store(means, (BEST + side) * width + f, mean)
            shift, norm = fma(step, step, shift), fma(mean, mean, norm)
        mass, costs = cut[MASS + side], cut[INERTIA + side]
        inertia = costs - mass * total(shift)
        is_sure = inertia > _CANCELLED * costs + mass * (_ROUNDED * total(norm) + TINY)
        cut[INERTIA + side] = inertia if is_sure else -1.0
    cut[GAIN] = (
        distances(means, BEST + 1, means, BEST)[0] * cut[MASS] * (cut[MASS + 1] / (cut[MASS] + cut[MASS + 1]))
    )
    return worst, worst_cost


@inline
def _draw_sample(
    data: Dense, weights: np.ndarray, rows: np.ndarray, scale: float, scratch: Scratch
) -> Scaling:
    """One row from each of some even stretches, scaled around the heaviest."""
    sample, heaviest = scratch.sample, 0
    drawn = scratch.drawn[: len(rows)]
    for at in range(len(drawn)):
        first, last = at * len(rows) // len(drawn), (at + 1) * len(rows) // len(drawn)
        drawn[at] = rows[first + int(uniform(sample.random) * (last - first)) if last > first + 1 else first]
        sample.weights[at] = weights[drawn[at]]
        heaviest = at if sample.weights[at] > sample.weights[heaviest] else heaviest
    scaling = _scaling_at(data, drawn[heaviest], scale, scratch)
    for at in range(len(drawn)):
        if at + _AHEAD < len(drawn):
            prefetch_features(data, drawn[at + _AHEAD], 0, data.d)
        scale_row(data, drawn[at], scaling, sample.points, at)
    return scaling


@inline
def _first_half_first(rows: np.ndarray, sides: np.ndarray) -> int:
    """Returns its size. There is no branch to mispredict."""
    size = 0
    for at in range(len(rows)):
        rows[size], rows[at] = rows[at], rows[size]
        size += 1 - sides[at]
    return size


@routine
def _cost_at_first(data: Dense, weights: np.ndarray, rows: np.ndarray, scratch: Scratch) -> float:
    """At least the inertia of these rows, and 0 only if they are all the same."""
    cost = 0.0
    if len(rows) > 1:
        _scaling_at(data, rows[0], 1.0, scratch)
        for row in rows[1:]:
            cost += weights[row] * squared_distance(data, row, scratch.origin, 0)
    return cost


@kernel
def cut_clusters(
    data: Dense,
    weights: Array1D[np.float64],
    members: Array1D[np.uint32],
    spans: Array2D[np.int64],
    spreads: Array1D[np.float64],
    effort: Effort,
    scratch: Scratch,
    sides: Array1D[np.uint8],
    cuts: Array2D[np.float64],
) -> None:
    """Cut the clusters whose (start, stop, seed) are in `spans`, and put each one's first half first.

    `spreads` are about their mean squared radii.
    """
    sample, means = scratch.sample, scratch.sample.means
    for cluster in range(len(spans)):
        start, stop, cut = spans[cluster, 0], spans[cluster, 1], cuts[cluster]
        rows, own_sides = members[start:stop], sides[start:stop]
        coming = (
            members[spans[cluster + 1, 0] : spans[cluster + 1, 1]]
            if cluster + 1 < len(spans)
            else members[:0]
        )
        sample.random[0] = 1 + spans[cluster, 2] % (MODULUS - 1)
        scale = 2.0 ** -math.floor(0.5 * math.log(max(spreads[cluster], 1e-300)) / math.log(2.0))
        scaling = _draw_sample(data, weights, rows, scale, scratch)
        two_means(sample, min(len(rows), len(sample.points)), effort, data, coming)
        worst, cost = _divide(data, weights, rows, coming, scaling, scratch, own_sides, cut)
        if cost > 2 * cut[GAIN]:  # 2-means has missed a far row: set it against the mean of all
            for f in range(data.d):
                means[BEST, f] += (means[BEST + 1, f] - means[BEST, f]) * (
                    cut[MASS + 1] / (cut[MASS] + cut[MASS + 1])
                )
            scale_row(data, worst, scaling, means, BEST + 1)
            _divide(data, weights, rows, coming[:0], scaling, scratch, own_sides, cut)
        size = _first_half_first(rows, own_sides)
        cut[MIDDLE], cut[GAIN] = start + size, cut[GAIN] / scale / scale
        for side, half in enumerate((rows[:size], rows[size:])):
            inertia = cut[INERTIA + side]
            cut[INERTIA + side] = (
                inertia / scale / scale if inertia > 0 else _cost_at_first(data, weights, half, scratch)
            )
