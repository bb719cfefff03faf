"""Each row's few nearest centres, exactly.

A row first meets, in float64, the centres with its lowest quantised bounds. The farthest of the few that it
keeps then sets its reach, and it meets the other centres within that.
"""

import numpy as np
from numpy import int32

from kentroid.kernels.assign.elkan import TOO_COARSE, bytes_lose
from kentroid.kernels.assign.elkan_scoring import (
    QuantisedCenters,
    Scratch,
    lanes_in_reach,
    list_in_reach,
    reach_of,
    rows_after,
    score_active,
)
from kentroid.kernels.assign.quantisation import SHORTEST, quantise_panel
from kentroid.kernels.data.dense import Dense
from kentroid.kernels.data.scaling import HUGE, INFINITY, ROUND_UP, Scaling
from kentroid.kernels.distances.exact import NOT_FINITE, squared_distance
from kentroid.kernels.jit import Array2D, inline, kernel
from kentroid.kernels.simd.vector import (
    WIDTH,
    Vec,
    first_bit,
    load,
    maximum,
    minimum,
    narrow,
    root,
    splat,
    store,
    where,
)

GROUPS_PER_WANTED = 4  # with this many, the first meeting has about 1.15 times the centres that are wanted
_BISECTIONS = 14  # they narrow the range from `SHORTEST` to 1 down to 0.2%


@inline
def _first_reach(bounds: np.ndarray, k: int, wanted: int, minima: np.ndarray) -> Vec:
    """About the root of each row's `wanted` lowest bound, from the minima of groups of centres.

    A group takes centres at even steps, since neighbours often have consecutive numbers.
    """
    groups = minima.shape[0]
    for first in range(0, k, groups):
        for group in range(groups if first + groups < k else k - first):
            so_far = load(minima, group * WIDTH) if first else splat(INFINITY)
            store(minima, group * WIDTH, minimum(load(bounds, (first + group) * WIDTH), so_far))
    low, high = splat(INFINITY), splat(SHORTEST)
    for group in range(groups):
        low, high = minimum(load(minima, group * WIDTH), low), maximum(load(minima, group * WIDTH), high)
    low = maximum(low, SHORTEST)
    for _ in range(_BISECTIONS):
        middle, below = root(low) * root(high), splat(int32(0))
        for group in range(groups):
            below = where(load(minima, group * WIDTH) <= middle, below + 1, below)
        low, high = where(below < wanted, middle, low), where(below < wanted, high, middle)
    return root(high) * ROUND_UP


@inline
def _insert(value: float, center: int, squared: np.ndarray, indices: np.ndarray, row: int) -> None:
    """Into a row's sorted list, if it belongs there. Among equals, the lower number comes first."""
    wanted = at = np.uint64(squared.shape[1])
    while at and (value, center) < (squared[row, at - np.uint64(1)], indices[row, at - np.uint64(1)]):
        at -= np.uint64(1)
        if at + np.uint64(1) < wanted:
            squared[row, at + np.uint64(1)], indices[row, at + np.uint64(1)] = (
                squared[row, at],
                indices[row, at],
            )
    if at < wanted:
        squared[row, at], indices[row, at] = value, center


@kernel
def find_few(
    data: Dense,
    scaling: Scaling,
    centers: Array2D[np.float64],
    table: QuantisedCenters,
    minima: Array2D[np.float32],
    indices: Array2D[np.int32],
    squared: Array2D[np.float64],
    scratch: Scratch,
) -> int:
    """Fill `indices` and `squared`, nearest first. Returns the flags."""
    k, wanted, panels, zero = centers.shape[0], indices.shape[1], scratch.quantised, np.int64(0)
    for j in range(0, k, WIDTH):
        store(scratch.active, j, load(table.arange, j))
    store(scratch.active, k, splat(np.uint32(k)))
    flags = worked = 0
    for start in range(0, data.n, WIDTH):
        size = data.n - start if data.n - start < WIDTH else WIDTH
        store(scratch.lanes, 0, minimum(load(table.arange, 0) + start, data.n - 1))
        quantise_panel(data, scratch.lanes, zero, scaling, table.form, HUGE, scratch.buffers, panels, zero)
        score_active(table, k, panels, zero, rows_after(data, start), scratch)
        for row in range(start, start + size):
            for at in range(wanted):
                squared[row, at], indices[row, at] = np.inf, 0
        reach = first_reach = _first_reach(scratch.lower_bounds, k, wanted, minima)
        for is_second in range(2):
            for entry in range(list_in_reach(table.arange, zero, k, reach, zero, scratch)):
                j, near = scratch.shortlist[entry], scratch.near[entry] & (1 << size) - 1
                if is_second:
                    near &= ~lanes_in_reach(j, first_reach, scratch)
                while near:
                    row = start + first_bit(near)
                    near &= near - 1
                    worked += 1
                    _insert(squared_distance(data, row, centers, j), j, squared, indices, row)
            for lane in range(size):
                scratch.exact[lane] = squared[start + lane, wanted - 1]
            farthest = narrow(root(load(scratch.exact, 0)) * scaling.scale) + SHORTEST
            reach = reach_of(table.form, farthest, panels, zero)
        for lane in range(size):
            flags |= 0 if scratch.exact[lane] < np.inf else NOT_FINITE
        if table.form.is_bytes and bytes_lose((start + size) * k, worked - 2 * wanted * (start + size)):
            return TOO_COARSE
    return flags
