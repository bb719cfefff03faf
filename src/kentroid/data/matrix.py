"""From whatever holds a caller's numbers to a matrix that kernels can read."""

import mmap
import sys
import tempfile
from typing import Any

import numpy as np

from kentroid.kernels.data.dense import DTYPES
from kentroid.kernels.data.slices import copy_slice

BLOCK_BYTES = 32 << 20
"""How much of a mapped array is converted at once."""
_FRAME_CELLS = 1_000_000
"""How much of a data frame is converted at once, so that the copy stays in the cache."""


def is_dask(X: Any) -> bool:
    return type(X).__module__.startswith("dask.")


def is_sparse(X: Any) -> bool:
    """Without importing SciPy's sparse package, which whoever made such a matrix has done."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def computed(X: Any) -> Any:
    """X in memory."""
    return X.compute() if is_dask(X) else X


def as_matrix(X: Any) -> Any:
    """An array or a sparse matrix of numbers, with NaN for a gap. A Dask collection stays as it is."""
    if (type(X) is np.ndarray and X.dtype.kind in "biuf") or is_dask(X) or is_sparse(X):
        return X
    if _is_frame(X):
        return _frame_values(X)
    if np.ma.is_masked(X):
        return X.astype(np.float64).filled(np.nan)
    values = np.asarray(X)
    return values.astype(np.float64) if values.dtype.kind in "OSU" else values


def row_major(X: Any) -> Any:
    """X, with an array or a pandas frame laid out so that reading it again takes no copy."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf":
        return readable(X)
    is_dense_frame = _is_frame(X) and X.size and not hasattr(X, "sparse")
    return type(X)(_frame_values(X), X.index, X.columns, copy=False) if is_dense_frame else X


def with_zero_column(X: Any) -> Any:
    if is_sparse(X):
        return type(X)((X.data, X.indices, X.indptr), (X.shape[0], X.shape[1] + 1))
    return np.pad(X, ((0, 0), (0, 1)))


def _is_frame(X: Any) -> bool:
    return "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame)


def _frame_values(frame: Any) -> Any:
    """In one copy at most, laid out as kernels read it."""
    dtypes = set(frame.dtypes.to_numpy())
    if dtypes and all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        if len(dtypes) == 1:
            return readable(frame.to_numpy())
        values = np.empty(frame.shape, readable_dtype(np.result_type(*dtypes)))
        step = max(5000, _FRAME_CELLS // frame.shape[1])
        for start in range(0, len(frame), step):
            values[start : start + step] = frame.iloc[start : start + step].to_numpy(values.dtype)
        return values
    if dtypes and hasattr(frame, "sparse"):
        return frame.sparse.to_coo()
    values = np.empty(frame.shape)
    for j, (name, column) in enumerate(frame.items()):
        if column.dtype.kind in "mMc":
            raise ValueError(f"Column {name!r} holds {column.dtype}. Turn it into real numbers, or drop it.")
        try:
            values[:, j] = column.to_numpy(np.float64, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Column {name!r} is not all numbers: {error}") from None
    return values


def readable(X: np.ndarray) -> np.ndarray:
    """X itself if it is C-contiguous and of a dtype that kernels read, otherwise a copy with equal values.

    A mapped array may not fit in memory, so its copy goes to a temporary file, which is mapped in turn.
    """
    if X.dtype in DTYPES and X.flags.c_contiguous:
        return X
    dtype = readable_dtype(X.dtype)
    if X.size * dtype.itemsize <= BLOCK_BYTES or not _is_mapped(X):
        if X.dtype == dtype and dtype.itemsize >= 4 and X.strides[1:] == (dtype.itemsize,):
            copy_slice(X.ctypes.data, X.strides[0], DTYPES.index(dtype), out := np.empty(X.shape, dtype))
            return out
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


def distance_dtype(dtype: np.dtype) -> type:
    return np.float32 if readable_dtype(dtype) in (np.float16, np.float32) else np.float64


def _is_mapped(X: Any) -> bool:
    return isinstance(X, mmap.mmap) or (getattr(X, "base", None) is not None and _is_mapped(X.base))
