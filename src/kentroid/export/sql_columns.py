"""Each kind of column's transform in SQL that DuckDB, PostgreSQL and SQLite all read alike."""

import string
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kentroid.model.spelling import ANSWERS, level_key
from kentroid.model.transforms import Angle, Category, Flag, Log, Number, Place, Tamed, Transform
from kentroid.model.transforms.angle import DEGREES_PER_RADIAN
from kentroid.model.transforms.place import EARTH_RADIUS

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_FULL_WIDTH = {ord(each): ord(each) + 0xFEE0 for each in string.ascii_letters + string.digits}


class Piece(NamedTuple):
    values: list[str]  # from the table's row `t`; NULL for a gap
    features: list[str]  # from those values, which are {0} and {1}; NULL for a value that has none


def piece_for(transform: Transform) -> Piece:
    if type(transform) not in _PIECES:
        raise ValueError(f"SQL cannot express the {transform.kind} column {transform.name!r}.")
    return _PIECES[type(transform)](transform)


def literal(value: float) -> str:
    """With an exponent, which makes it a double and not a decimal."""
    digits = np.format_float_scientific(value, trim="-")
    return f"({digits})" if digits.startswith("-") else digits


def quoted(text: str, mark: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}.")
    return mark + text.replace(mark, 2 * mark) + mark


def _cell(name: str) -> str:
    """Named with its table, since SQLite takes an unknown name on its own for a text."""
    return "t." + quoted(name, '"')


def number(name: str) -> str:
    """NaN is a gap, and so is text such as NA, which SQLite would read as 0."""
    first = f"SUBSTR(LTRIM(CAST({_cell(name)} AS TEXT), ' +-.'), 1, 1)"
    return f"CASE WHEN {first} BETWEEN '0' AND '9' THEN CAST({_cell(name)} AS DOUBLE PRECISION) END"


def _level(name: str, levels: tuple[str, ...]) -> str:
    """The level's number. SQL lowers the case and drops the spaces; the other spellings are listed."""
    key = f"LOWER(CAST({_cell(name)} AS TEXT))"
    for space in " \t\N{NO-BREAK SPACE}":
        key = f"REPLACE({key}, '{space}', '')"
    cases = (
        f"WHEN {quoted(spelling, chr(39))} THEN {at}"
        for at, level in enumerate(levels)
        for spelling in _spellings(level)
    )
    return f"CASE RTRIM({key}, '.') {' '.join(cases)} END"


def _spellings(level: str) -> list[str]:
    key = level_key(level)
    forms = [key, *(answer for answer, meaning in ANSWERS.items() if meaning == key)]
    forms += [f"{key}.0"] * key.isdecimal()
    # SQLite lowers only ASCII letters, so the usual capitals of the others are listed too.
    forms += [level, level.lower(), level.upper(), level.title(), level.capitalize()]
    forms += [form.translate(_FULL_WIDTH) for form in (level, level.lower())]
    forms = ["".join(form.translate(_ASCII_LOWER).split()).rstrip(".") for form in forms]
    return [form for form in dict.fromkeys(forms) if level_key(form) == key]


def _scaled(column: Number, bend: str, value: str | None = None) -> Piece:
    bent = bend.replace("@", f"COALESCE({{0}}, {literal(column.fill)})")
    return Piece(
        [value or number(column.name)], [f"({bent} - {literal(column.offset)}) / {literal(column.scale)}"]
    )


def _log(column: Log) -> Piece:
    return _scaled(
        column, f"LN(CASE WHEN @ > 0 THEN @ WHEN @ = 0 THEN NULLIF({literal(column.zero)}, 0) END)"
    )


def _angle(column: Angle) -> Piece:
    turn = f"RADIANS(COALESCE({{0}}, {literal(column.fill)}) - {literal(column.offset)})"
    radius = literal(DEGREES_PER_RADIAN / column.scale)
    return Piece([number(column.name)], [f"COS({turn}) * {radius}", f"SIN({turn}) * {radius}"])


def _category(column: Category) -> Piece:
    height = literal(1 / column.scale)
    features = [f"CASE WHEN {{0}} = {at} THEN {height} ELSE 0 END" for at in range(len(column.levels))]
    return Piece([_level(column.name, column.levels)], features)


def _place(column: Place) -> Piece:
    sine, cosine = (literal(function(np.radians(column.fill))) for function in (np.sin, np.cos))
    turn, height = f"RADIANS({{1}} - {literal(column.longitude_fill)})", "SIN(RADIANS({0}))"
    east, out = (f"COS(RADIANS({{0}})) * {function}({turn})" for function in ("SIN", "COS"))
    axes = east, f"{height} * {cosine} - {out} * {sine}", f"{height} * {sine} + {out} * {cosine} - 1"
    features = [f"COALESCE({axis}, 0) * {literal(EARTH_RADIUS / column.scale)}" for axis in axes]
    both = (column.name, column.longitude), (column.longitude, column.name)
    return Piece([f"{number(own)} + 0 * {number(other)}" for own, other in both], features)  # or neither


_PIECES: dict[type[Transform], Callable[[Any], Piece]] = {
    Number: lambda column: _scaled(column, "@"),
    Log: _log,
    Tamed: lambda column: _scaled(column, f"ASINH((@ - {literal(column.origin)}) / {literal(column.knee)})"),
    Flag: lambda column: _scaled(column, "@", _level(column.name, ("0", "1"))),
    Angle: _angle,
    Category: _category,
    Place: _place,
}
