"""Lower bounds on the squared distances from a quantised panel of rows to a list of centres."""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32, uint32

from kentroid.kernels.assign.quantisation import (
    MARGIN,
    SHORTEST,
    Buffers,
    Quantised,
    make_buffers,
    make_quantised,
    norms_of,
    panel_shape,
    quantise_panel,
    tile,
    units_of,
)
from kentroid.kernels.assign.sketch import sketch_panel
from kentroid.kernels.data.dense import Dense
from kentroid.kernels.data.scaling import (
    INFINITY,
    OUT_OF_RANGE,
    ROUND_DOWN,
    ROUND_UP,
    Scaling,
    drift_of,
    less_margin,
    upper_bound_of,
)
from kentroid.kernels.jit import Array1D, Array2D, Array3D, inline, kernel, routine
from kentroid.kernels.simd.ranking import (
    ALL_LANES,
    KEY_POSITIONS,
    key_upper,
    no_keys,
    positions_after,
    update_top_two,
)
from kentroid.kernels.simd.tile import HEIGHT, aligned_zeros, padded
from kentroid.kernels.simd.vector import (
    WIDTH,
    Vec,
    bits,
    bits_of_floats,
    first_bit,
    fma,
    load,
    maximum,
    minimum,
    narrow,
    root,
    splat,
    store,
    where,
)


class Centers16(NamedTuple):
    full: Quantised
    sketched: Quantised
    basis: Quantised  # empty where there are no sketches
    drifts: Array1D[np.float32]  # (padded k,): since the last pass
    arange: Array1D[np.uint32]  # 0, 1, 2, ...
    error: float32  # quantising and sketching move a point by at most this share of its norm


class Scratch(NamedTuple):
    masks: Array1D[np.uint32]  # for `list_lanes`
    active: Array1D[np.uint32]  # the centres to score; a centre's index here is its *place*
    lower_bounds: Array2D[np.float32]  # (places, WIDTH)
    shortlist: Array1D[np.uint32]  # the places that the sketches do not rule out,
    finalists: Array1D[np.uint32]  # and their centres
    lanes: Array1D[np.uint32]  # (WIDTH,) uint32
    new_gaps: Array1D[np.float32]  # (places,)
    quantised: Array3D[np.int32]  # a panel that is not kept,
    sketches: Array3D[np.int32]  # and its sketches
    exact: Array1D[np.float64]  # (WIDTH,) float64
    buffers: Buffers


def make_centers(k: int, d: int, basis: Quantised, error: float) -> Centers16:
    arange = np.arange(k + 2 * WIDTH, dtype=uint32)
    sketched = make_quantised(k, len(basis.pairs))
    return Centers16(
        make_quantised(k, d), sketched, basis, np.zeros(padded(k), float32), arange, float32(error)
    )


def make_scratch(k: int, d: int, sketch_length: int) -> Scratch:
    return Scratch(
        np.empty(k // WIDTH + 1, uint32),
        np.empty(k + 2 * WIDTH, uint32),
        aligned_zeros((k + 2 * HEIGHT, WIDTH)),
        np.empty(k + 3 * WIDTH, uint32),
        np.empty(k + 3 * WIDTH, uint32),
        np.empty(WIDTH, uint32),
        np.empty(k, float32),
        aligned_zeros((1, *panel_shape(d)), int32),
        aligned_zeros((1, *panel_shape(sketch_length)), int32),
        np.empty(WIDTH),
        make_buffers(d),
    )


@routine
def _unpack(panels: np.ndarray, out: Quantised, first: int, count: int) -> None:
    """Copy the first panel to the rows of `out` from `first` on, of which `count` are centres."""
    for lane in range(count):
        for line in range(panels.shape[1] - 2):
            out.pairs[first + lane, line] = panels[0, line, lane]
    units = units_of(panels, 0)
    store(out.units, first, units * -2)
    store(out.norms, first, where(units > 0, less_margin(norms_of(panels, 0), MARGIN), OUT_OF_RANGE))
    for lane in range(count, WIDTH):
        out.norms[first + lane] = INFINITY


@kernel
def quantise_centers(
    centers: Dense,
    previous: Array2D[np.float64],
    scaling: Scaling,
    centers16: Centers16,
    first: int,
    last: int,
    scratch: Scratch,
) -> None:
    """Quantise the panels first:last of the centres, and note how far these have moved."""
    for start in range(first * WIDTH, last * WIDTH, WIDTH):
        count = centers.n - start if centers.n - start < WIDTH else WIDTH
        for lane in range(WIDTH):
            scratch.lanes[lane] = start + (lane if lane < count else 0)
        for j in range(start, start + count):
            centers16.drifts[j] = drift_of(centers, previous, j, scaling.scale)
        zero, limit = np.int64(0), float32(10) * OUT_OF_RANGE  # a literal 0 would be compiled separately
        quantise_panel(centers, scratch.lanes, zero, scaling, limit, scratch.buffers, scratch.quantised, zero)
        _unpack(scratch.quantised, centers16.full, start, count)
        if centers16.basis.pairs.shape[0]:
            sketch_panel(centers16.basis, scratch.quantised, zero, scratch.sketches, zero)
            _unpack(scratch.sketches, centers16.sketched, start, count)


@routine
def score(
    centers: Quantised,
    listed: np.ndarray,
    places: np.ndarray,
    start: int,
    stop: int,
    quantised: np.ndarray,
    panel: int,
    lower_bounds: np.ndarray,
) -> tuple[Vec, Vec, Vec]:
    """Write the bounds for `listed[start:stop]` to their `places`. Both lists are padded to a whole tile.

    Returns each row's two lowest keys, and the position of the lowest in the list.
    """
    units, low = units_of(quantised, panel), less_margin(norms_of(quantised, panel), MARGIN)
    best = second = no_keys()
    positions, count = splat(int32(0)), stop - start
    for first in range(0, count, KEY_POSITIONS):
        before = best
        for at in range(first, first + KEY_POSITIONS if first + KEY_POSITIONS < count else count, HEIGHT):
            products = tile(centers.pairs, listed, start + at, quantised, panel, 0, quantised.shape[1] - 2)
            for r in range(HEIGHT):
                j = listed[uint32(start + at + r)]
                values = fma(narrow(products[r]) * units, centers.units[j], low + centers.norms[j])
                store(lower_bounds, places[uint32(start + at + r)] * WIDTH, values)
                best, second = update_top_two(values, at + r, best, second)
        positions = positions_after(first, before, best, positions)
    return best, second, minimum(positions, count - 1) + start


@inline
def bounds_of_best(best: Vec, norms: Vec, error: float) -> tuple[Vec, Vec, Vec]:
    """From each row's lowest key: `upper`, a bound on its distance, then two forms of one test for a rival.

    Quantising moves a row x by at most e |x|, and a centre at distance D from it by at most e (|x| + D). So a
    rival is ruled out if its quantised distance times `shrinking(e)` exceeds `beyond`, that is, if its
    squared quantised distance exceeds the limit.
    """
    rounding = (root(norms) + SHORTEST) * (float32(2) * error)
    nearest = root(upper_bound_of(key_upper(best), norms, MARGIN))
    upper = nearest * ((float32(1) + error) * ROUND_UP) + rounding
    beyond = minimum(upper + rounding, INFINITY)
    limits = beyond * (ROUND_UP / shrinking(error))
    return upper, beyond, limits * limits


@inline
def shrinking(error: float) -> float32:
    return (float32(1) - error) * ROUND_DOWN


@inline
def _close_list(scratch: Scratch, size: int, count: int) -> None:
    """Fill `finalists` from the shortlist. Both are padded with the place that is infinitely far."""
    for at in range(size + HEIGHT):
        if at >= size:
            scratch.shortlist[at] = count
        scratch.finalists[at] = scratch.active[scratch.shortlist[at]]


@inline
def score_by_sketches(
    centers: Centers16, count: int, quantised: np.ndarray, panel: int, sketches: np.ndarray, scratch: Scratch
) -> tuple[Vec, Vec, Vec, int]:
    """As `score` for the active centres, but in full only for those that the sketches do not rule out.

    The positions are among `finalists`. Also returns how many of those there were.
    """
    active, shortlist, finalists = scratch.active, scratch.shortlist, scratch.finalists
    bounds, zero = scratch.lower_bounds, np.int64(0)
    _, _, leaders = score(centers.sketched, active, centers.arange, zero, count, sketches, panel, bounds)
    store(scratch.lanes, 0, leaders)
    led, left = 0, ALL_LANES
    while left:
        shortlist[led] = place = scratch.lanes[first_bit(left)]
        left &= ~bits(leaders == place)
        led += 1
    size = led
    _close_list(scratch, led, count)
    best, second, positions = score(centers.full, finalists, shortlist, zero, led, quantised, panel, bounds)

    limits, rest = bounds_of_best(best, norms_of(quantised, panel), centers.error)[2], splat(INFINITY)
    for place in range(count):
        values = load(bounds, place * WIDTH)
        if bits(values > limits) == ALL_LANES:
            rest = minimum(values, rest)
        elif not bits(leaders == place):
            shortlist[size] = place
            size += 1
    if size > led:
        _close_list(scratch, size, count)
        rival, third, rival_positions = score(
            centers.full, finalists, shortlist, led, size, quantised, panel, bounds
        )
        positions = where(rival < best, rival_positions, positions)
        best, second = minimum(best, rival), minimum(maximum(best, rival), minimum(second, third))
    return best, minimum(second, bits_of_floats(rest)), positions, size
