"""Elkan's algorithm (2003), with a bound for each centre and *block* of rows instead of each row.

Rows are sorted by their first label, so the rows of a block are near the same few centres and can share
bounds. The rows are quantised, and kept in that form as far as memory allows.

Each row has an upper bound on the distance to its centre. A block's *gap* for a centre c is at most |x - c|
less that upper bound, for each of its rows x. A gap falls by the distance that c moves. The centre is
*active*, and is scored again, once its gap is no more than `own_drift`: how far the rows' own centres have
moved since the block was last scored.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint32

from kentroid.kernels.assign.elkan_scoring import (
    QuantisedCenters,
    Scratch,
    list_in_reach,
    reach_of,
    rows_after,
    score_active,
    upper_of,
)
from kentroid.kernels.assign.quantisation import NORMS, quantise_panel
from kentroid.kernels.assign.sketch import sketch_panel
from kentroid.kernels.assign.sketch_scoring import score_by_sketches
from kentroid.kernels.data.dense import Dense, prefetch_row
from kentroid.kernels.data.scaling import HUGE, INFINITY, ROUND_DOWN, ROUND_UP, ZERO, Scaling
from kentroid.kernels.distances.exact import flags_of, squared_distance
from kentroid.kernels.jit import Array1D, Array2D, Array3D, inline, kernel
from kentroid.kernels.simd.ranking import ALL_LANES, key_lower, list_lanes
from kentroid.kernels.simd.vector import (
    WIDTH,
    bits,
    first_bit,
    gather,
    highest,
    load,
    lowest,
    maximum,
    minimum,
    root,
    splat,
    store,
)

EXACT_COST = 12  # about how many int16 distances take as long as one in float64
_MIN_SKETCHED = 12  # with no more active centres than this, a pass over the sketches would save too little
_PAGE = 4096  # bytes: the CPU prefetches shorter panels by itself
HAS_GAPS, _IS_QUANTISED = 1, 2
_BYTES_LOSE = 32  # with a distance in float64 for this many in bytes, int16 is faster by far
_PATIENCE = 16_384  # distances in float64 that a task may waste, so that a few unlucky rows decide nothing
TOO_COARSE = 4
"""A flag beside those of `distances.exact`: a pass without bounds has stopped, since bytes do not pay."""


class Blocks(NamedTuple):
    """The state of the rows, in sorted order and padded to whole panels with repeats of the last."""

    rows: Array1D[np.uint32]
    own: Array1D[np.uint32]  # their labels
    upper: Array1D[np.float32]
    row_gaps: Array1D[np.float32]  # from a pass without bounds: each row's gap for all centres but its own
    gaps: Array2D[np.float32]  # (blocks, padded k), or empty for a pass without bounds
    own_drift: Array1D[np.float32]  # (blocks,)
    ready: Array1D[np.uint8]  # (blocks,): 0 at first, then HAS_GAPS, then _IS_QUANTISED too
    quantised: Array3D[np.int32]  # the first panels
    sketches: Array3D[np.int32]  # theirs; zeros until first needed
    block_panels: int


@inline
def bytes_lose(scored: int, worked: int) -> bool:
    return _BYTES_LOSE * (worked - _PATIENCE) > scored


@inline
def _list_active(
    state: Blocks, block: int, start: int, stop: int, drifts: np.ndarray, k: int, scratch: Scratch
) -> tuple[int, float]:
    """Lower a block's gaps by the drifts. Returns the count of active centres and the new `own_drift`."""
    gaps, line = state.gaps, block * state.gaps.shape[1]
    if not state.ready[block]:
        state.ready[block] = HAS_GAPS
        row_gaps = splat(INFINITY)
        for at in range(start, stop, WIDTH):
            row_gaps = minimum(load(state.row_gaps, at), row_gaps)
        for first in range(0, k, WIDTH):
            store(gaps, line + first, splat(lowest(row_gaps)))
        for at in range(start, stop):
            gaps[block, state.own[at]] = -1
    moved = splat(ZERO)
    for at in range(start, stop, WIDTH):
        moved = maximum(gather(drifts, state.own, at), moved)
    own_drift = (highest(moved) + state.own_drift[block]) * ROUND_UP
    for first in range(0, k, WIDTH):
        left = (load(gaps, line + first) - load(drifts, first)) * ROUND_DOWN
        store(gaps, line + first, left)
        scratch.masks[uint32(first) // WIDTH] = bits(left > own_drift) ^ ALL_LANES
    return list_lanes(scratch.masks, k, scratch.active), own_drift


@inline
def _label_exactly(
    data: Dense, centers: np.ndarray, state: Blocks, at: int, size: int, unsure: int, scratch: Scratch
) -> tuple[int, int]:
    """Label in float64 the `unsure` lanes, and those that reach several of the shortlist's `size` centres.

    Returns the flags and the number of distances.
    """
    exact, tied, seen, worked = scratch.exact, 0, 0, 0
    for entry in range(size):
        unsure |= seen & scratch.near[entry]
        seen |= scratch.near[entry]
    left = unsure
    while left:
        exact[first_bit(left)] = np.inf
        prefetch_row(data, state.rows[at + first_bit(left)])
        left &= left - 1
    for entry in range(size):
        near = unsure & scratch.near[entry]
        while near:
            lane, j = first_bit(near), scratch.active[scratch.shortlist[entry]]
            near &= near - 1
            worked += 1
            squared = squared_distance(data, state.rows[at + lane], centers, j)
            if squared < exact[lane]:
                exact[lane], state.own[at + lane] = squared, j
                tied &= ~(1 << lane)
            elif squared == exact[lane]:
                tied |= 1 << lane
    flags = 0
    while unsure:
        flags |= flags_of(exact[first_bit(unsure)], tied >> first_bit(unsure) & 1 != 0)
        unsure &= unsure - 1
    return flags, worked


@kernel
def assign_blocks(
    data: Dense,
    scaling: Scaling,
    centers: Array2D[np.float64],
    table: QuantisedCenters,
    state: Blocks,
    labels: Array1D[np.int32],
    first: int,
    last: int,
    scratch: Scratch,
) -> tuple[int, int, int]:
    """Bring the labels of the blocks first:last up to date.

    Returns the flags, and how many distances were quantised and how many exact.
    """
    k, active, bounds, new_gaps = centers.shape[0], scratch.active, scratch.lower_bounds, scratch.new_gaps
    bounded, n = state.gaps.shape[0] > 0, state.rows.shape[0]
    sketch_length, shrink = table.basis.words.shape[0], (np.float32(1) - table.form.move) * ROUND_DOWN
    for j in range(0, k, WIDTH):
        store(active, j, load(table.arange, j))
    flags = scored = worked = 0
    zero = np.int64(0)  # a literal 0 would be compiled separately
    for block in range(first, last):
        start, count, is_quantised = block * state.block_panels * WIDTH, k, False
        stop = start + state.block_panels * WIDTH if start + state.block_panels * WIDTH < n else n
        if bounded:
            is_quantised = state.ready[block] == _IS_QUANTISED
            count, own_drift = _list_active(state, block, start, stop, table.drifts, k, scratch)
            if count == 1:
                state.own_drift[block] = own_drift
                continue
        store(active, count, splat(uint32(k)))

        risen = splat(-INFINITY)
        for at in range(start, stop, WIDTH):
            kept = at // WIDTH < state.quantised.shape[0]
            quantised, panel = (state.quantised, at // WIDTH) if kept else (scratch.quantised, 0)
            is_fresh = not (kept and is_quantised)
            if is_fresh:
                quantise_panel(
                    data, state.rows, at, scaling, table.form, HUGE, scratch.buffers, quantised, panel
                )
            coming = (zero, zero) if bounded else rows_after(data, at)
            if not is_fresh and quantised.strides[0] > _PAGE:
                address = np.int64(quantised.ctypes.data) + (panel + 1) * quantised.strides[0]
                coming = address, address + quantised.strides[0]
            # A sketch that is not kept must be made again, which costs `sketch_length` distances.
            if sketch_length and count > (_MIN_SKETCHED if kept else 2 * sketch_length):
                sketches = state.sketches if kept else scratch.sketches
                if not (kept and sketches[panel, sketches.shape[1] - NORMS, 0]):
                    sketch_panel(table.basis, quantised, panel, scratch.along, sketches, panel)
                best, second, positions, rivals, in_full = score_by_sketches(
                    table, count, is_fresh, quantised, panel, sketches, coming, scratch
                )
                places = scratch.shortlist
                scored += in_full + WIDTH * count * sketches.shape[1] // quantised.shape[1]
            else:
                best, second, positions = score_active(table, count, quantised, panel, coming, scratch)
                places, rivals = table.arange, count
                scored += WIDTH * count
            before = load(state.own, at)
            store(state.own, at, positions)
            store(state.own, at, gather(active, state.own, at))
            upper = upper_of(table, best, state.own, at, quantised, panel)
            reach = reach_of(table.form, upper, quantised, panel)
            row_gaps = (minimum(root(key_lower(second)), HUGE) - reach) * shrink
            if bits(row_gaps > ZERO) != ALL_LANES:
                size = list_in_reach(places, zero, rivals, reach, zero, scratch)
                far = bits(reach == INFINITY)
                new_flags, distances = _label_exactly(data, centers, state, at, size, far, scratch)
                flags, worked = flags | new_flags, worked + distances
                if table.form.is_bytes and not bounded and bytes_lose(scored, worked):
                    return TOO_COARSE, scored, worked
            # Write only the changes: the rows are scattered in `labels`, where threads share cache lines.
            changed = bits(load(state.own, at) != before) if bounded else ALL_LANES
            while changed:
                labels[state.rows[at + first_bit(changed)]] = state.own[at + first_bit(changed)]
                changed &= changed - 1

            if bounded:
                risen = maximum(upper - load(state.upper, at), risen)
                for place in range(count):
                    lower = minimum(root(maximum(load(bounds, place * WIDTH), ZERO)), HUGE)
                    least = lowest(lower - reach) * shrink
                    new_gaps[place] = least if at == start or least < new_gaps[place] else new_gaps[place]
            else:
                store(state.row_gaps, at, row_gaps)
            store(state.upper, at, upper)

        if bounded:
            # The inactive centres' gaps lose only the real rise of the upper bounds, not all of `own_drift`.
            rise = highest(risen)
            rise *= ROUND_UP if rise > 0 else ROUND_DOWN
            line = block * state.gaps.shape[1]
            for at in range(line, line + k, WIDTH):
                store(state.gaps, at, (load(state.gaps, at) - rise) * ROUND_DOWN)
            for place in range(count):
                state.gaps[block, active[place]] = new_gaps[place]
            state.own_drift[block], state.ready[block] = 0, _IS_QUANTISED
    return flags, scored, worked
