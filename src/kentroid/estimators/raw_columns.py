"""Input for a loaded model that carries its column preparation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.utils import check_array

from kentroid.model.preparation import Preparation, Spelling


def raw_columns(X: Any, preparation: Preparation) -> np.ndarray:
    """The model's columns of a data frame, wherever they stand, or those of an array. NaN marks a gap."""
    names = preparation.columns
    if any(isinstance(label, str) for label in getattr(X, "columns", ())):
        columns = [X[label] for label in _labels(X, names)]
    else:
        given, X = X, check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
        if X.dtype.kind == "U":  # a number among text must not become text
            X = np.array(given, dtype=object)
        if X.shape[1] != len(names):
            raise ValueError(f"Expected rows of {len(names)} columns, but got an array of shape {X.shape}.")
        if X.dtype.kind in "biuf" and all(spelling.unit != "%" for spelling in preparation.spellings):
            return X
        columns = list(X.T)
    spellings = preparation.spellings or [Spelling()] * len(names)
    return np.column_stack(list(map(_numbers, columns, names, spellings)))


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


def _numbers(column: Any, name: str, trained: Spelling) -> np.ndarray:
    cells = np.asarray(column)
    if cells.dtype.kind in "biuf" and trained.unit != "%":
        return cells.astype(np.float64, copy=False)
    from kentroid.tables.frame_cells import read_frame_cells  # DuckDB is slow to import

    return read_frame_cells(cells, name, trained)
