"""2-means on a few float32 rows that lie one after another, each padded to whole spans."""

from typing import NamedTuple

import numpy as np

from kentroid.kernels.data.dense import Dense
from kentroid.kernels.data.scaling import ZERO
from kentroid.kernels.jit import Array1D, Array2D, inline, routine
from kentroid.kernels.simd.tile import aligned_zeros, padded
from kentroid.kernels.simd.vector import fma, loader, splatter, store, total
from kentroid.kernels.solvers.nearby import prefetch_features

SPAN = 16  # features handled at once; fixed, so that sums have one order on every CPU
load_span, splat_span = loader(SPAN), splatter(SPAN)
MODULUS, _MULTIPLIER = 2**31 - 1, 48271  # the "minimal standard" random generator
BEST = 2  # the line of `Sample.means` where the best two begin


class Effort(NamedTuple):
    sample: int  # rows that 2-means sees
    passes: int  # over them, at most
    tol: float  # a pass that saves at most this share of the inertia is the last
    tries: int  # of which the best is kept
    by_cost: bool  # whether the second row of a start is drawn as k-means++ does, or by weight alone


class Sample(NamedTuple):
    points: Array2D[np.float32]
    weights: Array1D[np.float64]
    costs: Array1D[np.float64]
    sides: Array1D[np.uint8]
    means: Array2D[np.float32]  # two at work, then the best two
    masses: Array1D[np.float64]  # (2,)
    random: Array1D[np.int64]  # (1,)


def make_sample(size: int, d: int) -> Sample:
    points, means = (aligned_zeros((lines, padded(d, SPAN))) for lines in (size, BEST + 2))
    lines = np.empty(size), np.empty(size), np.empty(size, np.uint8)
    return Sample(points, *lines, means, np.empty(2), np.empty(1, np.int64))


@inline
def uniform(random: np.ndarray) -> float:
    random[0] = random[0] * _MULTIPLIER % MODULUS
    return random[0] / MODULUS


@inline
def distances(points: np.ndarray, at: int, means: np.ndarray, first: int) -> tuple[float, float]:
    """Squared, from a point to two consecutive means."""
    width, left, right = points.shape[1], splat_span(ZERO), splat_span(ZERO)
    for f in range(0, width, SPAN):
        point = load_span(points, at * width + f)
        a, b = point - load_span(means, first * width + f), point - load_span(means, (first + 1) * width + f)
        left, right = fma(a, a, left), fma(b, b, right)
    return total(left), total(right)


@inline
def prefetch_quarter(data: Dense, coming: np.ndarray, at: int, quarter: int) -> None:
    """Each of four passes over the sample fetches part of the rows that come next, so that none waits."""
    if at < len(coming) and quarter < 4:
        step = -(-data.d // (4 * SPAN)) * SPAN
        prefetch_features(data, coming[at], quarter * step, min((quarter + 1) * step, data.d))


@inline
def _move_towards(means: np.ndarray, side: int, points: np.ndarray, at: int, share: float) -> None:
    width = points.shape[1]
    for f in range(0, width, SPAN):
        mean = load_span(means, side * width + f)
        store(means, side * width + f, fma(load_span(points, at * width + f) - mean, share, mean))


@inline
def _copy(target: np.ndarray, to: int, source: np.ndarray, at: int) -> None:
    width = source.shape[1]
    for f in range(0, width, SPAN):
        store(target, to * width + f, load_span(source, at * width + f))


@inline
def _draw(shares: np.ndarray, count: int, random: np.ndarray) -> int:
    left = 0.0
    for at in range(count):
        left += shares[at]
    left *= uniform(random)
    for at in range(count):
        left -= shares[at]
        if left < 0:
            return at
    return 0


@inline
def _start(sample: Sample, count: int, by_cost: bool, data: Dense, coming: np.ndarray) -> None:
    """Divide the points between two that are drawn, and take the means."""
    points, weights, costs, sides, means, masses, random = sample
    _copy(means, 0, points, _draw(weights, count, random))
    for at in range(count):
        prefetch_quarter(data, coming, at, 0)
        costs[at] = weights[at] * (distances(points, at, means, 0)[0] if by_cost else 1.0)
    _copy(means, 1, points, _draw(costs, count, random))
    for at in range(count):
        prefetch_quarter(data, coming, at, 1)
        left, right = distances(points, at, means, 0)
        sides[at] = right < left
    masses[0] = masses[1] = 0.0
    for at in range(count):
        masses[sides[at]] += weights[at]
        _move_towards(means, sides[at], points, at, weights[at] / masses[sides[at]])


@routine
def two_means(sample: Sample, count: int, effort: Effort, data: Dense, coming: np.ndarray) -> None:
    """Find the best two means by single-row moves (Hartigan 1975). The `coming` rows are only prefetched."""
    points, weights, _, sides, means, masses, _ = sample
    best = -1.0
    for _ in range(effort.tries):
        _start(sample, count, effort.by_cost, data, coming)
        for done in range(effort.passes):
            saved = inertia = 0.0
            for at in range(count):
                prefetch_quarter(data, coming, at, 2 + 2 * done)
                side, weight = np.int64(sides[at]), weights[at]
                left, right = distances(points, at, means, 0)
                here, there = (right, left) if side else (left, right)
                rest, joined = masses[side] - weight, masses[1 - side] + weight
                saving = here * (masses[side] / rest) - there * (masses[1 - side] / joined)
                inertia += weight * here
                if saving > 0 and rest > 1e-3 * weight:  # a smaller rest would magnify the rounding
                    _move_towards(means, side, points, at, -weight / rest)
                    _move_towards(means, 1 - side, points, at, weight / joined)
                    masses[side], masses[1 - side], sides[at] = rest, joined, 1 - side
                    saved += weight * saving
            if saved <= effort.tol * inertia:
                break
        gain = distances(means, 1, means, 0)[0] * masses[0] * (masses[1] / (masses[0] + masses[1]))
        if not gain <= best:
            best = gain
            _copy(means, BEST, means, 0)
            _copy(means, BEST + 1, means, 1)
