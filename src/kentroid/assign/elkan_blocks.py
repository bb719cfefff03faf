"""Laying rows out in bundles, within a budget of memory."""

import math

import numpy as np

from kentroid.kernels.assign.elkan import Blocks
from kentroid.kernels.assign.quantisation import panel_shape
from kentroid.kernels.simd.tile import aligned_zeros, padded
from kentroid.kernels.simd.vector import WIDTH


def unsorted(n: int) -> Blocks:
    """The state for a pass without bounds."""
    size = padded(n)
    rows = np.arange(size, dtype=np.uint32)
    rows[n:] = n - 1
    own, upper, row_gaps = np.empty(size, np.uint32), np.empty(size, np.float32), np.empty(size, np.float32)
    no_gaps, no_panels = np.empty((0, 0), np.float32), np.empty((0, 0, 0), np.int32)
    return Blocks(
        rows,
        own,
        upper,
        row_gaps,
        no_gaps,
        np.empty(0, np.float32),
        np.empty(0, np.uint8),
        no_panels,
        no_panels,
        1,
    )


def sorted_by_label(state: Blocks, n: int, k: int) -> np.ndarray:
    """Sort the state in place, and return the order of the rows."""
    window = max(1 << 18, 512 * k)  # sorting in windows keeps the reads of a mapped file local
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
    """Add room for slack and codes. Short of bytes, bundles grow and fewer codes are kept."""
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
    return state._replace(
        gaps=gaps,
        own_drift=own_drift,
        ready=ready,
        quantised=quantised,
        sketches=sketches,
        block_panels=block_panels,
    )
