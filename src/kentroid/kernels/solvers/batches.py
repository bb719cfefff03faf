"""Copying a batch of dense rows, and taking it into running means."""

import numpy as np
from numpy import uint64

from kentroid.kernels.data.dense import RUN, Dense, load_run, prefetch_row, read_one, read_run, row_factor
from kentroid.kernels.jit import Array1D, Array2D, Real, kernel
from kentroid.kernels.simd.vector import fma, prefetch, store

_AHEAD = 32  # rows to prefetch, since the copy itself is far quicker than a cache miss


@kernel
def copy_rows(
    data: Dense,
    weights: Array1D[np.float64],
    row: int,
    stride: int,
    batch: Array2D[Real],
    batch_weights: Array1D[np.float64],
) -> int:
    """Every `stride`-th row from `row` on, in a circle. Returns the next. Empty `weights` mean ones."""
    d, ahead = data.d, (row + _AHEAD * stride) % data.n
    for at in range(batch.shape[0]):
        prefetch_row(data, ahead)
        prefetch(data.address + ((ahead + 1) * d << data.dtype) - 1)  # a short row may straddle two lines
        factor, batch_weights[at] = row_factor(data, row), weights[uint64(row)] if weights.shape[0] else 1.0
        for f in range(0, d & -RUN, RUN):
            store(batch, at * d + f, read_run(data, row, f) * factor)
        for f in range(d & -RUN, d):
            batch[at, uint64(f)] = read_one(data, row, f) * factor
        row += stride - data.n * (row + stride >= data.n)
        ahead += stride - data.n * (ahead + stride >= data.n)
    return row


@kernel
def absorb(
    batch: Dense,
    weights: Array1D[np.float64],
    labels: Array1D[np.int32],
    means: Array2D[np.float64],
    masses: Array1D[np.float64],
) -> None:
    """Add each row to the mean of its label, which stands for a weight of `masses[label]` so far."""
    d = batch.d
    for row in range(batch.n):
        j = uint64(labels[row])
        masses[j] += weights[row]
        share, line = weights[row] / masses[j] if weights[row] > 0 else 0.0, labels[row] * d
        for f in range(0, d & -RUN, RUN):
            mean = load_run(means, line + f)
            store(means, line + f, fma(read_run(batch, row, f) - mean, share, mean))
        for f in range(d & -RUN, d):
            means[j, uint64(f)] += (read_one(batch, row, f) - means[j, uint64(f)]) * share
