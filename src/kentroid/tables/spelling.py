"""How people write numbers, gaps and dates. The patterns serve both Python and DuckDB."""

import re

SPACES = " \t\u00a0\u202f\u2009"
CURRENCIES = "$€£¥￥₹₩₽₺"
MINUS = "\u2212\u2013"
NARROW = "0123456789.-"
FULL_WIDTH = "".join(chr(ord(sign) + 0xFEE0) for sign in NARROW)  # as East Asian keyboards type them

MISSING_WORDS = (
    *("", "na", "n/a", "n.a.", "n.a", "nan", "-nan", "+nan", "null", "none", "nil", "missing", "<na>", "nat"),
    *("#n/a", "#na", "\\n", "?", ".", "..", "...", "-", "--", "'-", "'--", "\u2013", "\u2014"),
)
# "None" and "nil" are gaps among numbers, but ordinary answers in a column of text.
GAP_WORDS = tuple(word for word in MISSING_WORDS if word not in ("none", "nil"))

_GAP = f"[{SPACES}]?"
_SIGN = f"[-+{MINUS}]?"
_CURRENCY = f"(?:(?:[A-Z]{{0,2}}[{CURRENCIES}]|(?:USD|EUR|GBP|CHF|CNY|JPY|INR) ){_GAP})?"
_UNIT = f"(?:{_GAP}(?:[{CURRENCIES}%‰°元]|°?[A-Za-zµμΩ]{{1,8}}(?:/[A-Za-z]{{1,4}})?[²³]?))?"
_SYMBOL = f"(?:{_GAP}[{CURRENCIES}%])?"


def _digits(decimal: str, thousands: str) -> str:
    group = f"[{thousands}'\u2019{SPACES}]"
    western = f"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+"
    indian = "[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}|" if thousands == "," else ""
    whole = f"(?:[0-9]+|{indian}{western})"
    return f"(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?"


def _number(digits: str) -> str:
    amount = f"{_CURRENCY}{_SIGN}{digits}{_UNIT}"
    return rf"{_SIGN}{amount}|{_CURRENCY}\({amount}\)|{digits}-"  # accountants write (5) or 5- for -5


_POINT_DIGITS, _COMMA_DIGITS = _digits(".", ","), _digits(",", ".")
POINT_NUMBER, COMMA_NUMBER = _number(_POINT_DIGITS), _number(_COMMA_DIGITS)
NUMBER = f"{POINT_NUMBER}|{COMMA_NUMBER}"
SIGNED_NUMBER = f"[-+][{CURRENCIES}]?(?:{_POINT_DIGITS}|{_COMMA_DIGITS}){_SYMBOL} *"  # to a spreadsheet
ZERO_AMOUNT = f"[{CURRENCIES}][{SPACES}]*-|-[{SPACES}]*[{CURRENCIES}]"  # Excel's accounting format
DIGITS = f"[.,]?[0-9](?:[0-9.,'\u2019{SPACES}]*[0-9])?(?:[.,]?[eE][-+]?[0-9]+)?"  # those of a known number

# What stands around a limit or an estimate: <0.5, ~500, 10+ years, 500*, 500 (est.)
QUALIFIER = (
    f"(?i)^(?:[<>]=?|[≤≥~≈]|approx[.]?|ca[.]|(?:about|over|under|(?:less|more) than|up to) )[{SPACES}]*"
    r"|\b[+] |(?:[+]| ?[*†]+| or (?:more|less)| ?[(](?:est|approx|prov)[a-z.]*[)]|\[[0-9]{1,2}\])$"
)
RANGE = f"[0-9][0-9.,]*{_GAP}(?:[-{MINUS}]|to){_GAP}[0-9][0-9.,]*{_UNIT}"
# Cells beyond an end of the scale, with no number: -inf, <LOD (the limit of detection), BDL (below it), ND
LOWEST = (
    f"ND|(?i:[-{MINUS}](?:inf(?:inity)?|∞)|[<≤] ?[a-z]{{2,4}}|bdl|blo?q|bql|trace|not detected|below [a-z ]+)"
)
HIGHEST = "(?i)[+]?(?:inf(?:inity)?|∞)|[>≥] ?[a-z]{2,4}"

_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[.]?"
DATE = (
    "(?:[0-9]{4}[-/][0-9]{1,2}|[0-9]{1,4}[-/.][0-9]{1,2}[-/.][0-9]{1,4}|[0-9]{1,2}:[0-9]{2}(?:[:.][0-9]+)*"
    f"|[0-9]{{1,2}}[-. ]*{_MONTH}|{_MONTH}[- ][0-9]{{1,4}}|[0-9]{{4}}年.*)(?:[-+ ,TZ].*)?"
)

_match_number = re.compile(NUMBER).fullmatch
_TO_NARROW = str.maketrans(FULL_WIDTH, NARROW)
_MISSING = frozenset(MISSING_WORDS)


def is_number(cell: str) -> bool:
    return _match_number((cell if cell.isascii() else cell.translate(_TO_NARROW)).strip()) is not None


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING
