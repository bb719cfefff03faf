"""Sorting rows into the blocks of `BlockElkan`, within a budget of memory."""

import math

import numpy as np

from kentroid.kernels.assign.elkan import Blocks
from kentroid.kernels.assign.quantisation import panel_shape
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


def with_bounds(state: Blocks, k: int, d: int, sketch_length: int, budget: int) -> Blocks:
    """Add room for gaps and quantised rows. On a small budget, blocks are longer and fewer rows are kept."""
    panels, line_bytes = len(state.rows) // WIDTH, 4 * padded(k)
    shapes = panel_shape(d), panel_shape(sketch_length)
    panel_bytes = 4 * sum(map(math.prod, shapes))
    keeps_panels = panels * panel_bytes < 2 * budget  # a small share of them is not worth its memory
    for_gaps = max(budget - panels * panel_bytes, budget // 4) if keeps_panels else budget // 2
    block_panels = -(-panels * line_bytes // for_gaps)
    gaps = np.empty((-(-panels // block_panels), padded(k)), np.float32)
    kept = min(panels, max(0, budget - gaps.nbytes) // panel_bytes) if keeps_panels else 0
    quantised, sketches = (aligned_zeros((kept, *shape), np.int32) for shape in shapes)
    own_drift, ready = np.zeros(len(gaps), np.float32), np.zeros(len(gaps), np.uint8)
    return Blocks(*state[:4], gaps, own_drift, ready, quantised, sketches, block_panels)
