"""FasterPAM (Schubert and Rousseeuw 2021), with a candidate in each lane.

A row at distance x from a candidate, `first` from its own medoid and `second` from the next, changes the
cost by min(x - first, 0) whichever medoid leaves, and by clamp(x, first, second) - first more if its own
does. So one pass over the rows prices the exchange of a candidate with each of the k medoids.
"""

from typing import NamedTuple

import numpy as np

from kentroid.kernels.distances.pairwise import STRIP, Space, fill_strip
from kentroid.kernels.jit import Array1D, Array2D, Array3D, Real, inline, kernel, routine
from kentroid.kernels.simd.tile import HEIGHT, aligned_zeros
from kentroid.kernels.simd.vector import WIDTH, bits, first_bit, fma, load, maximum, minimum, store

_MIN_GAIN = 1e-11  # of the summed changes: a smaller gain could be float64 rounding


class SwapState(NamedTuple):
    """Floats have the dtype of the scaled rows."""

    space: Space
    points: Array2D[Real]  # (n, d) the rows, scaled
    weights: Array1D[Real]  # (n,) at most 1
    medoids: Array1D[np.int64]  # (k,) positions in `points`
    panels: Array3D[Real]  # the medoids, scaled
    nearest: Array1D[np.int32]  # (n,) int32: a row's own medoid
    runner_up: Array1D[np.int32]  # (n,) int32
    first: Array1D[Real]  # (n,) the distance to `nearest`
    second: Array1D[Real]  # (n,) and to `runner_up`
    waiting: Array1D[np.int64]  # scratch: up to STRIP rows to rank again,
    gathered: Array2D[Real]  # their points
    strip: Array2D[Real]  # and their distances


class Scratch(NamedTuple):
    """For some panels of candidates."""

    panels: Array3D[Real]
    changes: Array3D[Real]  # (panels, k + 1, WIDTH)
    distances: Array2D[Real]  # (rows, WIDTH)


def new_scratch(points: np.ndarray, k: int, panels: int, rows: int) -> Scratch:
    shapes = (panels, points.shape[1], WIDTH), (panels, k + 1, WIDTH), (rows + HEIGHT, WIDTH)
    return Scratch(*[aligned_zeros(shape, points.dtype) for shape in shapes])


@routine
def _lay_out(points: np.ndarray, positions: np.ndarray, panels: np.ndarray) -> None:
    for at in range(len(positions)):
        for f in range(points.shape[1]):
            panels[at // WIDTH, f, at % WIDTH] = points[positions[at], f]


@routine
def _measure(space: Space, points: np.ndarray, candidates: np.ndarray, scratch: Scratch) -> None:
    """Fill in the distances from each row to one panel of candidates."""
    _lay_out(points, candidates, scratch.panels)
    for start in range(0, len(points), STRIP):
        fill_strip(space, points[start : start + STRIP], scratch.panels, 0, scratch.distances[start:])


@kernel
def add_medoid(
    space: Space,
    points: Array2D[Real],
    weights: Array1D[Real],
    first: Array1D[Real],
    tried: Array1D[np.int64],
    draws: Array1D[np.float64],
    scratch: Scratch,
) -> int:
    """A step of greedy k-means++: the best row of `tried`, which is then drawn anew by the rising `draws`."""
    _measure(space, points, tried, scratch)
    distances, costs = scratch.distances, scratch.changes[0, 0]
    sums = minimum(load(costs, 0), 0)
    for row in range(len(points)):
        sums = fma(minimum(load(distances, row * WIDTH), first[row]), weights[row], sums)
    store(costs, 0, sums)
    best, total, running, at = 0, 0.0, 0.0, 0
    for lane in range(len(tried)):
        best = lane if costs[lane] < costs[best] else best
    for row in range(len(points)):
        first[row] = min(first[row], distances[row, best])
        total += np.float64(first[row]) * weights[row]
    chosen = tried[best]
    for row in range(len(points)):
        running += np.float64(first[row]) * weights[row]
        while at < len(tried) and draws[at] * total < running:
            tried[at], at = row, at + 1
    return chosen


@inline
def _offer(state: SwapState, row: int, medoid: int, distance: float) -> None:
    if distance < state.first[row]:
        state.runner_up[row], state.second[row] = state.nearest[row], state.first[row]
        state.nearest[row], state.first[row] = medoid, distance
    elif distance < state.second[row]:
        state.runner_up[row], state.second[row] = medoid, distance


@routine
def _rank_waiting(state: SwapState, count: int) -> None:
    """Find the two nearest medoids of the first `count` rows in `waiting`."""
    k = len(state.medoids)
    for at in range(count):
        row = state.waiting[at]
        state.first[row] = state.second[row] = np.inf
        for f in range(state.points.shape[1]):
            state.gathered[at, f] = state.points[row, f]
    for panel in range(len(state.panels)):
        fill_strip(state.space, state.gathered[:count], state.panels, panel, state.strip)
        real = (1 << (k - panel * WIDTH if k - panel * WIDTH < WIDTH else WIDTH)) - 1
        for at in range(count):
            row = state.waiting[at]
            nearer = bits(load(state.strip, at * WIDTH) < state.second[row]) & real
            while nearer:
                lane = first_bit(nearer)
                nearer &= nearer - 1
                _offer(state, row, panel * WIDTH + lane, state.strip[at, lane])


@kernel
def rank(state: SwapState, start: int, stop: int) -> None:
    _lay_out(state.points, state.medoids, state.panels)
    for first in range(start, stop, STRIP):
        count = stop - first if stop - first < STRIP else STRIP
        for at in range(count):
            state.waiting[at] = first + at
        _rank_waiting(state, count)


@routine
def _add_changes(state: SwapState, start: int, distances: np.ndarray, changes: np.ndarray) -> None:
    """Add what some rows contribute to `changes[medoid]`, and to `changes[k]`, which holds for any medoid."""
    _, _, weights, medoids, _, nearest, _, first, second, _, _, _ = state
    for medoid in range(0 if start else len(changes)):
        for lane in range(WIDTH):
            changes[medoid, lane] = 0
    shared = load(changes, len(medoids) * WIDTH)
    for at in range(len(distances)):
        row = start + at
        distance, own = load(distances, at * WIDTH), nearest[row] * WIDTH
        shared = fma(minimum(distance - first[row], 0), weights[row], shared)
        loss = maximum(minimum(distance, second[row]) - first[row], 0)
        store(changes, own, fma(loss, weights[row], load(changes, own)))
    store(changes, len(medoids) * WIDTH, shared)


@inline
def _best_swap(changes: np.ndarray, lane: int) -> tuple[float, int]:
    """What a candidate would do to the cost in place of the medoid that suits it best, and that medoid."""
    k, best = len(changes) - 1, 0
    for medoid in range(1, k):
        best = medoid if changes[medoid, lane] < changes[best, lane] else best
    return changes[best, lane] + changes[k, lane], best


@kernel
def price_swaps(
    state: SwapState,
    points: Array2D[Real],
    candidates: Array1D[np.int64],
    scratch: Scratch,
    prices: Array1D[Real],
) -> None:
    """Set `prices[candidates]`, which are positions in `points`, to their best changes of the cost."""
    panels, changes, strip = scratch
    for first in range(0, len(candidates), len(panels) * WIDTH):
        group = candidates[first : first + len(panels) * WIDTH]
        _lay_out(points, group, panels)
        for start in range(0, len(state.points), STRIP):
            some = state.points[start : start + STRIP]
            for panel in range(-(-len(group) // WIDTH)):
                fill_strip(state.space, some, panels, panel, strip)
                _add_changes(state, start, strip[: len(some)], changes[panel])
        for at in range(len(group)):
            prices[group[at]] = _best_swap(changes[at // WIDTH], at % WIDTH)[0]


@routine
def _lowers_cost(state: SwapState, distances: np.ndarray, lane: int, medoid: int) -> bool:
    """Whether a swap lowers the cost, summed in float64 so that rounding cannot make the search cycle."""
    change = size = 0.0
    for row in range(len(distances)):
        kept = state.second[row] if state.nearest[row] == medoid else state.first[row]
        after = distances[row, lane] if distances[row, lane] < kept else kept
        term = (np.float64(after) - state.first[row]) * state.weights[row]
        change += term
        size += abs(term)
    return change < -_MIN_GAIN * size


@routine
def _replace(state: SwapState, distances: np.ndarray, lane: int, medoid: int, candidate: int) -> None:
    state.medoids[medoid] = candidate
    for f in range(state.points.shape[1]):
        state.panels[medoid // WIDTH, f, medoid % WIDTH] = state.points[candidate, f]
    count = 0
    for row in range(len(distances)):
        if state.nearest[row] != medoid and state.runner_up[row] != medoid:
            _offer(state, row, medoid, distances[row, lane])
            continue
        state.waiting[count] = row
        count += 1
        if count == STRIP:
            _rank_waiting(state, count)
            count = 0
    _rank_waiting(state, count)


@kernel
def try_swaps(state: SwapState, candidates: Array1D[np.int64], scratch: Scratch) -> int:
    """Make the best exchange with one panel of candidates for as long as it pays. Returns how many did."""
    _measure(state.space, state.points, candidates, scratch)
    distances, changes, count = scratch.distances[: len(state.points)], scratch.changes[0], 0
    while True:
        _add_changes(state, 0, distances, changes)
        least, leaving, joining = 0.0, -1, 0
        for lane in range(len(candidates)):
            change, medoid = _best_swap(changes, lane)
            if change < least:
                least, leaving, joining = change, medoid, lane
        if leaving < 0 or not _lowers_cost(state, distances, joining, leaving):
            return count
        _replace(state, distances, joining, leaving, candidates[joining])
        count += 1
