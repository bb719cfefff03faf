"""From the columns of a data frame or an array to the raw rows that a preparation takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_array

from kentroid.model.preparation import Preparation
from kentroid.model.spelling import Spelling
from kentroid.tables.frame_columns import read_column


def raw_columns(X: Any, preparation: Preparation) -> np.ndarray:
    """The model's columns of a data frame, wherever they stand, or those of an array. NaN marks a gap."""
    names, spellings = preparation.sources, preparation.spellings
    if any(isinstance(label, str) for label in getattr(X, "columns", ())):
        return side_by_side([X[label] for label in _labels(X, names)], names, spellings)
    X = as_cells(X)
    is_numeric = X.dtype.kind in "biuf" and not any(each.unit == "%" or each.levels for each in spellings)
    if is_numeric and X.shape[1] == len(preparation.columns):
        return X
    if X.shape[1] != len(names):
        width = len(preparation.columns if is_numeric else names)
        raise ValueError(f"Expected rows of {width} columns, but got an array of shape {X.shape}.")
    return side_by_side(list(X.T), names, spellings)


def with_gaps(X: Any) -> Any:
    """The masked cells of a masked array as NaN."""
    if not np.ma.is_masked(X):
        return X
    return np.asarray(X.astype(np.float64 if X.dtype.kind in "biuf" else object).filled(np.nan))


def as_cells(X: Any) -> np.ndarray:
    cells = check_array(X := with_gaps(X), dtype=None, ensure_all_finite=False, input_name="X")
    return np.array(X, dtype=object) if cells.dtype.kind == "U" else cells  # a number among text stays one


def side_by_side(columns: Sequence[Any], names: Sequence[str], spellings: Sequence[Spelling]) -> np.ndarray:
    if len(columns) == 1 and spellings[0].length:
        return read_column(columns[0], names[0], spellings[0])
    ends = np.cumsum([spelling.length or 1 for spelling in spellings])
    raw = np.empty((len(columns[0]), ends[-1]), order="F")
    for column, name, spelling, start, end in zip(columns, names, spellings, (0, *ends), ends, strict=False):
        raw[:, start:end] = read_column(column, name, spelling).reshape(len(raw), end - start)
    return raw


def _labels(X: Any, names: Sequence[str]) -> list[Any]:
    labels: dict[str, list[Any]] = {}
    for label in X.columns:
        labels.setdefault(str(label).strip(), []).append(label)
    chosen = []
    for name in names:
        found = labels.get(name.strip(), [])
        found = [label for label in found if label == name] or found
        if len(found) != 1:
            raise ValueError(f"The model needs one column named {name!r}, but X has {len(found) or 'none'}.")
        chosen += found
    return chosen
