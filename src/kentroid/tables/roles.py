"""Tell measurements from the numbers that only name or date rows.

Being sorted or all different is never enough: times of arrival are both.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kentroid.tables.column import Column
from kentroid.tables.personal import is_personal

# These match a name in lower case, with one space between its words.
_THINGS = (
    "customer|cust|client|user|member|patient|student|employee|order|product|item|sample|store|row|record"
)
_ID_NAME = re.compile(
    rf"(.* )?(id|uid|uuid|guid|identifier|zip|zipcode|postcode|(zip|postal) code|phone|ssn|isbn|sku)( \d+)?"
    r"|(?!.* of code).* code|plz|postleitzahl|邮编"
    rf"|id .*|({_THINGS}|account|invoice|phone) ?(id|no|nr|number|code|key)|.*(编号|序号|编码)"
)
_ID_NAME_IF_DISTINCT = re.compile(
    rf"(.* )?(no|nr|number|key|serial)|.*nummer|index|idx|unnamed \d+|index level \d+|{_THINGS}|"
)
# These name an amount as readily as a code, but the numbers of a code are long and of one length.
_ID_NAME_IF_EVEN = re.compile(
    r"(.* )?(tel|tele(ph|f)one?|phone|mobile?|cell(phone)?|fax|contact|whatsapp|zip|postal|pin(code)?|cep"
    r"|card|account|acct|ref|reference|ean|upc|gtin|imei|barcode|fips|no|nr|num)( ?\d+)?|.*(电话|手机|号)"
)
_AXIS_NAME = re.compile("[xyz]|(?i:age|time|hour|depth|height)")  # R names its row numbers X
_DATE_NAME = re.compile(r"(.* )?(date|datetime|timestamp|dob|(created|updated) at)|date .*|.*(datum|日期)")
_YEAR_NAME = re.compile("year|yr|jahr|année|año|年|年份")  # alone: "year built" is a measurement
_EVENT_NAME = re.compile(
    r"(.* )?(joined|created|updated|modified|opened|closed|started|ended|hired|registered|enrolled|ordered"
    r"|shipped|delivered|born|birth|birthday|since|until|sign ?up|expiry|expires|renewal|deadline|due|start"
    r"|purchased|admitted|discharged|visit(ed)?|posted|published|submitted|cancell?ed|geburtstag|epoch|ts"
    r"|end|login|seen|day|dt|when|fecha)( on| at)?|(last|first|next|latest) .*"
)
_AMOUNT_NAME = re.compile(
    r"(.* )?(salar(y|ies)|income|wages?|pay|earnings|price|cost|amount|revenue|sales|profit|spend|spent"
    r"|balance|value|total|count|budget|gdp|usd|eur|gbp|population|area|volume|weight|mass|length|distance"
    r"|mileage|miles|km|kg|altitude|height|pressure|speed|rpm|freq(uency)?|hz|score|steps|views|units|per"
    r"|gehalt|umsatz|[xyz])( .*)?"
)
# A spreadsheet stores a date as the days since 1899. The less a name says, the narrower is the range.
_DAYS_IF_NAMED_DATE = (10_000, 80_000)  # 1927 to 2119
_DAYS_IF_NAMED_EVENT = (10_000, 55_000)  # 1927 to 2050
_DAYS_IF_UNNAMED = (36_526, 49_310)  # 2000 to 2034
_LEAST_DAYS_IF_UNNAMED = 10  # different ones; fewer may lie in that range by chance
_UNIX_TIMES = tuple((1e8 * per_second, 5e9 * per_second) for per_second in (1, 1e3, 1e6, 1e9))  # 1973 to 2128
_RESULT_NAME = re.compile(r"(cluster|distance|outlier|missing)(_\d+)?")
_DENSE_SPAN = 100  # serial numbers span at most this many times their count
_LEAST_RUN = 10  # fewer consecutive numbers may be chance
_LONG_RUN = 300  # no measurement takes so many consecutive values once each
_EVEN_SHARE = 0.85  # of codes have the usual length; the others lost a leading zero or have a prefix
_FIRST_CELLS = 100  # a test that fails on these need not read the rest


class Extent(NamedTuple):
    """Of the cells of a column that hold a number."""

    n: int
    low: float
    high: float


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200])
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def is_named_like_id(name: str) -> bool:
    """For a column of text, where a `country code` is a category."""
    return bool(_ID_NAME.fullmatch(words := _words(name))) and not words.endswith(" code")


def id_reason(
    column: Column, values: np.ndarray, extent: Extent, *, first: bool, unnamed: bool
) -> str | None:
    """Why the column is an ID, if it is one. `values` are its numbers, or a sample of them."""
    if not _are_whole(values):
        return None
    name = _words(column.name)
    if _ID_NAME.fullmatch(name):
        return "an ID, by its name"
    if any(re.fullmatch(r"0[0-9]{3,}", cell.strip()) for cell in column.head):
        return "an ID: its numbers have leading zeros"
    by_name = _ID_NAME_IF_DISTINCT.fullmatch(name) or (first and unnamed)
    of_people = is_personal(column.name, ()) and not _AMOUNT_NAME.fullmatch(name)  # unlike "sales per rep"
    may_be_code = of_people or _ID_NAME_IF_EVEN.fullmatch(name) or column.name.endswith("#")
    if may_be_code and _are_like_codes(values):
        return "an ID, by its name and the even length of its numbers"
    n, low, high = extent
    no_gaps = n >= _LEAST_RUN and high - low + 1 == n and not _AXIS_NAME.fullmatch(column.name)
    if not (by_name or no_gaps) or len(np.unique(values)) < len(values):
        return None
    # A Reynolds number has no repeats either, but it is neither dense nor of one length.
    if by_name and (
        unnamed or high - low < _DENSE_SPAN * n or low >= high / 10 or not name.endswith("number")
    ):
        return "an ID: it has no repeats, and " + ("no name" if unnamed else "the name of one")
    # A short run such as ages 18 to 65, or years, may be a measurement.
    starts_a_count = low in (0, 1) and (first or bool((np.diff(values) == 1).all()))
    starts_serials = first and low >= 100 and (low % 1000 in (0, 1, 100, 101) or low > 3000)
    counts_rows = no_gaps and (starts_a_count or starts_serials or n >= _LONG_RUN)
    return "an ID: it numbers the rows" if counts_rows else None


def _are_like_codes(values: np.ndarray) -> bool:
    """Whether most have the same number of digits, from 5 to 8, or have 9 or more."""
    if values.min() < 0:
        return False
    digits = np.floor(np.log10(np.maximum(values, 1))) + 1
    return bool(max((digits >= 9).mean(), *((digits == n).mean() for n in range(5, 9))) >= _EVEN_SHARE)


def holds_dates(column: Column, values: np.ndarray) -> bool:
    """Whether numbers are dates: 20240131, 202401, a spreadsheet's day counts, or years or Unix times."""
    low, high = values.min(), values.max()
    if low >= 1900_01 and high <= 2100_12_31 and _are_whole(values):
        dates = values * 100 + 1 if high <= 2100_12 else values
        months, days = dates // 100 % 100, dates % 100
        if ((dates >= 1900_01_01) & (months >= 1) & (months <= 12) & (days >= 1) & (days <= 31)).all():
            return True
    name = _words(column.name)
    if _YEAR_NAME.fullmatch(name):
        return low >= 1800 and high <= 2200 and _are_whole(values)

    def lie_in(*ranges: tuple[float, float]) -> bool:
        return any(start <= low and high <= end for start, end in ranges)

    if _DATE_NAME.fullmatch(name):
        return lie_in(_DAYS_IF_NAMED_DATE, *_UNIX_TIMES)
    are_round = not (values[:_FIRST_CELLS] % 10).any()
    if column.unit or are_round or _AMOUNT_NAME.fullmatch(name):
        return False
    if _EVENT_NAME.fullmatch(name):
        return lie_in(_DAYS_IF_NAMED_EVENT, *_UNIX_TIMES)
    return (
        lie_in(_DAYS_IF_UNNAMED) and _are_whole(values) and len(np.unique(values)) >= _LEAST_DAYS_IF_UNNAMED
    )


def _are_whole(values: np.ndarray) -> bool:
    return all((part == np.floor(part)).all() for part in (values[:_FIRST_CELLS], values))


def earlier_results(names: Sequence[str]) -> set[str]:
    """A `cluster` column and the result columns that follow it. A `distance` alone is a measurement."""
    found: set[str] = set()
    following = False
    for name in names:
        match = _RESULT_NAME.fullmatch(name.lower())
        following = bool(match and (following or match[1] == "cluster"))
        if following:
            found.add(name)
    return found
