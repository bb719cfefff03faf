"""Assignment for short rows: one bound a row (Hamerly 2010), in float32.

A row's *slack* is at most the distance to its second centre less that to its first. While it stays
positive the label holds. The other rows are gathered into panels and meet the centres four at a time.
With many centres they are first sorted by label, so that a batch meets only the centres near its own
(the ball of Newling and Fleuret 2016).
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32, uint32

from kentroid.kernels.assign.hamerly_centers import Centers32, centers_within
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
from kentroid.kernels.jit import inline, kernel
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
from kentroid.kernels.simd.tile import aligned_zeros, make_tile, product, squared_difference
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

_BATCH = 256
MANY_CENTERS = 100
_HEIGHT = 4
_products, _differences = make_tile(product, _HEIGHT), make_tile(squared_difference, _HEIGHT)
_LANE = np.arange(WIDTH, dtype=int32)
_NORM, _TO_OWN, _GAP, _LIMIT = (_BATCH * line for line in range(4))


class Scratch(NamedTuple):
    stale: np.ndarray  # rows whose slack is used up
    grouped: np.ndarray  # the same, by label
    ends: np.ndarray  # where each label's rows end in `grouped`
    candidates: np.ndarray  # the centres that a batch meets
    rivals: np.ndarray  # the centres that a near-tie is settled among
    panels: np.ndarray  # a batch, staged
    values: np.ndarray  # four floats for each of its rows
    nearest: np.ndarray  # and their places in `candidates`
    point: np.ndarray  # one staged row or centre
    masks: np.ndarray  # for `list_lanes`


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
    centers32: Centers32,
    candidates: np.ndarray,
    count: int,
    panels: np.ndarray,
    panel: int,
    norms: Vec,
    by_differences: bool,
) -> tuple[Vec, Vec, Vec]:
    """For each row of a panel: a ceiling for its nearest candidate, a floor for the others, and its place.

    Differences take more operations than products, but keep their digits far from the origin.
    """
    d, low, addends = (
        panels.shape[1],
        less_margin(norms, centers32.margin),
        centers32.penalties if by_differences else centers32.norms,
    )
    best = second = no_keys()
    positions = splat(int32(0))
    for first in range(0, count, KEY_POSITIONS):
        before = best
        for at in range(first, first + KEY_POSITIONS if first + KEY_POSITIONS < count else count, _HEIGHT):
            if by_differences:
                sums = _differences(centers32.scaled, candidates, at, panels, panel, 0, d)
            else:
                sums = _products(centers32.flat, candidates, at, panels, panel, 0, d, low)
            for r in range(_HEIGHT):
                best, second = update_top_two(
                    sums[r] + addends[candidates[uint32(at + r)]], at + r, best, second
                )
        positions = positions_after(first, before, best, positions)
    if by_differences:
        upper_bound, lower_bound = bounds_of_differences(
            key_upper(best), key_lower(second), norms, centers32.margin
        )
        return upper_bound, maximum(lower_bound, ZERO), positions
    return upper_bound_of(key_upper(best), norms, centers32.margin), key_lower(second), positions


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
    centers32: Centers32,
    own: int,
    scratch: Scratch,
) -> float:
    """Stage a batch. If its rows share the label `own`, return at least their largest distance to it."""
    panels, values, margin, d = scratch.panels, scratch.values, centers32.margin, data.d
    farthest = splat(ZERO)
    for at in range(0, size, WIDTH):
        scale_panel(data, rows, start + at, scaling, panels, at // WIDTH)
    for at in range(0, size, WIDTH):
        norms = products = to_own = splat(ZERO)
        for f in range(d):
            column = load(panels, at * d + f * WIDTH)
            norms = fma(column, column, norms)
            products = fma(column, centers32.flat[own, f], products)
        norms = where(norms < HUGE, norms, INFINITY)
        if own >= 0:
            to_own = root(
                upper_bound_of(products + less_margin(norms, margin) + centers32.norms[own], norms, margin)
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
    centers: np.ndarray,
    centers32: Centers32,
    labels: np.ndarray,
    gaps: np.ndarray,
    first_pass: bool,
    scratch: Scratch,
) -> tuple[int, int]:
    """Bring `labels` up to date. Returns the flags and the number of distances scored.

    `labels` and `gaps` are padded to whole vectors. If `first_pass`, they hold nothing yet.
    """
    rows, grouped, ends, candidates, rivals, panels, values, nearest, point, masks = scratch
    k, margin = centers.shape[0], centers32.margin
    if first_pass:
        count = data.n
        for first in range(0, count, WIDTH):
            store(rows, first, load(_LANE, 0) + first)
    else:
        count = _find_stale(data.n, labels, gaps, centers32.gap_losses, scratch)
    by_label = not first_pass and k >= MANY_CENTERS and count >= 8 * k
    if by_label:
        _group_by_label(labels, rows, count, grouped, ends)
        rows = grouped
    for spare in range(2 * WIDTH):
        rows[count + spare] = 0
    for j in range(k + _HEIGHT):
        candidates[j] = j if j < k else k

    flags = scored = start = settled = 0
    by_differences = False
    while start < count:
        own = labels[rows[start]] if by_label else -1
        size = (ends[own] if by_label else count) - start
        size = size if size < _BATCH else _BATCH
        farthest = _scale_batch(data, rows, start, size, scaling, centers32, own, scratch)
        met, radius = k, INFINITY
        if by_label:
            # A centre more than twice as far from the batch's own as any of its rows cannot win one.
            radius = float32(2.02) * farthest
            met = centers_within(
                centers32.scaled[own],
                centers32.norms[own],
                radius * radius * ROUND_UP,
                centers32,
                masks,
                candidates,
            )
        scored += size * met
        by_differences = by_differences or settled > 8 + start // 100

        for at in range(0, size, WIDTH):
            ahead = start + size + at  # the next batch arrives while this one is scored
            if (by_label or data.d >= 6) and ahead < count:
                for lane in range(WIDTH):
                    prefetch_row(data, rows[uint32(ahead + lane)])
            norms = load(values, _NORM + at)
            upper_bound, lower_bound, places = _nearest_two(
                centers32, candidates, met, panels, at // WIDTH, norms, by_differences
            )
            beyond = splat(radius * ROUND_DOWN) - load(values, _TO_OWN + at) * ROUND_UP
            lower = minimum(beyond, root(lower_bound))
            store(values, _GAP + at, lower * ROUND_DOWN - root(upper_bound) * ROUND_UP)
            store(values, _LIMIT + at, upper_bound)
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
                    centers32,
                    masks,
                    rivals,
                )
                labels[row], least, tied = nearest_exact(data, row, centers, rivals, close)
                flags |= flags_of(least, tied)
                settled += not tied
        start += size
    return flags, scored
