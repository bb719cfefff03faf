"""Cutting small clusters in two: 2-means on a float32 sample, then one pass over all their rows.

Rows are scaled around one of their own, so the precision follows the size of the cluster.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32

from kentroid.kernels.data.dense import Dense, read_one, row_factor
from kentroid.kernels.data.scaling import ZERO, Scaling, scale_row
from kentroid.kernels.jit import Array1D, Array2D, inline, kernel, routine
from kentroid.kernels.simd.tile import aligned_zeros, padded
from kentroid.kernels.simd.vector import fma, loader, splatter, store, total, widen
from kentroid.kernels.solvers.nearby import prefetch_whole_row

_SPAN = 16  # features handled at once; fixed, so that sums have one order on every CPU
_load, _splat = loader(_SPAN), splatter(_SPAN)
_MODULUS, _MULTIPLIER = 2**31 - 1, 48271  # the "minimal standard" random generator
_AHEAD = 3  # rows to prefetch

GAIN, MIDDLE, MASS, INERTIA, COLUMNS = 0, 1, 2, 4, 6
"""What a cut reports: the inertia saved, where the second half starts, then each half's mass and inertia."""


class Effort(NamedTuple):
    sample: int  # rows that 2-means sees
    passes: int  # over them, at most
    tries: int  # of which the best is kept
    by_cost: bool  # whether the second row of a start is drawn as k-means++ does, or by weight alone


class Scratch(NamedTuple):
    points: Array2D[np.float32]  # the sample, then a spare line
    weights: Array1D[np.float64]
    costs: Array1D[np.float64]
    sides: Array1D[np.uint8]
    means: Array2D[np.float32]  # two at work, then the best two
    sums: Array2D[np.float64]  # (2, width)
    totals: Array2D[np.float64]  # (2, 2): each side's mass and summed squared norms
    origin: Array1D[np.float64]
    origin32: Array1D[np.float32]
    random: Array1D[np.int64]  # (1,)


def make_scratch(sample: int, d: int) -> Scratch:
    width = padded(d, _SPAN)
    lines = np.empty(sample), np.empty(sample), np.empty(sample, np.uint8)
    sums = aligned_zeros((4, width)), aligned_zeros((2, width), np.float64), np.empty((2, 2))
    return Scratch(
        aligned_zeros((sample + 1, width)),
        *lines,
        *sums,
        np.empty(d),
        np.empty(d, float32),
        np.empty(1, np.int64),
    )


@inline
def _uniform(random: np.ndarray) -> float:
    random[0] = random[0] * _MULTIPLIER % _MODULUS
    return random[0] / _MODULUS


@inline
def _distances(points: np.ndarray, at: int, means: np.ndarray, first: int) -> tuple[float, float]:
    """Squared, from a point to two consecutive means."""
    width, left, right = points.shape[1], _splat(ZERO), _splat(ZERO)
    for f in range(0, width, _SPAN):
        point = _load(points, at * width + f)
        a, b = point - _load(means, first * width + f), point - _load(means, (first + 1) * width + f)
        left, right = fma(a, a, left), fma(b, b, right)
    return total(left), total(right)


@inline
def _move_towards(means: np.ndarray, side: int, points: np.ndarray, at: int, share: float) -> None:
    width = points.shape[1]
    for f in range(0, width, _SPAN):
        mean = _load(means, side * width + f)
        store(means, side * width + f, fma(_load(points, at * width + f) - mean, share, mean))


@inline
def _copy(target: np.ndarray, to: int, source: np.ndarray, at: int) -> None:
    width = source.shape[1]
    for f in range(0, width, _SPAN):
        store(target, to * width + f, _load(source, at * width + f))


@inline
def _draw(shares: np.ndarray, count: int, random: np.ndarray) -> int:
    left = 0.0
    for at in range(count):
        left += shares[at]
    left *= _uniform(random)
    for at in range(count):
        left -= shares[at]
        if left < 0:
            return at
    return 0


@routine
def _two_means(scratch: Scratch, count: int, effort: Effort) -> float:
    """By single-row moves (Hartigan 1975). Returns the inertia that the cut saves."""
    points, weights, sides, means = scratch.points, scratch.weights, scratch.sides, scratch.means
    _copy(means, 0, points, _draw(weights, count, scratch.random))
    for at in range(count):
        scratch.costs[at] = weights[at] * (_distances(points, at, means, 0)[0] if effort.by_cost else 1.0)
    _copy(means, 1, points, _draw(scratch.costs, count, scratch.random))
    masses = scratch.totals[0]
    masses[0] = masses[1] = 0.0
    for at in range(count):
        left, right = _distances(points, at, means, 0)
        sides[at] = right < left
    for at in range(count):
        masses[sides[at]] += weights[at]
        _move_towards(means, sides[at], points, at, weights[at] / masses[sides[at]])
    for _ in range(effort.passes):
        moved = False
        for at in range(count):
            side, weight = np.int64(sides[at]), weights[at]
            left, right = _distances(points, at, means, 0)
            here, there = (right, left) if side else (left, right)
            rest, joined = masses[side] - weight, masses[1 - side] + weight
            if there * (masses[1 - side] / joined) < here * (masses[side] / rest) and rest > 1e-3 * weight:
                _move_towards(means, side, points, at, -weight / rest)
                _move_towards(means, 1 - side, points, at, weight / joined)
                masses[side], masses[1 - side], sides[at], moved = rest, joined, 1 - side, True
        if not moved:
            break
    return _distances(means, 1, means, 0)[0] * masses[0] * (masses[1] / (masses[0] + masses[1]))


@routine
def _divide(
    data: Dense,
    weights: np.ndarray,
    rows: np.ndarray,
    scaling: Scaling,
    scratch: Scratch,
    sides: np.ndarray,
    cut: np.ndarray,
) -> tuple[int, float]:
    """Give each row to the nearer of the best means, and fill `cut`. Returns the costliest, and its cost."""
    points, sums, totals = scratch.points, scratch.sums, scratch.totals
    spare, width, worst, worst_cost = len(points) - 1, points.shape[1], 0, 0.0
    for side in range(2):
        totals[side, 0] = totals[side, 1] = 0.0
        for f in range(width):
            sums[side, f] = 0.0
    for at in range(len(rows)):
        if len(rows) > spare:  # otherwise the sample holds them all
            if at + _AHEAD < len(rows):
                prefetch_whole_row(data, rows[at + _AHEAD])
            scale_row(data, rows[at], scaling, points, spare)
        line, weight = spare if len(rows) > spare else at, weights[rows[at]]
        left, right = _distances(points, line, scratch.means, 2)
        side, cost = (1, weight * right) if right < left else (0, weight * left)
        sides[at] = side
        totals[side, 0] += weight
        totals[side, 1] += cost
        for f in range(0, width, _SPAN):
            store(
                sums,
                side * width + f,
                fma(widen(_load(points, line * width + f)), weight, _load(sums, side * width + f)),
            )
        if cost > worst_cost:
            worst, worst_cost = at, cost
    for side in range(2):
        mass, shift = totals[side, 0], _splat(0.0)
        for f in range(0, width, _SPAN):
            mean = _load(sums, side * width + f) * (1 / mass if mass else 0.0)
            store(sums, side * width + f, mean)
            step = mean - widen(_load(scratch.means, (2 + side) * width + f))
            shift = fma(step, step, shift)
        cut[MASS + side], cut[INERTIA + side] = (
            mass,
            max(totals[side, 1] - mass * total(shift), 1e-7 * totals[side, 1]),
        )
    apart = _splat(0.0)
    for f in range(0, width, _SPAN):
        step = _load(sums, f) - _load(sums, width + f)
        apart = fma(step, step, apart)
    cut[GAIN] = total(apart) * totals[0, 0] * (totals[1, 0] / (totals[0, 0] + totals[1, 0]))
    return worst, worst_cost


@routine
def _cut(
    data: Dense,
    weights: np.ndarray,
    rows: np.ndarray,
    scale: float,
    effort: Effort,
    scratch: Scratch,
    sides: np.ndarray,
    cut: np.ndarray,
) -> None:
    points, means, count = scratch.points, scratch.means, min(len(rows), effort.sample)
    for f in range(data.d):
        scratch.origin[f] = scratch.origin32[f] = read_one(data, rows[0], f)
    if data.dtype != 2 or data.factors or not 1e-30 < scale < 1e30:
        for f in range(data.d):
            scratch.origin[f] = read_one(data, rows[0], f) * row_factor(data, rows[0])
        scaling = Scaling(scratch.origin, scale, scratch.origin32[:0])
    else:
        scaling = Scaling(scratch.origin, scale, scratch.origin32[:])
    for at in range(count):  # one row from each of `count` even stretches
        first, last = at * len(rows) // count, (at + 1) * len(rows) // count
        scratch.costs[at] = rows[first + int(_uniform(scratch.random) * (last - first))]
    for at in range(count):
        if at + _AHEAD < count:
            prefetch_whole_row(data, int(scratch.costs[at + _AHEAD]))
        scratch.weights[at] = weights[int(scratch.costs[at])]
        scale_row(data, int(scratch.costs[at]), scaling, points, at)
    best = -1.0
    for _ in range(effort.tries):
        gain = _two_means(scratch, count, effort)
        if not gain <= best:
            best = gain
            _copy(means, 2, means, 0)
            _copy(means, 3, means, 1)
    worst, cost = _divide(data, weights, rows, scaling, scratch, sides, cut)
    if cost > 2 * cut[GAIN]:  # 2-means has missed a far row
        for f in range(data.d):
            means[2, f] = (scratch.sums[0, f] * cut[MASS] + scratch.sums[1, f] * cut[MASS + 1]) / (
                cut[MASS] + cut[MASS + 1]
            )
        scale_row(data, rows[worst], scaling, means, 3)
        _divide(data, weights, rows, scaling, scratch, sides, cut)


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
    """Cut the clusters whose (start, stop, seed) are in `spans`, and put each one's first half first."""
    for cluster in range(len(spans)):
        start, stop, cut = spans[cluster, 0], spans[cluster, 1], cuts[cluster]
        scratch.random[0] = 1 + spans[cluster, 2] % (_MODULUS - 1)
        scale = 2.0 ** -math.floor(0.5 * math.log(max(spreads[cluster], 1e-300)) / math.log(2.0))
        _cut(data, weights, members[start:stop], scale, effort, scratch, sides[start:stop], cut)
        while True:
            while start < stop and not sides[start]:
                start += 1
            while start < stop and sides[stop - 1]:
                stop -= 1
            if start >= stop:
                break
            members[start], members[stop - 1] = members[stop - 1], members[start]
            start, stop = start + 1, stop - 1
        cut[MIDDLE] = start
        for column in (GAIN, INERTIA, INERTIA + 1):
            cut[column] = cut[column] / scale / scale
