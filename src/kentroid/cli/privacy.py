"""Keep names, ID numbers and contact details out of the report, the summary and the JSON.

These are handed on to others. A column that `--label` names is exempt.
"""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from kentroid.tables.wording import quoted

# A text value is a category, and may be shown, if it has at least this many rows and this share of them.
_MIN_CATEGORY_ROWS = 5  # the usual threshold for a cell of a published table
_MIN_CATEGORY_SHARE = 0.02  # so that a regular customer among hundreds is no category

# Searched in a column's name, in lower case with a space between words.
_PERSONAL_COLUMN = re.compile(
    r"(^|\b(first|last|full|given|family|middle|maiden|user) ?|sur|nick|vor|nach)name\b|^(nom|prénom|nombre)$"
    r"|\b(customer|client|patient|person|employee|student|member|user|owner|author|contact|buyer|seller"
    r"|sender|recipient|driver|doctor|manager|agent|rep|salesperson|player|kunde)( ?(name|id|no|number))?$"
    r"|\b(e ?mail|(tele)?phone|tel|mobile|fax|address|street|ssn|passport|iban|login|ip)( (no|number))?$"
    r"|(^|\b(national|tax|personal|card|account) )id$|\b(dob|birth ?(date|day)?)$"
    r"|姓名|氏名|名前|电话|手机|地址|身份证"
)
# Searched in a value: an email address, a long number that is no year, or a phone number or date in groups.
_PERSONAL_VALUE = re.compile(r"@|(?!19|20)\d{4}|(\d[ ()./-]{0,2}){6}")
_FULL_NAME_SHARE = 0.8  # of the values; among places, only some have names of several words
_CAPITALISED = r"[A-ZÀ-ÞĀ-žА-Я][^\s,]*"
_FULL_NAME = re.compile(rf"{_CAPITALISED}(,? (\w{{2,3}} )?{_CAPITALISED}){{1,3}}")

_QUOTATION = re.compile(r"""(?<!\w)('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
# Punctuation, or a short number with its unit, such as '<0.5' or '500 g'.
_HARMLESS_QUOTATION = re.compile(r"\W*((\d[.,]?){1,4} ?[^\W\d]{0,3}\W*)?")


def count_categories(codes: np.ndarray) -> int:
    """How many of a column's values, which are coded commonest first, are common enough to be shown."""
    least = max(_MIN_CATEGORY_ROWS, _MIN_CATEGORY_SHARE * len(codes))
    return int((np.bincount(codes[codes >= 0]) >= least).sum())


def is_personal(column: str, values: Sequence[str]) -> bool:
    """Whether a text column identifies people, by its name or by the look of these values."""
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower()))
    starts = [value[:100] for value in values]
    return (
        bool(_PERSONAL_COLUMN.search(words))
        or any(map(_PERSONAL_VALUE.search, starts))
        or sum(bool(_FULL_NAME.fullmatch(value)) for value in starts) > _FULL_NAME_SHARE * len(values)
    )


def without_cells(messages: Iterable[str], columns: Iterable[str]) -> tuple[str, ...]:
    """The messages without the cells that they quote. The names of `columns` and the row numbers stay."""
    names = {quote(name) for name in columns for quote in (quoted, repr)}

    def replace(found: re.Match[str]) -> str:
        return found[0] if found[0] in names or _HARMLESS_QUOTATION.fullmatch(found[0]) else "the cell"

    return tuple(_QUOTATION.sub(replace, message) for message in messages)
