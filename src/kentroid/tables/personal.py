"""Tell the text columns that identify people."""

import re
from collections.abc import Sequence

_PEOPLE = (
    "customer|cust|client|patient|person|employee|emp|staff|student|member|user|owner|author|contact|buyer"
    "|seller|sender|recipient|driver|doctor|physician|nurse|teacher|instructor|manager|supervisor|agent|rep"
    "|salesperson|salesman|cashier|technician|assignee|reviewer|player|guest|host|passenger|tenant|donor"
    "|applicant|participant|respondent|holder|kunde|mitarbeiter|cliente"
)
# Searched in a column's name, in lower case with a space between words.
_PERSONAL_COLUMN = re.compile(
    r"(^|\b(first|last|full|given|family|middle|maiden|user|[fl]) ?|sur|fore|nick|vor|nach|familien)name\b"
    r"|^(handle|acct|nom|pr[eé]nom|nombre|apellidos?|nome|cognome|naam|imię|nazwisko|имя|фамилия|фио)$"
    rf"|\b({_PEOPLE})( ?(name|id|no|number))?$|ed (by|to)$"
    r"|\b(e ?mail|(t[eé]l[eé])?(ph|f)on[eo]?|tel|mobile|handy|fax|address|street|login|ip|ssn|social security"
    r"|passport|iban|mrn|nhs|nino|pesel|aadhaar|cpf|dni|bsn)( (no|number|home|work|office|private|\d))?$"
    r"|(^|\b(national|tax|personal|card|account) )id$|\b(dob|birth ?(date|day)?)$"
    r"|姓名|氏名|名前|担当者|负责人|联系人|电话|電話|手机|地址|住所|身份证|이름|성명|телефон"
)
# Searched in a value: an email address, a long number that is no year, or a phone number or date in groups.
_PERSONAL_VALUE = re.compile(r"@|(?!19|20)\d{4}|(\d[ ()./-]{0,2}){6}")
# A band of round numbers, such as 10000-19999 or $50,000+, is long but identifies no one.
_BAND = re.compile(
    r"\D{0,12}(0|[1-9]\d{0,2},?(000|999|001|500))(\D{1,6}[1-9]\d{0,2},?(000|999|500))?\D{0,12}"
)
# Under such a name, capitalised words such as Credit Card or North East are no people.
_KIND_COLUMN = re.compile(
    r"\b(type|kind|category|class|status|method|mode|channel|source|segment|group|tier|plan|level|grade|rating"
    r"|region|country|state|province|city|town|department|industry|sector|education|occupation|reason|colou?r)$"
)
_FULL_NAME_SHARE = 0.8  # of the values; among places, only some have names of several words
_CAPITALISED = r"[A-ZÀ-ÞĀ-žА-Я][^\s,]*"
_FULL_NAME = re.compile(  # also "Surname,Name (team)" and the login name.surname
    rf"{_CAPITALISED}((,|,? (\w{{2,3}} )?){_CAPITALISED}){{1,3}}( \(.*)?|[a-z]+\.[a-z]{{4,}}"
)
_NOBODY = re.compile(r"(?i)\W*(unassigned|not assigned|unknown|others?|none|nobody|anonymous|system|tbd)?\W*")


def is_personal(column: str, values: Sequence[str]) -> bool:
    """Whether a text column identifies people, by its name or by the look of these values."""
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower()))
    starts = [value[:100] for value in values if not _NOBODY.fullmatch(value[:100])]
    n_full_names = sum(bool(_FULL_NAME.fullmatch(value)) for value in starts)
    return (
        bool(_PERSONAL_COLUMN.search(words))
        or any(_PERSONAL_VALUE.search(value) and not _is_band(value) for value in starts)
        or (n_full_names > _FULL_NAME_SHARE * len(starts) and not _KIND_COLUMN.search(words))
    )


def _is_band(value: str) -> bool:
    return "@" not in value and bool(_BAND.fullmatch(value))
