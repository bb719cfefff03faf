"""The best cuts of sorted values when each cluster costs a penalty, however many clusters that makes.

With C(i, j) the inertia of the values i:j, the least total up to j is F(j) = min F(i) + C(i, j) + penalty,
over i < j. C obeys the quadrangle inequality, so the best i never falls as j rises (Wu 1991).

The ends j are settled in blocks. If F is known up to a *pivot*, a start beyond the pivot gives a total of at
least F(pivot + 1) + penalty, so every end that stays below this limit has its best start at or before the
pivot. Each such cluster is a left and a right part, summed outwards from the pivot. Their inertias combine by
adding positive terms (Chan, Golub and LeVeque 1979), so no offset, outlier or weight can cancel digits, as
it would in differences of prefix sums.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from kentroid.kernels.data.dense import RUN, load_run, splat_run
from kentroid.kernels.jit import Array1D, Array2D, inline, routine
from kentroid.kernels.simd.vector import lowest, minimum, where

_LANE = np.arange(RUN, dtype=np.float64)
_INERTIA, _REACH, _INVERSE_WEIGHT = range(3)
"""The lines of `left` and `right`. A part's reach is the distance from its mean to the pivot's value."""


class Line(NamedTuple):
    """Distinct values in rising order, and the space to cut them in."""

    values: Array1D[np.float64]
    weights: Array1D[np.float64]
    totals: Array1D[np.float64]  # F
    starts: Array1D[np.int64]  # the best i for each j
    left: Array2D[np.float64]  # for each start of a block, with its F added to the inertia
    right: Array2D[np.float64]  # for each end of a block
    stop: Array1D[np.uint8]  # another thread sets its one value to end the work early


def make_line(n: int, stop: np.ndarray) -> Line:
    values, weights, totals = np.empty((3, n + 1))
    left, right = np.empty((2, 3, n + 1 + RUN))
    return Line(values, weights, totals, np.empty(n + 1, np.int64), left, right, stop)


@inline
def joined(part: tuple[float, float, float], gap: float, weight: float) -> tuple[float, float, float]:
    """A part's inertia, weight and distance from mean to outermost value, with one more value `gap` out."""
    inertia, before, behind = part
    distance, share = behind + gap, before / (before + weight)
    return inertia + weight * share * (distance * distance), before + weight, distance * share


@inline
def _sum_left(line: Line, first: int, pivot: int, scale: float) -> None:
    """The parts i:pivot for i from `first`, then a run of starts that never win."""
    values, left = line.values, line.left
    for spare in range(pivot - first, pivot - first + RUN + 1):
        left[_INERTIA, spare], left[_REACH, spare], left[_INVERSE_WEIGHT, spare] = np.inf, 0.0, np.inf
    left[_INERTIA, pivot - first] = line.totals[pivot]
    part, moment = (0.0, 0.0, 0.0), 0.0
    for i in range(pivot - 1, first - 1, -1):
        value, weight, at = values[uint64(i)], line.weights[uint64(i)], uint64(i - first)
        part = joined(part, (values[uint64(i + 1)] - value) * scale, weight)
        moment += weight * ((values[pivot] - value) * scale)
        left[_INERTIA, at] = part[0] + line.totals[uint64(i)]
        left[_REACH, at], left[_INVERSE_WEIGHT, at] = moment * (1 / part[1]), 1 / part[1]


@inline
def _sum_right(line: Line, pivot: int, n: int, scale: float, most: float) -> int:
    """The parts pivot:j while their inertia is at most `most`. Returns how many there are, at least one."""
    values, right = line.values, line.right
    part, moment, previous = (0.0, 0.0, 0.0), 0.0, values[pivot]
    for j in range(pivot, n):
        value, weight, at = values[uint64(j)], line.weights[uint64(j)], uint64(j - pivot)
        part, previous = joined(part, (value - previous) * scale, weight), value
        if part[0] > most:
            return j - pivot
        moment += weight * ((value - values[pivot]) * scale)
        right[_INERTIA, at] = part[0]
        right[_REACH, at], right[_INVERSE_WEIGHT, at] = moment * (1 / part[1]), 1 / part[1]
    return n - pivot


@inline
def _best_start(line: Line, end: int, low: int, high: int) -> tuple[int, float]:
    """The best of the left parts from `low` to `high` for a right part, and their total."""
    left, right, length = line.left, line.right, line.left.shape[1]
    best, places = splat_run(np.inf), splat_run(np.float64(low))
    for at in range(low, high + 1, RUN):
        distances = load_run(left, _REACH * length + at) + right[_REACH, uint64(end)]
        inverses = load_run(left, _INVERSE_WEIGHT * length + at) + right[_INVERSE_WEIGHT, uint64(end)]
        totals = load_run(left, _INERTIA * length + at) + distances * distances / inverses
        places, best = where(totals < best, load_run(_LANE, 0) + at, places), minimum(totals, best)
    least = lowest(best)
    place = int(lowest(where(best == least, places, np.inf)))
    return place if place < high else high, least + right[_INERTIA, uint64(end)]


@routine
def penalised_cuts(line: Line, n: int, scale: float, penalty: float, cuts: np.ndarray) -> int:
    """Fill `cuts` with 0, the clusters' ends and n, and return their count. Distances are times `scale`."""
    totals, starts = line.totals, line.starts
    pivot = starts[0] = 0
    totals[0] = 0.0
    while pivot < n:
        if line.stop[0]:
            return 0
        first, base = starts[pivot], pivot + 1
        _sum_left(line, first, pivot, scale)
        # F(j) >= F(pivot) + C(pivot, j), and the limit is at most two penalties above F(pivot).
        _sum_right(line, pivot, base, scale, np.inf)
        place, total = _best_start(line, 0, 0, pivot - first)
        starts[base], totals[base] = first + place, total + penalty
        limit, last = total + penalty, pivot
        ends = _sum_right(line, pivot, n, scale, max(limit + penalty - totals[pivot], 0.0))
        stride = 1
        while 2 * stride < ends:
            stride *= 2
        while stride:  # each end's best start lies between those of the ends that are settled around it
            for end in range(stride, ends, 2 * stride):
                low = starts[uint64(base + end - stride)]
                high = starts[uint64(base + end + stride)] if end + stride < ends else last
                place, total = _best_start(line, end, low - first, high - first)
                if total > limit:
                    ends, last = end, first + place
                    break
                starts[uint64(base + end)], totals[uint64(base + end)] = first + place, total + penalty
            stride //= 2
        pivot += ends

    count, end = 0, n
    while end:
        count, end = count + 1, starts[end]
    cuts[count] = n
    for cluster in range(count, 0, -1):
        cuts[cluster - 1] = starts[cuts[cluster]]
    return count
