"""From any numeric array to one that kernels can read."""

import mmap
import tempfile
from typing import Any

import numpy as np

from kentroid.kernels.data.dense import DTYPES

BLOCK_BYTES = 32 << 20
"""How much of a mapped array is converted at once."""


def readable(X: np.ndarray) -> np.ndarray:
    """X itself if it is C-contiguous and of a dtype that kernels read, otherwise a copy with equal values.

    A mapped array may not fit in memory, so its copy goes to a temporary file, which is mapped in turn.
    """
    if X.dtype in DTYPES and X.flags.c_contiguous:
        return X
    dtype = readable_dtype(X.dtype)
    if X.size * dtype.itemsize <= BLOCK_BYTES or not _is_mapped(X):
        return np.ascontiguousarray(X, dtype)
    step = max(1, BLOCK_BYTES // (X.shape[1] * dtype.itemsize))
    with tempfile.TemporaryFile() as file:
        for start in range(0, len(X), step):
            file.write(np.ascontiguousarray(X[start : start + step], dtype).data)
        file.flush()
        return np.asarray(np.memmap(file, dtype, "r", shape=X.shape))


def readable_dtype(dtype: np.dtype) -> np.dtype:
    """The smallest dtype that kernels read and that holds these values."""
    return next((stored for stored in DTYPES if np.can_cast(dtype, stored)), DTYPES[-1])


def _is_mapped(X: Any) -> bool:
    return isinstance(X, mmap.mmap) or (getattr(X, "base", None) is not None and _is_mapped(X.base))
