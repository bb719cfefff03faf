"""The levels of a column of categories, for files and data frames alike.

A column comes as the different texts in it, and a code for each row that indexes them, or is -1 for a gap.
"""

from collections.abc import Sequence

import numpy as np

from kentroid.model.spelling import level_key
from kentroid.tables.personal import is_personal
from kentroid.tables.roles import is_named_like_id

MAX_LEVELS = 100  # of a column that becomes categories by itself: enough for states and most countries
MAX_NAMED_LEVELS = 1000  # of one that the user names; each level adds a number to every centre
MAX_TEXTS = 20_000  # different cells, rare and misspelled ones included, beyond which none is looked at
FLAG_LEVELS = ("0", "1")
# A level needs 5 rows, the usual threshold for a cell of a published table. In a small table, 5% of the rows.
_LEVEL_ROWS, _LEAST_LEVEL_ROWS, _LEVEL_SHARE = 5, 2, 0.05
_COVERED_SHARE = 0.75  # of the cells must have such a level; names and remarks fall far short


class NotCategoriesError(ValueError):
    """Its text completes "The column is ..."."""


def find_levels(name: str, codes: np.ndarray, texts: Sequence[str], named: bool) -> tuple[str, ...]:
    """The levels, commonest first and each in its commonest spelling; or NotCategoriesError.

    Unless the user `named` the column as one of categories, rare levels and personal data are kept out.
    """
    check_count(len(texts), MAX_TEXTS)
    counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:].tolist()
    rows: dict[str, int] = {}
    spelled: dict[str, str] = {}
    for count, text in sorted(zip(counts, texts, strict=True), key=lambda pair: (-pair[0], pair[1])):
        key = level_key(text)
        rows[key] = rows.get(key, 0) + count
        spelled.setdefault(key, " ".join(text.split()))
    least = 1 if named else np.clip(int(_LEVEL_SHARE * len(codes)), _LEAST_LEVEL_ROWS, _LEVEL_ROWS)
    keys = sorted((key for key in rows if rows[key] >= least), key=lambda key: (-rows[key], key))
    levels = tuple(spelled[key] for key in keys)
    check_count(len(levels), MAX_NAMED_LEVELS if named else MAX_LEVELS)
    if not rows or (not named and 2 * sum(counts) < len(codes)):
        raise NotCategoriesError("mostly empty")
    if named:
        return levels
    if sum(rows[key] for key in keys) < _COVERED_SHARE * sum(counts):
        raise NotCategoriesError("text whose values seldom repeat")
    if len(levels) < 2:
        raise NotCategoriesError("text with only one common value")
    if is_personal(name, levels) or is_named_like_id(name):
        raise NotCategoriesError("text that looks like names, IDs or contact details")
    return levels


def check_count(count: int, most: int) -> None:
    if count > most:
        raise NotCategoriesError(f"text with {count:,} different values, which are too many levels")


def level_numbers(codes: np.ndarray, texts: Sequence[str], levels: Sequence[str]) -> np.ndarray:
    """Each row's level as float64: -1 if it is none of these, and NaN for a gap."""
    numbers = {level_key(level): number for number, level in enumerate(levels)}
    return np.array([*(numbers.get(level_key(text), -1) for text in texts), np.nan])[codes]
