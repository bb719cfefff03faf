"""Pandas frames of plain numbers, which scikit-learn's validation would copy twice and check slowly."""

import sys
from typing import Any

import numpy as np

from kentroid.data.layout import readable, readable_dtype

_BLOCK_VALUES = 1_000_000


def frame_values(X: Any) -> np.ndarray | None:
    """The values as kernels read them, in one copy at most. None unless X is such a frame."""
    if not _is_frame(X) or 0 in X.shape:
        return None
    dtypes = set(X.dtypes.to_numpy())
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return None
    if len(dtypes) == 1:
        return readable(X.to_numpy())
    values = np.empty(X.shape, readable_dtype(np.result_type(*dtypes)))
    step = max(5000, _BLOCK_VALUES // X.shape[1])
    for start in range(0, len(X), step):
        values[start : start + step] = X.iloc[start : start + step].to_numpy(values.dtype)
    return values


def row_major(X: Any) -> Any:
    """X, with an array or such a frame laid out so that reading it again takes no copy."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf":
        return readable(X)
    values = frame_values(X)
    return X if values is None else type(X)(values, X.index, X.columns, copy=False)


def refuse_other_columns(X: Any) -> None:
    """Raise an error that names a frame's first column of text, dates or the like, if it has one."""
    for name, column in X.items() if _is_frame(X) else ():
        if column.dtype.kind in "mM":
            raise ValueError(f"Column {name!r} holds dates or durations. Turn them into numbers, or drop it.")
        try:
            column.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"Column {name!r} is not all numbers: {error}") from None


def _is_frame(X: Any) -> bool:
    return "pandas" in sys.modules and type(X) is sys.modules["pandas"].DataFrame
