"""Cells that hold a vector, for files and data frames alike."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from kentroid.wording import listed

# As JSON and Python write a list, as NumPy prints an array, and as PostgreSQL writes one.
_NUMBER = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_VECTOR = re.compile(
    rf"\s*[\[{{]\s*{_NUMBER}(?:[,\s]+(?:{_NUMBER}|\.\.\.|nan|NaN|null|None))+[,\s]*[\]}}]\s*"
)
_USUAL_SHARE = 0.8  # of the first cells have a vector's length; lists of tags or purchases vary more
HEAD_ROWS = 50  # of those that are not empty, which tell whether a column holds vectors


def split_vector(text: str) -> list[str]:
    """The numbers of a cell such as [0.1, 0.2], or none."""
    return text.strip()[1:-1].replace(",", " ").split() if _VECTOR.fullmatch(text) else []


def usual_length(lengths: Iterable[int]) -> int:
    """Given the lengths of some cells, that of the column's vectors; 0 if it holds none."""
    counts = Counter(lengths)
    length, count = counts.most_common(1)[0] if counts else (0, 0)
    return length if length > 1 and count >= _USUAL_SHARE * counts.total() else 0


def longest(lengths: Mapping[str, int]) -> list[str]:
    """The column to cluster, if there is any. A shorter one is more likely a position or a box."""
    names = [name for name, length in lengths.items() if length == max(lengths.values())]
    if len(names) > 1:
        raise ValueError(f"Columns {listed(names)} all hold vectors. Choose the columns to cluster.")
    return names


def as_matrix(name: str, lengths: np.ndarray, numbers: np.ndarray, length: int) -> np.ndarray:
    """(n, length) from each cell's length, 0 for a gap, and all their numbers. A gap gives NaN."""
    if len(wrong := np.flatnonzero((lengths != length) & (lengths != 0))):
        raise _refusal(name, wrong, f"is not a list of {length:,} numbers")
    matrix = numbers.astype(np.float32 if numbers.dtype in ("f2", "f4") else float, copy=False)
    matrix = matrix.reshape(-1, length)
    rows = np.flatnonzero(lengths)
    if len(matrix) and not np.isfinite([matrix.min(), matrix.max()]).all():
        is_broken = ~np.isfinite(matrix).all(axis=1) & ~np.isnan(matrix).all(axis=1)
        if is_broken.any():
            raise _refusal(name, rows[is_broken], "has a number that is missing, cut off or infinite")
    if len(rows) == len(lengths):
        return matrix
    whole = np.full((len(lengths), length), np.nan, matrix.dtype)
    whole[rows] = matrix
    return whole


def _refusal(name: str, rows: Sequence[int] | np.ndarray, problem: str) -> ValueError:
    return ValueError(f"Column {name!r} holds vectors, but its cell in row {rows[0] + 1} {problem}.")
