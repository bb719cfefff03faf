"""Lower bounds on the squared distances from a quantised panel of rows to a list of centres."""

from typing import Any, NamedTuple

import numpy as np
from numpy import float32, int32, uint32

from kentroid.kernels.assign.integer_products import BYTE_HEIGHT, FAST_BYTES, byte_tile, short_tile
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
from kentroid.kernels.assign.sketch import LONGEST_SKETCH, sketch_panel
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
    fma,
    gather,
    load,
    minimum,
    narrow,
    prefetch,
    root,
    splat,
    store,
    where,
)

_MOST_PREFETCHED = 4096  # bytes after a tile: more requests would wait for each other, and hold up the next


class QuantisedCenters(NamedTuple):
    full: Quantised
    sketched: Quantised
    basis: Quantised  # empty where there are no sketches
    drifts: Array1D[np.float32]  # (padded k,): since the last pass
    arange: Array1D[np.uint32]  # 0, 1, 2, ...
    form: Format


class Scratch(NamedTuple):
    masks: Array1D[np.uint32]  # for `list_lanes`
    active: Array1D[np.uint32]  # the centres to score; a centre's index here is its *place*
    lower_bounds: Array2D[np.float32]  # (places, WIDTH)
    shortlist: Array1D[np.uint32]  # the places that are not ruled out,
    near: Array1D[np.uint32]  # and for each, the lanes that reach it
    tiled: Array1D[np.uint32]  # places to score in full for the whole panel,
    finalists: Array1D[np.uint32]  # and their centres
    singles: Array1D[np.uint32]  # indices into `lower_bounds`, to score in full one by one
    along: Array2D[np.float32]  # for `sketch_panel`
    lanes: Array1D[np.uint32]  # (WIDTH,)
    new_gaps: Array1D[np.float32]  # (places,)
    quantised: Array3D[np.int32]  # a panel that is not kept,
    sketches: Array3D[np.int32]  # and its sketches
    exact: Array1D[np.float64]  # (WIDTH,) float64
    buffers: Buffers


def make_centers(k: int, d: int, basis: Quantised, form: Format) -> QuantisedCenters:
    full, sketched = make_quantised(k, d, form.is_bytes), make_quantised(k, len(basis.words), FAST_BYTES)
    drifts, arange = np.zeros(padded(k), float32), np.arange(k + 2 * WIDTH, dtype=uint32)
    return QuantisedCenters(full, sketched, basis, drifts, arange, form)


def make_scratch(k: int, d: int, table: QuantisedCenters) -> Scratch:
    return Scratch(
        np.empty(k // WIDTH + 1, uint32),
        np.empty(k + 2 * WIDTH, uint32),
        aligned_zeros((k + BYTE_HEIGHT, WIDTH)),
        np.empty(k + 1, uint32),
        np.empty(k + 1, uint32),
        np.empty(KEY_POSITIONS + HEIGHT, uint32),
        np.empty(KEY_POSITIONS + HEIGHT, uint32),
        np.empty((KEY_POSITIONS + 1) * WIDTH, uint32),
        aligned_zeros((LONGEST_SKETCH if len(table.basis.words) else 0, WIDTH)),
        np.empty(WIDTH, uint32),
        np.empty(k, float32),
        aligned_zeros((1, *panel_shape(d, table.form.is_bytes)), int32),
        aligned_zeros((1, *panel_shape(len(table.basis.words), FAST_BYTES)), int32),
        np.empty(WIDTH),
        make_buffers(d),
    )


@routine
def _unpack(
    panels: np.ndarray, is_bytes: bool, margin: float, offsets: Vec, out: Quantised, first: int, count: int
) -> None:
    """Copy the first panel to the rows of `out` from `first` on, of which `count` are centres."""
    for lane in range(count):
        for line in range(words_in(panels)):
            out.words[first + lane, line] = panels[0, line, lane] ^ (SIGN_BITS if is_bytes else 0)
    units = fact_of(panels, 0, UNITS)
    store(out.offsets, first, offsets)
    store(out.units, first, units * -2)
    store(out.errors, first, fact_of(panels, 0, ERRORS) * -2)
    store(out.norms, first, where(units > 0, less_margin(fact_of(panels, 0, NORMS), margin), OUT_OF_RANGE))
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
        _unpack(panels, form.is_bytes, form.margin, offsets, table.full, start, count)
        if table.basis.words.shape[0]:
            offsets = sketch_panel(table.basis, panels, zero, scratch.along, scratch.sketches, zero)
            _unpack(
                scratch.sketches, np.bool_(FAST_BYTES), form.margin, offsets, table.sketched, start, count
            )


def _scorer(is_bytes: bool, counts_errors: bool) -> Any:
    tile, height = (byte_tile, BYTE_HEIGHT) if is_bytes else (short_tile, HEIGHT)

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
        coming: tuple[int, int],
    ) -> tuple[Vec, Vec, Vec]:
        """Write the bounds for `listed[start:stop]` to their `places`. Both lists are padded to a whole tile.

        Returns each row's two lowest keys, and the position of the lowest in the list. Meanwhile it fetches
        the range of addresses that the caller reads next.
        """
        units, low = fact_of(quantised, panel, UNITS), less_margin(fact_of(quantised, panel, NORMS), margin)
        errors = fact_of(quantised, panel, ERRORS)
        best = second = no_keys()
        positions, count = splat(int32(0)), stop - start
        address, end = coming
        share = min((end - address) * height // count + 63, _MOST_PREFETCHED) & -64 if end else 0
        for first in range(0, count, KEY_POSITIONS):
            before = best
            for at in range(first, first + KEY_POSITIONS if first + KEY_POSITIONS < count else count, height):
                products = tile(centers.words, listed, start + at, quantised, panel, 0, words_in(quantised))
                for line in range(address, min(address + share, end), 64):
                    prefetch(line)
                address += share
                for r in range(height):
                    j = listed[uint32(start + at + r)]
                    product, norms = products[r], low + centers.norms[j]
                    if is_bytes:
                        product += centers.offsets[j]
                    if counts_errors:
                        norms = fma(errors, centers.errors[j], norms)
                    values = fma(narrow(product) * units, centers.units[j], norms)
                    store(lower_bounds, places[uint32(start + at + r)] * WIDTH, values)
                    best, second = update_top_two(values, at + r, best, second)
            positions = positions_after(first, before, best, positions)
        return best, second, minimum(positions, count - 1) + start

    return score


score_shorts, _score_bytes = _scorer(is_bytes=False, counts_errors=False), _scorer(True, counts_errors=True)
score_sketches = _score_bytes if FAST_BYTES else _scorer(is_bytes=False, counts_errors=True)


@inline
def rows_after(data: Dense, start: int) -> tuple[int, int]:
    """The addresses of the next panel of rows. They may lie past the end, where a prefetch is harmless."""
    size = data.d << data.dtype
    return data.address + (start + WIDTH) * size, data.address + (start + 2 * WIDTH) * size


@inline
def score_active(
    table: QuantisedCenters,
    count: int,
    quantised: np.ndarray,
    panel: int,
    coming: tuple[int, int],
    scratch: Scratch,
) -> tuple[Vec, Vec, Vec]:
    """Fill the lower bounds of the active centres. Returns the rows' two lowest keys, and the best places."""
    active, bounds, margin, zero = scratch.active, scratch.lower_bounds, table.form.margin, np.int64(0)
    if table.form.is_bytes:
        return _score_bytes(
            table.full, margin, active, table.arange, zero, count, quantised, panel, bounds, coming
        )
    return score_shorts(
        table.full, margin, active, table.arange, zero, count, quantised, panel, bounds, coming
    )


@inline
def upper_of(
    table: QuantisedCenters, keys: Vec, labels: np.ndarray, at: int, quantised: np.ndarray, panel: int
) -> Vec:
    """Bounds on the distances, from the keys of the centres `labels[at : at + WIDTH]`. Int16 needs no labels.

    In int16, a centre at the distance D has a norm of at most |x| + D, so an error of the row's + `move` D.
    """
    errors, norms, form = fact_of(quantised, panel, ERRORS), fact_of(quantised, panel, NORMS), table.form
    if form.is_bytes:
        squared = key_upper(keys) + errors * gather(table.full.errors, labels, at) * -2
        return root(upper_bound_of(squared, norms, form.margin)) * ROUND_UP
    return reach_of(form, root(upper_bound_of(key_upper(keys), norms, form.margin)), quantised, panel)


@inline
def reach_of(form: Format, distances: Vec, quantised: np.ndarray, panel: int) -> Vec:
    """A centre is farther off than `distances` if the root of its lower bound exceeds this *reach*."""
    errors = fact_of(quantised, panel, ERRORS) * (0 if form.is_bytes else 2)
    return fma(distances, float32(1) + form.move, errors) * ROUND_UP


@inline
def lanes_in_reach(place: int, reach: Vec, scratch: Scratch) -> int:
    return bits(load(scratch.lower_bounds, place * WIDTH) > reach * reach) ^ ALL_LANES


@routine
def list_in_reach(places: np.ndarray, start: int, stop: int, reach: Vec, size: int, scratch: Scratch) -> int:
    """Add the `places[start:stop]` that some row reaches to a shortlist of `size`. Returns its new size."""
    end = np.uint64(size)
    for at in range(np.uint64(start), np.uint64(stop)):
        place = places[at]
        near = lanes_in_reach(place, reach, scratch)
        scratch.shortlist[end], scratch.near[end] = place, near
        end += np.uint64(near != 0)
    return int(np.int64(end))
