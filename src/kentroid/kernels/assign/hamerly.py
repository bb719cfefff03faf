"""Hamerly's algorithm (2010) in float32, with his two bounds held as one number for each row.

A row's *gap* is a lower bound on the distance to its second nearest centre, less an upper bound on the
distance to its nearest. While the gap is positive, the label cannot change. The other rows are *stale*: they
are gathered into panels and compared with the centres. With many centres they are first sorted by label, so
that a batch needs only the centres in a ball around its own (Newling and Fleuret 2016).
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32, uint32

from kentroid.kernels.assign.hamerly_centers import PackedCenters, centers_within
from kentroid.kernels.data.dense import Dense, prefetch_row
from kentroid.kernels.data.scaling import (
    HUGE,
    INFINITY,
    ROUND_DOWN,
    ROUND_UP,
    ZERO,
    Scaling,
    bounds_of_differences,
    less_margin,
    scale_panel,
    upper_bound_of,
)
from kentroid.kernels.distances.exact import flags_of, nearest_exact
from kentroid.kernels.jit import Array1D, Array2D, Array3D, inline, kernel
from kentroid.kernels.simd.ranking import (
    ALL_LANES,
    KEY_POSITIONS,
    key_lower,
    key_upper,
    list_lanes,
    no_keys,
    positions_after,
    update_top_two,
)
from kentroid.kernels.simd.tile import (
    HEIGHT,
    aligned_zeros,
    make_tile,
    product,
    squares_tile,
)
from kentroid.kernels.simd.vector import (
    WIDTH,
    Vec,
    bits,
    first_bit,
    fma,
    gather,
    highest,
    load,
    maximum,
    minimum,
    root,
    splat,
    store,
    where,
)

_BATCH = 256  # rows scaled at once: more share the fixed costs, fewer stay in the cache
MANY_CENTERS = 100  # from about here, the centres that the ball rules out repay the sort by label
_MIN_STALE = 8  # rows for each centre; with fewer, batches of one label would leave most lanes empty
_BALL = float32(2.02)  # 2 by the triangle inequality, and 1% more so that the farthest row keeps a gap
_PREFETCH_FROM = 6  # features; shorter rows share cache lines, so a prefetch for each gains little
_product_tile = make_tile(product, HEIGHT)
_LANE = np.arange(WIDTH, dtype=int32)
_NORM, _TO_OWN, _GAP, _LIMIT = (_BATCH * line for line in range(4))


class Scratch(NamedTuple):
    stale: Array1D[np.uint32]  # rows whose gap is no longer positive
    grouped: Array1D[np.uint32]  # the same, by label
    ends: Array1D[np.int32]  # where each label's rows end in `grouped`
    candidates: Array1D[np.uint32]  # the centres that a batch is compared with
    rivals: Array1D[np.uint32]  # those that a near-tie is decided among
    panels: Array3D[np.float32]  # a batch, scaled
    values: Array1D[np.float32]  # four floats for each of its rows
    nearest: Array1D[np.int32]  # and their places in `candidates`
    point: Array1D[np.float32]  # one scaled row or centre
    masks: Array1D[np.uint32]  # for `list_lanes`


def make_scratch(rows: int, k: int, d: int) -> Scratch:
    return Scratch(
        np.empty(rows + 2 * WIDTH, uint32),
        np.empty(rows + 2 * WIDTH, uint32),
        np.empty(k, int32),
        np.empty(k + 2 * WIDTH, uint32),
        np.empty(k + 2 * WIDTH, uint32),
        aligned_zeros((_BATCH // WIDTH, d, WIDTH)),
        np.empty(4 * _BATCH, float32),
        np.empty(_BATCH, int32),
        np.empty(d, float32),
        np.empty(max(rows, k) // WIDTH + 1, uint32),
    )


@inline
def _find_stale(
    n: int, labels: np.ndarray, gaps: np.ndarray, gap_losses: np.ndarray, scratch: Scratch
) -> int:
    for row in range(0, n, WIDTH):
        left = (load(gaps, row) - gather(gap_losses, labels, row)) * ROUND_DOWN
        store(gaps, row, left)
        scratch.masks[uint32(row) // WIDTH] = bits(left > ZERO) ^ ALL_LANES
    return list_lanes(scratch.masks, n, scratch.stale)


@inline
def _group_by_label(
    labels: np.ndarray, stale: np.ndarray, count: int, grouped: np.ndarray, ends: np.ndarray
) -> None:
    for j in range(ends.shape[0]):
        ends[j] = 0
    for at in range(count):
        ends[uint32(labels[stale[at]])] += 1
    start = 0
    for j in range(ends.shape[0]):
        ends[j], start = start, start + ends[j]
    for at in range(count):
        label = uint32(labels[stale[at]])
        grouped[uint32(ends[label])] = stale[at]
        ends[label] += 1


@inline
def _nearest_two(
    packed: PackedCenters,
    candidates: np.ndarray,
    count: int,
    panels: np.ndarray,
    panel: int,
    norms: Vec,
    by_differences: bool,
) -> tuple[Vec, Vec, Vec]:
    """For each row: an upper bound for its nearest candidate, a lower bound for the rest, and its place.

    Differences take more operations than products, but lose no precision far from the origin.
    """
    d, low = panels.shape[1], less_margin(norms, packed.margin)
    addends = packed.penalties if by_differences else packed.norms
    best = second = no_keys()
    positions = splat(int32(0))
    for first in range(0, count, KEY_POSITIONS):
        before = best
        for at in range(first, first + KEY_POSITIONS if first + KEY_POSITIONS < count else count, HEIGHT):
            if by_differences:
                sums = squares_tile(packed.scaled, candidates, at, panels, panel, 0, d)
            else:
                sums = _product_tile(packed.flat, candidates, at, panels, panel, 0, d, low)
            for r in range(HEIGHT):
                best, second = update_top_two(
                    sums[r] + addends[candidates[uint32(at + r)]], at + r, best, second
                )
        positions = positions_after(first, before, best, positions)
    if by_differences:
        upper, lower = bounds_of_differences(key_upper(best), key_lower(second), norms, packed.margin)
        return upper, maximum(lower, ZERO), positions
    return upper_bound_of(key_upper(best), norms, packed.margin), key_lower(second), positions


@inline
def _is_run(rows: np.ndarray, start: int, size: int) -> bool:
    """Whether rising rows make a whole batch with no gap."""
    return size == _BATCH and rows[start + size - 1] - rows[start] == size - 1


@inline
def _scale_batch(
    data: Dense,
    rows: np.ndarray,
    start: int,
    size: int,
    scaling: Scaling,
    packed: PackedCenters,
    own: int,
    scratch: Scratch,
) -> float:
    """Scale a batch. If its rows share the label `own`, return an upper bound on their distances to it."""
    panels, values, margin, d = scratch.panels, scratch.values, packed.margin, data.d
    farthest = splat(ZERO)
    for at in range(0, size, WIDTH):
        scale_panel(data, rows, start + at, scaling, panels, at // WIDTH)
    for at in range(0, size, WIDTH):
        norms = products = to_own = splat(ZERO)
        for f in range(d):
            column = load(panels, at * d + f * WIDTH)
            norms = fma(column, column, norms)
            products = fma(column, packed.flat[own, f], products)
        norms = where(norms < HUGE, norms, INFINITY)
        if own >= 0:
            to_own = root(
                upper_bound_of(products + less_margin(norms, margin) + packed.norms[own], norms, margin)
            )
            to_own = where(load(_LANE, 0) < size - at, to_own, ZERO)
            farthest = maximum(to_own, farthest)
        store(values, _NORM + at, norms)
        store(values, _TO_OWN + at, to_own)
    return highest(farthest)


@kernel
def assign_rows(
    data: Dense,
    scaling: Scaling,
    centers: Array2D[np.float64],
    packed: PackedCenters,
    labels: Array1D[np.int32],
    gaps: Array1D[np.float32],
    first_pass: bool,
    scratch: Scratch,
) -> tuple[int, int]:
    """Bring `labels` up to date. Returns the flags and the number of distances scored.

    `labels` and `gaps` are padded to whole vectors. If `first_pass`, they hold nothing yet.
    """
    rows, grouped, ends, candidates, rivals, panels, values, nearest, point, masks = scratch
    k, margin = centers.shape[0], packed.margin
    if first_pass:
        count = data.n
        for first in range(0, count, WIDTH):
            store(rows, first, load(_LANE, 0) + first)
    else:
        count = _find_stale(data.n, labels, gaps, packed.gap_losses, scratch)
    by_label = not first_pass and k >= MANY_CENTERS and count >= _MIN_STALE * k
    if by_label:
        _group_by_label(labels, rows, count, grouped, ends)
        rows = grouped
    for spare in range(2 * WIDTH):
        rows[count + spare] = 0
    for j in range(k + HEIGHT):
        candidates[j] = j if j < k else k

    flags = scored = start = settled = 0
    by_differences = False
    while start < count:
        own = labels[rows[start]] if by_label else -1
        size = (ends[own] if by_label else count) - start
        size = size if size < _BATCH else _BATCH
        farthest = _scale_batch(data, rows, start, size, scaling, packed, own, scratch)
        met, radius = k, INFINITY
        if by_label:
            # If |c - own| > 2 |x - own|, then c is farther from x than `own` is.
            radius = _BALL * farthest
            met = centers_within(
                packed.scaled[own],
                packed.norms[own],
                radius * radius * ROUND_UP,
                packed,
                masks,
                candidates,
            )
        scored += size * met
        # Once over 1% of the rows have needed float64, products are too coarse for this data.
        by_differences = by_differences or settled > 8 + start // 100

        for at in range(0, size, WIDTH):
            ahead = start + size + at  # the next batch arrives while this one is scored
            if (by_label or data.d >= _PREFETCH_FROM) and ahead < count:
                for lane in range(WIDTH):
                    prefetch_row(data, rows[uint32(ahead + lane)])
            norms = load(values, _NORM + at)
            upper, second, places = _nearest_two(
                packed, candidates, met, panels, at // WIDTH, norms, by_differences
            )
            beyond = splat(radius * ROUND_DOWN) - load(values, _TO_OWN + at) * ROUND_UP
            lower = minimum(beyond, root(second))
            store(values, _GAP + at, lower * ROUND_DOWN - root(upper) * ROUND_UP)
            store(values, _LIMIT + at, upper)
            store(nearest, at, minimum(places, met - 1))

        if not by_label and _is_run(rows, start, size):
            for at in range(0, size, WIDTH):
                store(labels, rows[start] + at, load(nearest, at))
                store(gaps, rows[start] + at, load(values, _GAP + at))
        else:
            for at in range(size):
                row = rows[uint32(start + at)]
                labels[row], gaps[row] = candidates[uint32(nearest[at])], values[uint32(_GAP + at)]
        for first in range(0, size, WIDTH):
            unsure = bits(load(values, _GAP + first) > ZERO) ^ ALL_LANES
            while unsure and first + first_bit(unsure) < size:
                lane = first_bit(unsure)
                unsure &= unsure - 1
                for f in range(data.d):
                    point[f] = panels[first // WIDTH, f, lane]
                at, row = first + lane, rows[start + first + lane]
                close = centers_within(
                    point,
                    less_margin(values[_NORM + at], margin),
                    values[_LIMIT + at],
                    packed,
                    masks,
                    rivals,
                )
                labels[row], least, tied = nearest_exact(data, row, centers, rivals, close)
                flags |= flags_of(least, tied)
                settled += not tied
        start += size
    return flags, scored
