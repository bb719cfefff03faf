"""Passes over the raw values, before any clustering."""

import math

import numpy as np

from kentroid.kernels.data.dense import RUN, Dense, read_one, read_run, splat_run
from kentroid.kernels.jit import Array1D, kernel
from kentroid.kernels.simd.vector import bits, fma, total


@kernel
def first_beyond(data: Dense, limit: float, otherwise: int) -> int:
    """The first row with a NaN or with a magnitude above `limit`."""
    size, start = data.n * data.d, 0
    while start + 4 * RUN <= size:
        squares = splat_run(0.0)
        for run in range(4):
            values = read_run(data, 0, start + run * RUN)
            squares = fma(values, values, squares)
        if bits(squares <= limit * limit) != (1 << RUN) - 1:
            break
        start += 4 * RUN
    for at in range(start, size):
        if not -limit <= read_one(data, 0, at) <= limit:
            return at // data.d
    return otherwise


@kernel
def inverse_norms(data: Dense, starts: Array1D[np.int64], out: Array1D[np.float64]) -> None:
    """1 / |row|: 0 for a row of zeros, NaN where the norm is not finite.

    Row i holds the values `starts[i]` to `starts[i + 1]` of `data`, taken as one long row.
    """
    for row in range(out.shape[0]):
        start, stop = starts[row], starts[row + 1]
        whole = start + (stop - start & -RUN)
        for scale in (1.0, 2.0**600):  # the second try is for squares that underflow
            squares = splat_run(0.0)
            for at in range(start, whole, RUN):
                values = read_run(data, 0, at) * scale
                squares = fma(values, values, squares)
            norm = total(squares)
            for at in range(whole, stop):
                value = read_one(data, 0, at) * scale
                norm += value * value
            factor = scale / math.sqrt(norm)
            out[row] = np.nan if not norm < np.inf else factor if factor < np.inf else 0.0
            if not norm < 1e-280:
                break
