"""Sorting rows into the blocks of `BlockElkan`, within a budget of memory."""

import math
from collections.abc import Sequence

import numpy as np

from kentroid.kernels.assign.elkan import HAS_GAPS, Blocks
from kentroid.kernels.simd.tile import aligned_zeros, padded
from kentroid.kernels.simd.vector import WIDTH

_WINDOW, _WINDOW_PER_CENTER = 1 << 18, 512
"""Rows sorted together. More give blocks with fewer labels, but scatter the reads of a mapped file."""


def unsorted(n: int) -> Blocks:
    """The state for a pass without bounds."""
    size = padded(n)
    rows = np.arange(size, dtype=np.uint32)
    rows[n:] = n - 1
    own, upper, row_gaps = np.empty(size, np.uint32), np.empty(size, np.float32), np.empty(size, np.float32)
    gaps, own_drift, ready = np.empty((0, 0), np.float32), np.empty(0, np.float32), np.empty(0, np.uint8)
    no_panels = np.empty((0, 0, 0), np.int32)
    return Blocks(rows, own, upper, row_gaps, gaps, own_drift, ready, no_panels, no_panels, block_panels=1)


def sorted_by_label(state: Blocks, n: int, k: int) -> np.ndarray:
    """Sort the state in place, and return the order of the rows."""
    window = max(_WINDOW, _WINDOW_PER_CENTER * k)
    columns = state.rows, state.own, state.upper, state.row_gaps
    for start in range(0, n, window):
        part = slice(start, min(start + window, n))
        order = state.own[part].astype(np.min_scalar_type(k)).argsort(kind="stable")
        for column in columns:
            column[part] = column[part].take(order)
    for column in columns:
        column[n:] = column[n - 1]
    return state.rows


def with_bounds(state: Blocks, k: int, shapes: Sequence[tuple[int, int]], budget: int) -> Blocks:
    """Add room for gaps, and for panels of quantised rows and of sketches, which have these `shapes`.

    On a small budget, blocks are longer and fewer rows are kept. Gaps that are already there stay.
    """
    panels, line_bytes = len(state.rows) // WIDTH, 4 * padded(k)
    panel_bytes = 4 * sum(map(math.prod, shapes))
    keeps_panels = panels * panel_bytes < 2 * budget  # a small share of them is not worth its memory
    if not len(state.gaps):
        for_gaps = max(budget - panels * panel_bytes, budget // 4) if keeps_panels else budget // 2
        block_panels = -(-panels * line_bytes // for_gaps)
        gaps = np.empty((-(-panels // block_panels), padded(k)), np.float32)
        own_drift, ready = np.zeros(len(gaps), np.float32), np.zeros(len(gaps), np.uint8)
        state = state._replace(gaps=gaps, own_drift=own_drift, ready=ready, block_panels=block_panels)
    kept = min(panels, max(0, budget - state.gaps.nbytes) // panel_bytes) if keeps_panels else 0
    quantised, sketches = (aligned_zeros((kept, *shape), np.int32) for shape in shapes)
    return state._replace(quantised=quantised, sketches=sketches, ready=state.ready.clip(max=HAS_GAPS))
