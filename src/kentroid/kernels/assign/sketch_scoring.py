"""Scoring a panel by its sketches first, and in full only against the centres that those leave in reach."""

import numpy as np
from numpy import float32, int32, uint64

from kentroid.kernels.assign.elkan_scoring import (
    QuantisedCenters,
    Scratch,
    list_in_reach,
    reach_of,
    score_shorts,
    score_sketches,
    upper_of,
)
from kentroid.kernels.assign.integer_products import add_short_products
from kentroid.kernels.assign.quantisation import NORMS, UNITS, words_in
from kentroid.kernels.data.scaling import less_margin
from kentroid.kernels.jit import inline, routine
from kentroid.kernels.simd.ranking import ALL_LANES, KEY_POSITIONS, append_lanes
from kentroid.kernels.simd.tile import HEIGHT
from kentroid.kernels.simd.vector import (
    WIDTH,
    Vec,
    bits,
    bits_of_floats,
    count_bits,
    first_bit,
    gather,
    load,
    minimum,
    prefetch,
    splat,
    store,
    total,
    where,
)

FEW_LANES = WIDTH // 6  # a centre takes about as long against this many single rows as against the panel
_LANE_NUMBERS, _WIDTH_BITS = np.arange(WIDTH, dtype=int32), WIDTH.bit_length() - 1
_AHEAD = 4  # centres to prefetch: early enough to hide a cache miss, late enough to stay in the cache


@inline
def _score_singly(
    table: QuantisedCenters, count: int, quantised: np.ndarray, panel: int, scratch: Scratch
) -> None:
    """Replace the bounds that `singles` lists, from the rows as `quantise_panel` has left them."""
    centers, rows, width = table.full, scratch.buffers.words, words_in(quantised)
    units = quantised[panel, quantised.shape[1] - UNITS].view(float32)
    norms = quantised[panel, quantised.shape[1] - NORMS].view(float32)
    for at in range(count):
        place, lane = divmod(uint64(scratch.singles[at]), uint64(WIDTH))
        coming = scratch.singles[at + _AHEAD if at + _AHEAD < count else at] // WIDTH
        address = np.int64(centers.words.ctypes.data) + 4 * width * scratch.active[coming]
        j, sums = scratch.active[place], splat(int32(0))
        for word in range(0, width, WIDTH):
            for offset in range(0, 4 * WIDTH, 64):
                prefetch(address + 4 * word + offset)
            row = load(rows, np.int64(lane) * rows.shape[1] + word)
            sums = add_short_products(row, load(centers.words, j * width + word), sums)
        low = less_margin(norms[lane], table.form.margin) + centers.norms[j]
        scratch.lower_bounds[place, lane] = float32(total(sums)) * units[lane] * centers.units[j] + low


@routine
def _score_in_full(
    table: QuantisedCenters,
    start: int,
    stop: int,
    count: int,
    few: int,
    quantised: np.ndarray,
    panel: int,
    scratch: Scratch,
) -> int:
    """Replace the bounds of the shortlist's entries start:stop. Returns how many distances that took.

    A centre near at most `few` lanes meets only those rows. `count` is the place that is infinitely far.
    """
    tiled = singles = 0
    for entry in range(start, stop):
        place, near = scratch.shortlist[entry], np.int64(scratch.near[entry])
        is_tiled = count_bits(near) > few
        scratch.tiled[tiled] = place
        tiled += is_tiled
        if few:
            singles = append_lanes(0 if is_tiled else near, place * WIDTH, scratch.singles, singles)
    _score_singly(table, singles, quantised, panel, scratch)
    for at in range(tiled + HEIGHT):
        if at >= tiled:
            scratch.tiled[at] = count
        scratch.finalists[at] = scratch.active[scratch.tiled[at]]
    zero, margin, bounds = np.int64(0), table.form.margin, scratch.lower_bounds
    listed, places = scratch.finalists, scratch.tiled
    score_shorts(table.full, margin, listed, places, zero, tiled, quantised, panel, bounds, (zero, zero))
    return WIDTH * tiled + singles


@inline
def score_by_sketches(
    table: QuantisedCenters,
    count: int,
    is_fresh: bool,
    quantised: np.ndarray,
    panel: int,
    sketches: np.ndarray,
    coming: tuple[int, int],
    scratch: Scratch,
) -> tuple[Vec, Vec, Vec, int, int]:
    """As `score_active`. Also returns the size of a shortlist with every rival, and the distances in full.

    A row's *leader*, the centre with the lowest bound from sketches, sets its first reach. A bound that is
    not replaced lies beyond the reach, so is never the lowest. `is_fresh`: the panel was just quantised.
    """
    bounds, zero, few = scratch.lower_bounds, np.int64(0), FEW_LANES * is_fresh
    _, runners_up, leaders = score_sketches(
        table.sketched,
        table.form.margin,
        scratch.active,
        table.arange,
        zero,
        count,
        sketches,
        panel,
        bounds,
        coming,
    )
    store(scratch.lanes, 0, leaders)
    size, left = zero, ALL_LANES
    while left:
        scratch.shortlist[size] = place = scratch.lanes[first_bit(left)]
        scratch.near[size] = near = bits(leaders == place)
        size, left = size + 1, left & ~near
    in_full = _score_in_full(table, zero, size, count, few, quantised, panel, scratch)
    store(scratch.lanes, 0, (leaders << _WIDTH_BITS) + load(_LANE_NUMBERS, 0))
    best, places, size = bits_of_floats(gather(bounds, scratch.lanes, 0)), leaders, zero

    for first in range(0, count, KEY_POSITIONS):  # in rounds, since the reach shrinks
        upper = upper_of(table, best, scratch.lanes, zero, quantised, panel)
        reach, start = reach_of(table.form, upper, quantised, panel), size
        last = first + KEY_POSITIONS if first + KEY_POSITIONS < count else count
        size = list_in_reach(table.arange, first, last, reach, size, scratch)
        for entry in range(start, size):
            led = bits(leaders == scratch.shortlist[entry])
            scratch.near[entry] &= ~led if few or not led else 0
        in_full += _score_in_full(table, start, size, count, few, quantised, panel, scratch)
        for entry in range(start, size):
            keys = bits_of_floats(load(bounds, scratch.shortlist[entry] * WIDTH))
            best, places = minimum(best, keys), where(keys < best, scratch.shortlist[entry], places)
    return best, where(places == leaders, runners_up, 0), places, int(size), in_full
