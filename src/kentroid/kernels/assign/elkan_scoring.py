"""Lower bounds on the squared distances from a quantised panel of rows to a list of centres."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, int32, uint32

from kentroid.kernels.assign.integer_products import BYTE_HEIGHT, byte_tile, short_tile
from kentroid.kernels.assign.quantisation import (
    ERRORS,
    NORMS,
    SIGN_BITS,
    UNITS,
    Buffers,
    Format,
    Quantised,
    fact_of,
    make_buffers,
    make_quantised,
    panel_shape,
    quantise_panel,
    words_in,
)
from kentroid.kernels.assign.sketch import sketch_panel
from kentroid.kernels.data.dense import Dense
from kentroid.kernels.data.scaling import (
    INFINITY,
    OUT_OF_RANGE,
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
    gather,
    load,
    maximum,
    minimum,
    narrow,
    root,
    splat,
    store,
    where,
)


class QuantisedCenters(NamedTuple):
    full: Quantised
    sketched: Quantised
    basis: Quantised  # empty where there are no sketches
    drifts: Array1D[np.float32]  # (padded k,): since the last pass
    arange: Array1D[np.uint32]  # 0, 1, 2, ...
    slacks: Array1D[np.float32]  # (padded k,): the errors that the lower bounds leave out, so zeros for bytes
    form: Format


class Scratch(NamedTuple):
    masks: Array1D[np.uint32]  # for `list_lanes`
    active: Array1D[np.uint32]  # the centres to score; a centre's index here is its *place*
    lower_bounds: Array2D[np.float32]  # (places, WIDTH)
    shortlist: Array1D[np.uint32]  # the places that the sketches do not rule out,
    finalists: Array1D[np.uint32]  # and their centres
    near: Array1D[np.uint32]  # for each place of the shortlist, the lanes that it may be nearest to
    lanes: Array1D[np.uint32]  # (WIDTH,)
    new_gaps: Array1D[np.float32]  # (places,)
    quantised: Array3D[np.int32]  # a panel that is not kept,
    sketches: Array3D[np.int32]  # and its sketches
    exact: Array1D[np.float64]  # (WIDTH,) float64
    buffers: Buffers


def make_centers(k: int, d: int, basis: Quantised, form: Format) -> QuantisedCenters:
    full, sketched = make_quantised(k, d, form.is_bytes), make_quantised(k, len(basis.words))
    drifts, slacks = np.zeros((2, padded(k + 1)), float32)
    return QuantisedCenters(
        full, sketched, basis, drifts, np.arange(k + 2 * WIDTH, dtype=uint32), slacks, form
    )


def make_scratch(k: int, d: int, table: QuantisedCenters) -> Scratch:
    return Scratch(
        np.empty(k // WIDTH + 1, uint32),
        np.empty(k + 2 * WIDTH, uint32),
        aligned_zeros((k + BYTE_HEIGHT, WIDTH)),
        *np.empty((3, k + 3 * WIDTH), uint32),
        np.empty(WIDTH, uint32),
        np.empty(k, float32),
        aligned_zeros((1, *panel_shape(d, table.form.is_bytes)), int32),
        aligned_zeros((1, *panel_shape(len(table.basis.words))), int32),
        np.empty(WIDTH),
        make_buffers(d),
    )


@routine
def _unpack(panels: np.ndarray, form: Format, out: Quantised, first: int, count: int) -> None:
    """Copy the first panel to the rows of `out` from `first` on, of which `count` are centres."""
    for lane in range(count):
        for line in range(words_in(panels)):
            out.words[first + lane, line] = panels[0, line, lane] ^ (SIGN_BITS if form.is_bytes else 0)
    units = fact_of(panels, 0, UNITS)
    store(out.units, first, units * -2)
    store(out.errors, first, fact_of(panels, 0, ERRORS) * -2)
    store(
        out.norms, first, where(units > 0, less_margin(fact_of(panels, 0, NORMS), form.margin), OUT_OF_RANGE)
    )
    for lane in range(count, WIDTH):
        out.norms[first + lane] = INFINITY


@kernel
def quantise_centers(
    centers: Dense,
    previous: Array2D[np.float64],
    scaling: Scaling,
    table: QuantisedCenters,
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
            table.drifts[j] = drift_of(centers, previous, j, scaling.scale)
        zero, limit = np.int64(0), float32(10) * OUT_OF_RANGE  # a literal 0 would be compiled separately
        panels, form = scratch.quantised, table.form
        offsets = quantise_panel(
            centers, scratch.lanes, zero, scaling, form, limit, scratch.buffers, panels, zero
        )
        store(table.full.offsets, start, offsets)
        if not form.is_bytes:
            store(table.slacks, start, fact_of(panels, 0, ERRORS))
        _unpack(panels, form, table.full, start, count)
        if table.basis.words.shape[0]:
            sketch_panel(table.basis, panels, zero, scratch.sketches, zero)
            _unpack(scratch.sketches, form, table.sketched, start, count)


def _scorer(tile: Any, height: int, is_bytes: bool) -> Any:
    @routine
    def score(
        centers: Quantised,
        margin: float,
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
        units, low = fact_of(quantised, panel, UNITS), less_margin(fact_of(quantised, panel, NORMS), margin)
        errors = fact_of(quantised, panel, ERRORS)
        best = second = no_keys()
        positions, count = splat(int32(0)), stop - start
        for first in range(0, count, KEY_POSITIONS):
            before = best
            for at in range(first, first + KEY_POSITIONS if first + KEY_POSITIONS < count else count, height):
                products = tile(centers.words, listed, start + at, quantised, panel, 0, words_in(quantised))
                for r in range(height):
                    j = listed[uint32(start + at + r)]
                    product, norms = products[r], low + centers.norms[j]
                    if is_bytes:
                        product, norms = product + centers.offsets[j], fma(errors, centers.errors[j], norms)
                    values = fma(narrow(product) * units, centers.units[j], norms)
                    store(lower_bounds, places[uint32(start + at + r)] * WIDTH, values)
                    best, second = update_top_two(values, at + r, best, second)
            positions = positions_after(first, before, best, positions)
        return best, second, minimum(positions, count - 1) + start

    return score


_score_shorts, _score_bytes = _scorer(short_tile, HEIGHT, False), _scorer(byte_tile, BYTE_HEIGHT, True)


@inline
def score_active(
    table: QuantisedCenters, count: int, quantised: np.ndarray, panel: int, scratch: Scratch
) -> tuple[Vec, Vec, Vec]:
    """Fill the lower bounds of the active centres. Returns the rows' two lowest keys, and the best places."""
    active, bounds, margin, zero = scratch.active, scratch.lower_bounds, table.form.margin, np.int64(0)
    if table.form.is_bytes:
        return _score_bytes(table.full, margin, active, table.arange, zero, count, quantised, panel, bounds)
    return _score_shorts(table.full, margin, active, table.arange, zero, count, quantised, panel, bounds)


@inline
def reach_of(
    table: QuantisedCenters, keys: Vec, labels: np.ndarray, at: int, quantised: np.ndarray, panel: int
) -> tuple[Vec, Vec]:
    """From keys of the centres `labels[at : at + WIDTH]`: an `upper` bound on the distance, and a *reach*.

    A centre is farther off than `upper` if the root of its lower bound exceeds the reach plus its slack.
    """
    errors, theirs = fact_of(quantised, panel, ERRORS), gather(table.full.errors, labels, at)
    squared, norms = key_upper(keys), fact_of(quantised, panel, NORMS)
    if table.form.is_bytes:
        upper = root(upper_bound_of(squared + errors * theirs * -2, norms, table.form.margin)) * ROUND_UP
        return upper, upper * ROUND_UP
    upper = (root(upper_bound_of(squared, norms, table.form.margin)) + theirs * -0.5 + errors) * ROUND_UP
    return upper, (upper + errors) * ROUND_UP


@inline
def lanes_in_reach(table: QuantisedCenters, place: int, reach: Vec, scratch: Scratch) -> int:
    limits = reach + table.slacks[scratch.active[place]]
    return bits(load(scratch.lower_bounds, place * WIDTH) > limits * limits) ^ ALL_LANES


@routine
def list_in_reach(table: QuantisedCenters, count: int, reach: Vec, scratch: Scratch) -> int:
    """Fill `shortlist` and `near` with the places that some row reaches. Returns how many there are."""
    size = np.uint64(0)
    for place in range(np.uint64(count)):
        near = lanes_in_reach(table, place, reach, scratch)
        scratch.shortlist[size], scratch.near[size] = place, near
        size += np.uint64(near != 0)
    return np.int64(size)


@inline
def _close_list(scratch: Scratch, size: int, count: int) -> None:
    """Fill `finalists` from the shortlist. Both are padded with the place that is infinitely far."""
    for at in range(size + HEIGHT):
        if at >= size:
            scratch.shortlist[at] = count
        scratch.finalists[at] = scratch.active[scratch.shortlist[at]]


@inline
def score_by_sketches(
    centers: QuantisedCenters,
    count: int,
    quantised: np.ndarray,
    panel: int,
    sketches: np.ndarray,
    scratch: Scratch,
) -> tuple[Vec, Vec, Vec, int]:
    """As `score_active`, but in full only for those that the sketches do not rule out.

    The positions are among `finalists`. Also returns how many of those there were.
    """
    active, shortlist, finalists = scratch.active, scratch.shortlist, scratch.finalists
    bounds, margin, zero = scratch.lower_bounds, centers.form.margin, np.int64(0)
    _, _, leaders = _score_shorts(
        centers.sketched, margin, active, centers.arange, zero, count, sketches, panel, bounds
    )
    store(scratch.lanes, 0, leaders)
    led, left = 0, ALL_LANES
    while left:
        shortlist[led] = place = scratch.lanes[first_bit(left)]
        left &= ~bits(leaders == place)
        led += 1
    size = led
    _close_list(scratch, led, count)
    best, second, positions = _score_shorts(
        centers.full, margin, finalists, shortlist, zero, led, quantised, panel, bounds
    )

    store(scratch.lanes, 0, positions)
    store(scratch.lanes, 0, gather(finalists, scratch.lanes, 0))
    reach, rest = reach_of(centers, best, scratch.lanes, 0, quantised, panel)[1], splat(INFINITY)
    for place in range(count):
        if not lanes_in_reach(centers, place, reach, scratch):
            rest = minimum(load(bounds, place * WIDTH), rest)
        elif not bits(leaders == place):
            shortlist[size] = place
            size += 1
    if size > led:
        _close_list(scratch, size, count)
        rival, third, rival_positions = _score_shorts(
            centers.full, margin, finalists, shortlist, led, size, quantised, panel, bounds
        )
        positions = where(rival < best, rival_positions, positions)
        best, second = minimum(best, rival), minimum(maximum(best, rival), minimum(second, third))
    return best, minimum(second, bits_of_floats(rest)), positions, size
