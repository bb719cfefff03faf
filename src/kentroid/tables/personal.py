"""Tell the text columns that identify people."""

import re
from collections.abc import Sequence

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


def is_personal(column: str, values: Sequence[str]) -> bool:
    """Whether a text column identifies people, by its name or by the look of these values."""
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower()))
    starts = [value[:100] for value in values]
    return (
        bool(_PERSONAL_COLUMN.search(words))
        or any(map(_PERSONAL_VALUE.search, starts))
        or sum(bool(_FULL_NAME.fullmatch(value)) for value in starts) > _FULL_NAME_SHARE * len(values)
    )
