"""Copying a few columns out of a wide array, where each row is a cache miss that NumPy would wait for."""

from numpy import uint64

from kentroid.kernels.data.dense import RUN, Dense, read_one, read_run
from kentroid.kernels.jit import Array2D, Real, kernel
from kentroid.kernels.simd.vector import prefetch, store

_AHEAD = 32  # rows to prefetch


@kernel
def copy_slice(address: int, stride: int, dtype: int, out: Array2D[Real]) -> None:
    """Rows that start `stride` bytes apart."""
    n, d = out.shape
    for row in range(n):
        source = Dense(address + row * stride, dtype, 1, d, 0)
        prefetch(source.address + _AHEAD * stride)
        prefetch(source.address + _AHEAD * stride + (d << dtype) - 1)
        for f in range(0, d & -RUN, RUN):
            store(out, row * d + f, read_run(source, 0, f))
        for f in range(d & -RUN, d):
            out[row, uint64(f)] = read_one(source, 0, f)
