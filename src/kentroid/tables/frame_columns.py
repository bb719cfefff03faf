"""A column of pandas, Polars or NumPy, as numbers, levels or vectors."""

from contextlib import suppress
from typing import Any

import numpy as np

from kentroid.model.spelling import Spelling
from kentroid.tables.levels import FLAG_LEVELS, MAX_TEXTS, check_count, find_levels, level_numbers
from kentroid.tables.spelling import GAP_WORDS, is_missing
from kentroid.tables.vector_cells import HEAD_ROWS, as_matrix, split_vector, usual_length

_SEQUENCES = (list, tuple, np.ndarray)
_SAMPLED_CELLS = 1000  # that tell numbers from text


def read_column(column: Any, name: str, trained: Spelling) -> np.ndarray:
    """The raw values of a column that the training data wrote in this way."""
    if trained.levels:
        return level_numbers(*coded(column), trained.levels)
    cells = np.asarray(column)
    if trained.length:
        return _vectors(cells, name, trained.length)
    if cells.dtype.kind in "biuf" and trained.unit != "%":
        return cells.astype(np.float64, copy=False)
    is_flag = (trained.low, trained.high) == (0, 1)  # which may be written as yes and no
    if is_flag and not ((answers := level_numbers(*coded(column), FLAG_LEVELS)) < 0).any():
        return answers
    from kentroid.tables.frame_cells import read_frame_cells  # DuckDB is slow to import

    return read_frame_cells(cells, name, trained)


def vector_length(column: Any) -> int:
    """0 if it holds no vectors."""
    head = np.asarray(column.head(HEAD_ROWS) if hasattr(column, "head") else column[:HEAD_ROWS])
    if head.dtype != object:
        return head.shape[1] if head.ndim == 2 and head.dtype.kind in "iuf" else 0
    vectors = (np.asarray(vector) for vector in map(_vector, head) if len(vector))
    return usual_length(len(each) if each.ndim == 1 and each.dtype.kind in "iuf" else 0 for each in vectors)


def holds_numbers(column: Any) -> bool:
    """Whether most of its cells are numbers, or text that Python reads as one."""
    if str(column.dtype).lower().startswith(("categor", "enum")):
        return False
    step = len(column) // _SAMPLED_CELLS + 1
    cells = np.asarray(getattr(column, "iloc", column)[::step])
    if cells.dtype != object:
        return cells.dtype.kind in "biuf"
    present = [cell for cell in cells if not is_missing(str(cell))]
    n_numbers = 0
    for cell in present:
        with suppress(TypeError, ValueError):
            n_numbers += float(cell) is not None
    return 2 * n_numbers > len(present) or not present


def learn_levels(column: Any, name: str, named: bool) -> tuple[str, ...]:
    """Or NotCategoriesError."""
    return find_levels(name, *coded(column, MAX_TEXTS), named)


def coded(column: Any, most: int | None = None) -> tuple[np.ndarray, list[str]]:
    """The different texts of a column, and for each row an index into them, or -1 for a gap."""
    if hasattr(column, "factorize"):
        codes, values = column.factorize()
    elif (cells := np.asarray(column)).dtype != object:
        values, codes = np.unique(cells, return_inverse=True)
    else:
        places = {value: place for place, value in enumerate(dict.fromkeys(cells))}
        values, codes = list(places), np.fromiter(map(places.__getitem__, cells), np.intp, len(cells))
    check_count(len(values), most or len(values))
    texts = ["" if value is None else str(value).strip() for value in values]
    is_known = np.array([*(text.lower() not in GAP_WORDS for text in texts), False])
    numbers = np.where(is_known, is_known.cumsum() - 1, -1)
    return numbers[codes], [text for text, known in zip(texts, is_known, strict=False) if known]


def _vector(cell: Any) -> Any:
    """A gap has no numbers, and any other cell that is no vector has one."""
    if isinstance(cell, _SEQUENCES):
        return cell
    if is_missing(text := str(cell)):
        return ()
    with suppress(ValueError):
        return np.array(split_vector(text) or ["0"], float)
    return np.zeros(1)


def _vectors(cells: np.ndarray, name: str, length: int) -> np.ndarray:
    if cells.ndim == 2:
        return as_matrix(name, np.full(len(cells), cells.shape[1]), cells.reshape(-1), length)
    vectors = [_vector(cell) for cell in cells]
    numbers = np.concatenate([vector for vector in vectors if len(vector)] or [[]])
    return as_matrix(name, np.array([len(vector) for vector in vectors]), numbers, length)
