"""Elkan's algorithm (2003), with a bound for each centre and *block* of rows instead of each row.

Rows are sorted by their first label, so the rows of a block are near the same few centres and can share
bounds. The rows are quantised to int16, and kept in that form as far as memory allows.

Each row has an upper bound on the distance to its centre. A block's *gap* for a centre c is at most |x - c|
less that upper bound, for each of its rows x. A gap falls by the distance that c moves. The centre is
*active*, and is scored again, once its gap is no more than `own_drift`: how far the rows' own centres have
moved since the block was last scored.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint32

from kentroid.kernels.assign.elkan_scoring import (
    Centers16,
    Scratch,
    bounds_of_best,
    score,
    score_by_sketches,
    shrinking,
)
from kentroid.kernels.assign.quantisation import norms_of, quantise_panel
from kentroid.kernels.assign.sketch import sketch_panel
from kentroid.kernels.data.dense import Dense, prefetch_row
from kentroid.kernels.data.scaling import HUGE, INFINITY, ROUND_DOWN, ROUND_UP, ZERO, Scaling
from kentroid.kernels.distances.exact import flags_of, squared_distance
from kentroid.kernels.jit import Array1D, Array2D, Array3D, inline, kernel
from kentroid.kernels.simd.ranking import ALL_LANES, key_lower, list_lanes
from kentroid.kernels.simd.vector import (
    WIDTH,
    Vec,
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
_HAS_GAPS, _IS_QUANTISED = 1, 2


class Blocks(NamedTuple):
    """The state of the rows, in sorted order and padded to whole panels with repeats of the last."""

    rows: Array1D[np.uint32]
    own: Array1D[np.uint32]  # their labels
    upper: Array1D[np.float32]
    row_gaps: Array1D[np.float32]  # from a pass without bounds: each row's gap for all centres but its own
    gaps: Array2D[np.float32]  # (blocks, padded k), or empty for a pass without bounds
    own_drift: Array1D[np.float32]  # (blocks,)
    ready: Array1D[np.uint8]  # (blocks,): 0 at first, then _HAS_GAPS, then _IS_QUANTISED too
    quantised: Array3D[np.int32]  # the first panels
    sketches: Array3D[np.int32]  # theirs; zeros until first needed
    block_panels: int


@inline
def _list_active(
    state: Blocks, block: int, start: int, stop: int, drifts: np.ndarray, k: int, scratch: Scratch
) -> tuple[int, float]:
    """Lower a block's gaps by the drifts. Returns the count of active centres and the new `own_drift`."""
    gaps, line = state.gaps, block * state.gaps.shape[1]
    if not state.ready[block]:
        state.ready[block] = _HAS_GAPS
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
    data: Dense,
    centers: np.ndarray,
    state: Blocks,
    at: int,
    unsure: int,
    limits: Vec,
    count: int,
    scratch: Scratch,
) -> tuple[int, int]:
    """Label the `unsure` lanes in float64, among the centres with lower bounds within `limits`.

    Returns the flags and the number of distances.
    """
    exact, tied, left, worked = scratch.exact, 0, unsure, 0
    while left:
        exact[first_bit(left)] = np.inf
        prefetch_row(data, state.rows[at + first_bit(left)])
        left &= left - 1
    for place in range(count):
        near = unsure & ~bits(load(scratch.lower_bounds, place * WIDTH) > limits)
        while near:
            lane, j = first_bit(near), scratch.active[place]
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
    centers16: Centers16,
    state: Blocks,
    labels: Array1D[np.int32],
    first: int,
    last: int,
    scratch: Scratch,
) -> tuple[int, int]:
    """Bring the labels of the blocks first:last up to date. Returns the flags and the distances scored."""
    k, active, bounds, new_gaps = centers.shape[0], scratch.active, scratch.lower_bounds, scratch.new_gaps
    bounded, n = state.gaps.shape[0] > 0, state.rows.shape[0]
    shrink, sketch_length = shrinking(centers16.error), centers16.basis.pairs.shape[0]
    for j in range(k):
        active[j] = j
    flags = scored = 0
    for block in range(first, last):
        start, count, is_quantised = block * state.block_panels * WIDTH, k, False
        stop = start + state.block_panels * WIDTH if start + state.block_panels * WIDTH < n else n
        if bounded:
            is_quantised = state.ready[block] == _IS_QUANTISED
            count, own_drift = _list_active(state, block, start, stop, centers16.drifts, k, scratch)
            if count == 1:
                state.own_drift[block] = own_drift
                continue
        store(active, count, splat(uint32(k)))

        risen = splat(-INFINITY)
        for at in range(start, stop, WIDTH):
            kept = at // WIDTH < state.quantised.shape[0]
            quantised, panel = (state.quantised, at // WIDTH) if kept else (scratch.quantised, 0)
            if not (kept and is_quantised):
                quantise_panel(data, state.rows, at, scaling, HUGE, scratch.buffers, quantised, panel)
            # A sketch that is not kept must be made again, which costs `sketch_length` distances.
            if sketch_length and count > (_MIN_SKETCHED if kept else 2 * sketch_length):
                sketches = state.sketches if kept else scratch.sketches
                if not (kept and sketches[panel, sketches.shape[1] - 1, 0]):
                    sketch_panel(centers16.basis, quantised, panel, sketches, panel)
                best, second, positions, in_full = score_by_sketches(
                    centers16, count, quantised, panel, sketches, scratch
                )
                listed = scratch.finalists
                scored += WIDTH * (in_full + count * sketch_length // data.d)
            else:
                best, second, positions = score(
                    centers16.full, active, centers16.arange, np.int64(0), count, quantised, panel, bounds
                )
                listed = active
                scored += WIDTH * count
            upper, beyond, limits = bounds_of_best(best, norms_of(quantised, panel), centers16.error)
            row_gaps = minimum(root(key_lower(second)), HUGE) * shrink - beyond
            before = load(state.own, at)
            store(state.own, at, positions)
            store(state.own, at, gather(listed, state.own, at))
            unsure = bits(row_gaps > ZERO) ^ ALL_LANES
            if unsure:
                new_flags, worked = _label_exactly(data, centers, state, at, unsure, limits, count, scratch)
                flags, scored = flags | new_flags, scored + EXACT_COST * worked
            # Write only the changes: the rows are scattered in `labels`, where threads share cache lines.
            changed = bits(load(state.own, at) != before) if bounded else ALL_LANES
            while changed:
                labels[state.rows[at + first_bit(changed)]] = state.own[at + first_bit(changed)]
                changed &= changed - 1

            if bounded:
                risen = maximum(upper - load(state.upper, at), risen)
                for place in range(count):
                    lower = minimum(root(maximum(load(bounds, place * WIDTH), ZERO)), HUGE)
                    least = lowest(lower * shrink - beyond)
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
    return flags, scored
