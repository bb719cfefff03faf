"""FasterPAM (Schubert and Rousseeuw 2021), with a candidate in each lane.

A row at distance x from a candidate, `first` from its own medoid and `second` from the next, changes the
cost by min(x - first, 0) whichever medoid leaves, and by clamp(x, first, second) - first more if its own
does. So one pass over the rows prices the exchange of a candidate with each of the k medoids.
"""

from typing import NamedTuple

import numpy as np

from kentroid.kernels.distances.pairwise import STRIP, Space, fill_strip
from kentroid.kernels.jit import Array1D, Array2D, Array3D, Real, inline, kernel, routine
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
    for first in range(start, stop, STRIP):
        count = stop - first if stop - first < STRIP else STRIP
        for at in range(count):
            state.waiting[at] = first + at
        _rank_waiting(state, count)


@routine
def _add_changes(state: SwapState, start: int, distances: np.ndarray, changes: np.ndarray) -> None:
    """Add what some rows contribute to `changes[medoid]`, and to `changes[k]`, which holds for any medoid."""
    _, _, weights, medoids, _, nearest, _, first, second, _, _, _ = state
    shared = load(changes, len(medoids) * WIDTH)
    for at in range(len(distances)):
        row = start + at
        distance, own = load(distances, at * WIDTH), nearest[row] * WIDTH
        shared = fma(minimum(distance - first[row], 0), weights[row], shared)
        loss = maximum(minimum(distance, second[row]) - first[row], 0)
        store(changes, own, fma(loss, weights[row], load(changes, own)))
    store(changes, len(medoids) * WIDTH, shared)


@kernel
def price_swaps(
    state: SwapState, candidates: Array3D[Real], strip: Array2D[Real], changes: Array3D[Real]
) -> None:
    """Fill the zeros `changes`, of shape (panels, k + 1, WIDTH), for some panels of candidates."""
    for start in range(0, len(state.points), STRIP):
        some = state.points[start : start + STRIP]
        for panel in range(len(candidates)):
            fill_strip(state.space, some, candidates, panel, strip)
            _add_changes(state, start, strip[: len(some)], changes[panel])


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
def swap_best(
    state: SwapState, candidates: Array1D[np.int64], distances: Array2D[Real], changes: Array2D[Real]
) -> bool:
    """Make the best exchange, if any pays, with a panel of candidates at these (n, WIDTH) distances."""
    k = len(state.medoids)
    for medoid in range(k + 1):
        for lane in range(WIDTH):
            changes[medoid, lane] = 0
    _add_changes(state, 0, distances, changes)
    best, leaving, joining = 0.0, -1, 0
    for medoid in range(k):
        for lane in range(len(candidates)):
            if changes[medoid, lane] + changes[k, lane] < best:
                best, leaving, joining = changes[medoid, lane] + changes[k, lane], medoid, lane
    if leaving < 0 or not _lowers_cost(state, distances, joining, leaving):
        return False
    _replace(state, distances, joining, leaving, candidates[joining])
    return True
