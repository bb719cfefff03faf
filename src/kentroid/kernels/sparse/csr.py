"""Distances from sparse rows to dense centres, in time proportional to the stored values.

The centres are stored transposed, in a *table* with a line for each feature, so a stored value is multiplied
with one contiguous line. |x|^2 + |c|^2 - 2 x.c, with a margin for rounding, rules centres out, and
`squared_distance` decides among the rest.
"""

import math
from typing import NamedTuple

import numpy as np

from kentroid.kernels.data.dense import RUN, Dense, load_run, read_one, row_factor
from kentroid.kernels.distances.exact import NOT_FINITE, flags_of
from kentroid.kernels.jit import Array1D, Array2D, Real, inline, kernel, routine
from kentroid.kernels.simd.tile import aligned_zeros, padded
from kentroid.kernels.simd.vector import fma, prefetch, store

_EPSILON = 2.0**-52
_TINY = 1e-300  # more than underflow can take from a squared distance
_CANCELLED = 1e-5
"""A squared distance below this share of the squared norms has lost digits to cancellation: redo it."""
STRETCH = 64  # lines of a table that are transposed at once, so that they stay in the cache
_AHEAD = 16  # stored values to prefetch: early enough to hide a cache miss, late enough to stay in the cache

NORM, _NORM_REST, _NONZEROS, SHIFT = range(4)
"""The lines of `Table.stats`. The squared norm comes in two parts, which hold twice the digits."""


class Sparse(NamedTuple):
    """A CSR matrix in which no row names a column twice."""

    starts: Array1D[np.int64]  # (n + 1,) int64
    columns: Array1D[np.uint32]  # uint32
    values: Dense  # one long row; the factors are those of the matrix's rows


class Table(NamedTuple):
    lines: Array2D[np.float64]  # (d, padded k)
    stats: Array2D[np.float64]  # (4, k)


def empty_table(k: int, d: int) -> Table:
    return Table(aligned_zeros((d, padded(k, RUN)), np.float64), np.zeros((4, k)))


@inline
def value_at(data: Sparse, at: int) -> float:
    return read_one(data.values, 0, at)


@inline
def _two_sum(a: float, b: float) -> tuple[float, float]:
    """a + b and its rounding error (Knuth)."""
    result = a + b
    part = result - a
    return result, (a - (result - part)) + (b - part)


@kernel
def count_repeats(data: Sparse, last_row: Array1D[np.int64]) -> int:
    """-1 if a column lies outside the matrix, otherwise how often a row repeats one."""
    repeats = 0
    for row in range(data.starts.shape[0] - 1):
        for at in range(data.starts[row], data.starts[row + 1]):
            column = data.columns[at]
            if column >= last_row.shape[0]:
                return -1
            repeats += last_row[column] == row + 1
            last_row[column] = row + 1
    return repeats


@kernel
def pack(centers: Array2D[np.float64], table: Table, first: int, last: int) -> None:
    """Write the centres first:last over their old places, and note each one's squared shift."""
    lines, stats = table
    for j in range(first, last):
        for line in range(4):
            stats[line, j] = 0.0
    for start in range(0, lines.shape[0], STRETCH):
        stop = start + STRETCH if start + STRETCH < lines.shape[0] else lines.shape[0]
        for j in range(first, last):
            norm, rest, nonzeros, shift = stats[NORM, j], stats[_NORM_REST, j], 0, 0.0
            for f in range(np.uint64(start), np.uint64(stop)):
                value = centers[j, f]
                shift += (value - lines[f, j]) * (value - lines[f, j])
                lines[f, j] = value
                norm, error = _two_sum(norm, value * value)
                rest += error
                nonzeros += value != 0
            stats[NORM, j], stats[_NORM_REST, j] = _two_sum(norm, rest)
            stats[_NONZEROS, j] += nonzeros
            stats[SHIFT, j] += shift


@routine
def squared_distance(data: Sparse, row: int, table: Table, j: int) -> float:
    """The sum of squared differences.

    Where the row stores nothing they add up to the centre's squared norm less its part in the other
    columns. That difference is taken with twice the digits, so it is as good as the plain sum.
    """
    factor, stored = row_factor(data.values, row), 0.0
    absent, rest, nonzeros = table.stats[NORM, j], table.stats[_NORM_REST, j], table.stats[_NONZEROS, j]
    for at in range(data.starts[row], data.starts[row + 1]):
        center = table.lines[data.columns[at], j]
        difference = value_at(data, at) * factor - center
        stored += difference * difference
        absent, error = _two_sum(absent, -(center * center))
        rest += error
        nonzeros -= center != 0
    absent += rest
    return stored + absent if nonzeros and absent > 0 else stored


@routine
def products(data: Sparse, row: int, lines: np.ndarray, out: np.ndarray) -> float:
    """Set `out` to the row's product with each centre, and return its squared norm."""
    width, factor, norm = lines.shape[1], row_factor(data.values, row), 0.0
    for j in range(width):
        out[j] = 0.0
    for at in range(data.starts[row], data.starts[row + 1]):
        value, line = value_at(data, at) * factor, data.columns[at] * width
        norm += value * value
        coming = data.columns[at + _AHEAD] * width if at + _AHEAD < data.columns.shape[0] else line
        for j in range(0, width, RUN):
            prefetch(lines.ctypes.data + 8 * (coming + j))
            store(out, j, fma(load_run(lines, line + j), value, load_run(out, j)))
    return norm


@inline
def _margin(data: Sparse, row: int) -> float:
    """Bounds the rounding of a filtered distance, as a share of |x|^2 + |c|^2."""
    return (data.starts[row + 1] - data.starts[row] + 8) * 2 * _EPSILON


@routine
def _nearest(data: Sparse, row: int, table: Table, lower_bounds: np.ndarray) -> tuple[int, float, int, float]:
    """The row's label, its gap (see `assign.hamerly`), the flags, and its squared norm.

    `lower_bounds` is filled for the squared distances.
    """
    norms, k = table.stats[NORM], table.stats.shape[1]
    norm = products(data, row, table.lines, lower_bounds)
    margin = _margin(data, row)
    label, best, second = 0, np.inf, np.inf
    for j in range(k):
        lower_bounds[j] = lower_bound = (norm + norms[j]) * (1 - margin) - 2 * lower_bounds[j] - _TINY
        # Selects, since a branch here is mispredicted several times for each row.
        loser, label = best if lower_bound < best else lower_bound, j if lower_bound < best else label
        best, second = lower_bound if lower_bound < best else best, loser if loser < second else second
    upper_bound = best + (norm + norms[label]) * 2 * margin + 2 * _TINY
    if second > upper_bound:
        return label, math.sqrt(second) * (1 - 8 * _EPSILON) - math.sqrt(upper_bound), 0, norm
    least, tied = np.inf, False
    for j in range(k):
        if not lower_bounds[j] > upper_bound:
            squared = squared_distance(data, row, table, j)
            tied = squared == least or (tied and squared > least)
            if squared < least:
                label, least = j, squared
    return label, 0.0, flags_of(least, tied), norm


@kernel
def assign_rows(
    data: Sparse,
    table: Table,
    gap_losses: Array1D[np.float64],
    labels: Array1D[np.int32],
    gaps: Array1D[np.float64],
    lower_bounds: Array1D[np.float64],
    start: int,
    stop: int,
) -> tuple[int, int]:
    """Bring `labels` up to date by Hamerly's algorithm. Returns the flags and the number of rows scored."""
    flags = scored = 0
    for row in range(start, stop):
        gaps[row] = (gaps[row] - gap_losses[labels[row]]) * (1 - 8 * _EPSILON)
        if not gaps[row] > 0:
            labels[row], gaps[row], row_flags, _ = _nearest(data, row, table, lower_bounds)
            flags |= row_flags
            scored += 1
    return flags, scored


@kernel
def measure(
    data: Sparse, table: Table, labels: Array1D[np.int32], out: Array1D[np.float64], start: int, stop: int
) -> None:
    for row in range(start, stop):
        out[row] = squared_distance(data, row, table, labels[row])


@kernel
def fill_distances(
    data: Sparse, table: Table, lower_bounds: Array1D[np.float64], out: Array2D[Real], start: int, stop: int
) -> bool:
    """Fill `out` for the rows start:stop, each least at its label. Returns whether all were finite."""
    norms, flags = table.stats[NORM], 0
    for row in range(start, stop):
        label, _, row_flags, norm = _nearest(data, row, table, lower_bounds)
        flags, at = flags | row_flags, row - start
        for j in range(out.shape[1]):
            squared = lower_bounds[j] + (norm + norms[j]) * _margin(data, row)
            if not lower_bounds[j] > _CANCELLED * (norm + norms[j]):
                squared = squared_distance(data, row, table, j)
            out[at, j] = math.sqrt(squared)
        for j in range(out.shape[1]):
            if out[at, j] < out[at, label] or (j < label and out[at, j] == out[at, label]):  # by rounding
                out[at, j] = out[at, label] * (1 + np.finfo(out.dtype).eps) + np.finfo(out.dtype).tiny
    return not flags & NOT_FINITE
