"""Keep names, ID numbers and contact details out of the report, the summary and the JSON.

These are handed on to others. A column that `--label` names is exempt.
"""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np

from kentroid.wording import quoted

# A text value is a category, and may be shown, if it has at least this many rows and this share of them.
MIN_CATEGORY_ROWS = 5  # the usual threshold for a cell of a published table
_MIN_CATEGORY_SHARE = 0.02  # so that a regular customer among hundreds is no category
_LOWER_CASE_SHARE = 0.25  # of a common word's uses; the rest may begin a sentence

_QUOTATION = re.compile(r"""(?<!\w)('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
# Punctuation, or a short number with its unit, such as '<0.5' or '500 g'.
_HARMLESS_QUOTATION = re.compile(r"\W*((\d[.,]?){1,4} ?[^\W\d]{0,3}\W*)?")


def count_categories(codes: np.ndarray) -> int:
    """How many of a column's values, which are coded commonest first, are common enough to be shown."""
    least = max(MIN_CATEGORY_ROWS, _MIN_CATEGORY_SHARE * len(codes))
    return int((np.bincount(codes[codes >= 0]) >= least).sum())


def common_words(texts: Iterable[Iterable[str]], personal_cells: Iterable[str]) -> set[str]:
    """Of the words of these different texts, those that are no names.

    A name is seldom written in lower case, or else it also stands in a cell of a personal column.
    """
    typed = Counter(word for words in texts for word in words)
    uses = Counter[str]()
    for word, count in typed.items():
        uses[word.lower()] += count
    names = set(re.findall(r"[^\W\d_]+", " ".join(personal_cells).lower()))
    return {
        word
        for word, count in typed.items()
        if word.islower() and count >= max(MIN_CATEGORY_ROWS, _LOWER_CASE_SHARE * uses[word])
    } - names


def without_cells(messages: Iterable[str], columns: Iterable[str]) -> tuple[str, ...]:
    """The messages without the cells that they quote. The names of `columns` and the row numbers stay."""
    names = {quote(name) for name in columns for quote in (quoted, repr)}

    def replace(found: re.Match[str]) -> str:
        return found[0] if found[0] in names or _HARMLESS_QUOTATION.fullmatch(found[0]) else "the cell"

    return tuple(_QUOTATION.sub(replace, message) for message in messages)
