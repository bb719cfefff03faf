"""Bring the cells of a column to one unit: the model's, the one that the user states, or the commonest."""

import re
from collections import Counter

import numpy as np

from kentroid.model.spelling import Spelling, typical_size
from kentroid.tables.column import Column, Doubt
from kentroid.tables.spelling import CURRENCIES
from kentroid.wording import quoted

NUMBER = "number"  # the unit of a count, in which 74K is 74,000
_MAGNITUDES = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "bn": 1e9}
_QUANTITIES: tuple[dict[str, float], ...] = (
    {NUMBER: 100, "%": 100, "percent": 1},  # a cell with % is already divided by 100
    {"µg": 1e-3, "mg": 1, "g": 1e3, "kg": 1e6, "t": 1e9, "oz": 28_349.523125, "lb": 453_592.37},
    {"µm": 1e-3, "mm": 1, "cm": 10, "m": 1e3, "km": 1e6, "in": 25.4, "ft": 304.8, "mi": 1_609_344},
    {"ns": 1e-3, "µs": 1, "ms": 1e3, "s": 1e6, "min": 6e7, "h": 3.6e9, "day": 8.64e10, "week": 6.048e11},
    {"month": 1, "year": 12},
    {"ml": 1, "cl": 10, "dl": 100, "l": 1e3},
    {"mHz": 1e-3, "Hz": 1, "kHz": 1e3, "MHz": 1e6, "GHz": 1e9},
    {"mW": 1e-3, "W": 1, "kW": 1e3, "MW": 1e6},
)
_NAMES = {unit.lower(): unit for sizes in _QUANTITIES for unit in sizes} | {
    **{"usd": "$", "us$": "$", "eur": "€", "gbp": "£", "inr": "₹", "￥": "¥", "gram": "g", "us": "µs"},
    **{"sec": "s", "second": "s", "minute": "min", "hr": "h", "hour": "h", "yr": "year", "mile": "mi"},
}
_MONEY = re.compile(f".*[{CURRENCIES}]|CHF|CNY|JPY")
_RANGE_MARGIN = 2.0  # a bare number this far outside the others' range may be in another unit


def convert(column: Column, written: dict[str, np.ndarray], stated: str | None) -> None:
    """`written` gives the rows of each suffix or currency, and `stated` the unit of the bare numbers."""
    values, trained = column.values, column.trained or Spelling()
    is_bare = np.isfinite(values) & (values != 0)  # 0 is the same in every unit
    for rows in written.values():
        is_bare[rows] = False
    bare = np.flatnonzero(is_bare)
    stated = stated and ("percent" if stated == "%" else _standard_name(stated))
    usual = _usual_unit(written, len(bare))
    if trained.unit == "" and not (usual in (NUMBER, "%") or _MONEY.fullmatch(usual)):
        usual = ""  # nothing says that the model's bare numbers were in this file's unit
    column.unit = trained.unit or stated or usual

    converted = [rows for unit, rows in written.items() if _convert_rows(column, rows, unit)]
    if stated and stated != NUMBER and len(bare):
        _convert_rows(column, bare, stated)
    with_unit = np.concatenate([bare[:0], *converted])
    if stated is None and column.unit == "%":
        _check_percentages(column, bare, with_unit)
    elif stated is None and column.unit == NUMBER:
        _check_magnitudes(column, written)
    elif stated is None and column.unit and not _MONEY.fullmatch(column.unit):  # a $ is often left off
        _check_bare(column, bare, with_unit)


def _standard_name(written: str) -> str:
    unit = written.strip().replace("μ", "µ")  # the Greek letter and the micro sign look alike
    if any(unit in sizes for sizes in _QUANTITIES):  # letter case tells mW from MW
        return unit
    singular = unit.lower().removesuffix("s") if len(unit) > 2 and unit.isalpha() else unit
    return _NAMES.get(unit.lower()) or _NAMES.get(singular, unit)


def _usual_unit(written: dict[str, np.ndarray], n_bare: int) -> str:
    counts = Counter[str]()
    for unit, rows in written.items():
        counts[_standard_name(unit)] += len(rows)
    letters = written.keys() & _MAGNITUDES
    # B alone is more often part of an address, as in 12B.
    if letters - {"B"} and 2 * sum(len(written[letter]) for letter in letters) > counts.total():
        return NUMBER
    [(unit, count)] = counts.most_common(1) or [("", 0)]
    return unit if count >= n_bare or unit == "%" or _MONEY.fullmatch(unit) else ""


def _ratio(written: str, target: str) -> tuple[float, float] | None:
    """The sizes of the two units, if they measure the same quantity."""
    if written.strip() in _MAGNITUDES and (target == NUMBER or _MONEY.fullmatch(target)):
        return _MAGNITUDES[written.strip()], 1
    unit = _standard_name(written)
    for sizes in _QUANTITIES:
        if unit in sizes or target in sizes:
            return (sizes[unit], sizes[target]) if unit in sizes and target in sizes else None
    is_same_word = len(unit) > 3 and unit.lower().removesuffix("s") == target.lower().removesuffix("s")
    return (1, 1) if unit == target or is_same_word else None


def _convert_rows(column: Column, rows: np.ndarray, written: str) -> bool:
    """Returns whether it could. If not, the cells are left without a value."""
    if ratio := _ratio(written, column.unit):
        if ratio[0] != ratio[1]:
            column.values[rows] = column.values[rows] * ratio[0] / ratio[1]
        return True
    column.values[rows] = np.nan
    whose = "the model's" if column.trained and column.trained.unit is not None else "the other"
    if column.unit:
        problem = f"cannot be converted to {quoted(column.unit)}, the unit of {whose} values"
        column.doubts.append(Doubt(rows, problem, "Write the column in one unit, or --ignore it in the fit."))
    elif written != "B" and (column.trained or len(written) > 1 or written.lower() in _NAMES):
        # One unknown letter, as in 12A, makes a code and not a unit.
        advice = f"Give their unit with {_option(column, _standard_name(written))} or the like."
        column.doubts.append(Doubt(rows, f"has a unit, but {whose} values have none", advice))
    return False


def _check_percentages(column: Column, bare: np.ndarray, with_sign: np.ndarray) -> None:
    """A bare number is a fraction, as a workbook stores it, unless its size says that it is in percent."""
    values, trained = column.values, column.trained or Spelling()
    advice = f"Say what its bare numbers are with {_option(column, 'percent')} or {_option(column, NUMBER)}."
    if trained.unit == "":
        if _is_nearer(values[with_sign], 100, trained.typical):
            problem = "is a percentage, but the model's values had no % sign"
            column.doubts.append(Doubt(with_sign, problem, advice))
        return
    if trained.low is not None and trained.high is not None:
        bare = bare[(values[bare] < trained.low) | (values[bare] > trained.high)]
    if _is_nearer(values[bare], 0.01, trained.typical or typical_size(values[with_sign])):
        column.doubts.append(Doubt(bare, "has no % sign, so it could be a percentage or a fraction", advice))


def _check_magnitudes(column: Column, written: dict[str, np.ndarray]) -> None:
    """K alone may be kelvin, and M alone metres or molar. Another letter, or the model, settles it."""
    letters, trained = written.keys() & _MAGNITUDES, column.trained
    if letters not in ({"K"}, {"M"}) or (trained and trained.unit != ""):
        return
    rows = written[letter := letters.pop()]
    if not trained or _is_nearer(column.values[rows], 1 / _MAGNITUDES[letter], trained.typical):
        problem = f"could have {letter} for a unit or for {_MAGNITUDES[letter]:,.0f}"
        advice = f"Say which with {_option(column, letter)} or {_option(column, NUMBER)}."
        column.doubts.append(Doubt(rows, problem, advice))


def _check_bare(column: Column, bare: np.ndarray, with_unit: np.ndarray) -> None:
    """Among 5 kg and 7 kg, 6 has lost its unit, but 900 may be grams."""
    trained, sizes = column.trained or Spelling(), np.abs(column.values[bare])
    known = np.abs([end for end in (trained.low, trained.high) if end is not None])
    known = np.append(known, np.abs(column.values[with_unit]))
    if not len(known):
        return
    far = (sizes > known.max() * _RANGE_MARGIN) | (sizes < known.min() / _RANGE_MARGIN)
    if far.sum() > (0 if len(with_unit) else len(far) / 2):  # where all are bare, a few are just outliers
        problem = f"has no unit, and is unlike the values in {quoted(column.unit)}"
        advice = f"Give its unit with {_option(column, column.unit)} or the like."
        column.doubts.append(Doubt(bare[far], problem, advice))


def _is_nearer(values: np.ndarray, factor: float, typical: float | None) -> bool:
    """Whether `factor` would bring the size of `values` nearer to `typical`, as a ratio."""
    size = typical_size(values)
    return bool(size and typical and abs(np.log(size * factor / typical)) < abs(np.log(size / typical)))


def _option(column: Column, unit: str) -> str:
    return f"--read-as {quoted(f'{column.name}={unit}')}"
