"""The SQL that turns cells into numbers.

Plain numbers are cast in bulk. Only the other cells, the *odd* ones, go through the patterns.
"""

from typing import NamedTuple

import numpy as np

from kentroid.tables import spelling
from kentroid.tables.cell_table import CellTable, is_among, stacked, trimmed
from kentroid.tables.column import Column
from kentroid.tables.database import literal

MISSING, DATE, RANGE, LOWEST, HIGHEST, OTHER = range(6)  # the kinds of odd cell

_TIDY = (
    f"CASE WHEN strlen(typed) > length(typed) AND regexp_matches(typed, '[{spelling.FULL_WIDTH}]') "
    f"THEN trim(translate(typed, '{spelling.FULL_WIDTH}', '{spelling.NARROW}')) ELSE {trimmed('typed')} END"
)
_NOT_AFFIX = literal(f"[-+().,{spelling.MINUS}{spelling.SPACES}]")
_AFFIX = f"regexp_replace(regexp_replace(cell, {literal(spelling.DIGITS)}, ''), {_NOT_AFFIX}, '', 'g')"
_MAGNITUDES = "(k|m[mn]?|bn?)"  # of money only: 5 m is a length


class OddCells(NamedTuple):
    """Those of one column."""

    rows: np.ndarray
    with_point: np.ndarray  # the value if "." is the decimal mark, or NaN
    with_comma: np.ndarray
    kind: np.ndarray  # OTHER for a number
    is_qualified: np.ndarray  # as <0.5 or 100+ is
    unit: np.ndarray  # a number's currency or suffix, or ""
    key: np.ndarray  # a hash of a number's unit, or of any other cell

    @property
    def ambiguous(self) -> np.ndarray:
        return np.isfinite(self.with_point + self.with_comma) & (self.with_point != self.with_comma)

    def read_with(self, mark: str) -> np.ndarray:
        return self.with_point if mark == "." else self.with_comma


def read_cells(table: CellTable, columns: dict[int, Column], marks: dict[int, str]) -> dict[int, OddCells]:
    """Fill in the plain numbers of `columns`, and return their odd cells. Some decimal `marks` are known."""
    unsettled = _cast_plain(table, columns, marks)
    parts: list[str] = []
    for mark in (".", ",", None):
        if not (group := [j for j in unsettled if marks.get(j) == mark]):
            continue
        is_odd, rows = f"NOT coalesce(isfinite({_cast('typed', mark)}), false)", "true"
        if mark is None:
            is_odd += f" OR {_marked('typed')}"
        else:  # there is no need to look again at a row whose cells all cast
            gaps = np.logical_or.reduce([~np.isfinite(columns[j].values) for j in group])
            table.database.register(f"gaps{len(parts)}", {"place": np.flatnonzero(gaps)})
            rows = f"rowid IN (FROM gaps{len(parts)})"
        parts.append(f"SELECT place, j, {_TIDY} AS tidy FROM {stacked(group, rows)} WHERE {is_odd}")
    if not parts:
        return {}
    owners, *fields = table.database.arrays(_parse(" UNION ALL ".join(parts)))
    return {j: OddCells(*(np.asarray(array)[at] for array in fields)) for j, at in places_of(owners).items()}


def leading_numbers(table: CellTable, name: str, rows: np.ndarray) -> np.ndarray:
    """Roughly, the number that each of the ascending `rows` starts with, as 500? does; or NaN."""
    table.database.register("wanted", {"place": rows})
    digits = rf"regexp_extract(c{table.positions[name]}, '^[^\pL0-9]*?(-?[0-9]+([.,][0-9]+)?)', 1)"
    [numbers] = table.database.arrays(
        f"SELECT TRY_CAST(replace({digits}, ',', '.') AS DOUBLE) FROM cells "
        "WHERE rowid IN (FROM wanted) ORDER BY rowid"
    )
    return np.ma.filled(numbers, np.nan)


def places_of(keys: np.ndarray) -> dict[int, np.ndarray]:
    """Where each different key stands, in order."""
    order = np.argsort(keys, kind="stable")
    found, starts = np.unique(keys[order], return_index=True)
    return dict(zip(found.tolist(), np.split(order, starts[1:]), strict=False))


def _cast(cell: str, mark: str | None) -> str:
    if mark == ",":
        cell = f"CASE WHEN NOT contains({cell}, '.') THEN replace({cell}, ',', '.') END"
    return f"TRY_CAST({cell} AS DOUBLE)"


def _marked(cell: str) -> str:
    """SQL for whether a cell's cast needs a second look, in a column whose decimal mark is not known."""
    return f"(contains({cell}, '_') OR contains({cell}, '.'))"


def _cast_plain(table: CellTable, columns: dict[int, Column], marks: dict[int, str]) -> list[int]:
    """Returns the columns that have odd cells too."""
    types = {j: table.type_of(j) for j in columns}
    castable = [j for j in columns if types[j] in ("text", "number")]
    for j in columns.keys() - castable:
        columns[j].values = np.full(table.n_rows, np.nan)
        columns[j].kind = "date" if types[j] == "date" else "text"
    if not castable:
        return []
    casts = (f"{_cast(f'c{j}', marks.get(j))} AS n{j}" for j in castable)
    counts = (
        f"count(c{j}), " + ("false" if j in marks or types[j] != "text" else f"bool_or({_marked(f'c{j}')})")
        for j in castable
    )
    arrays = table.database.arrays(f"SELECT {', '.join(casts)} FROM cells")
    [facts] = table.database.rows(f"SELECT {', '.join(counts)} FROM cells")
    for j, array, filled, marked in zip(castable, arrays, facts[::2], facts[1::2], strict=True):
        columns[j].values = np.ma.filled(array, np.nan)
        if not marked and np.isfinite(columns[j].values).sum() == filled:
            table.plain.add(j)
    return [j for j in castable if types[j] == "text" and j not in table.plain]


def _parse(cells: str) -> str:
    """SQL for the column and the fields of `OddCells`, from `cells` (place, j, tidy)."""
    patterns = {
        DATE: spelling.DATE,
        RANGE: spelling.RANGE,
        LOWEST: spelling.LOWEST,
        HIGHEST: spelling.HIGHEST,
    }
    kinds = " ".join(f"WHEN regexp_full_match(tidy, {literal(patterns[k])}) THEN {k}" for k in patterns)
    # The space is kept in 300 K, which is kelvin.
    unit = rf"""CASE WHEN bare OR NOT is_number THEN '' WHEN suffix(cell, ' K') AND {_AFFIX} = 'K' THEN ' K'
        ELSE regexp_replace({_AFFIX}, '([{spelling.CURRENCIES}]){_MAGNITUDES}$', '\1', 'i') END"""
    return f"""
        WITH unqualified AS (
            SELECT *, regexp_replace(tidy, {literal(spelling.QUALIFIER)}, '', 'g') AS cell FROM ({cells})
        ), shaped AS (
            SELECT *, regexp_full_match(cell, '[-+]?[0-9]+[.,]?[0-9]*([eE][-+]?[0-9]+)?') AS simple,
                simple OR (regexp_full_match(cell, {literal(spelling.NUMBER)}) AND {_AFFIX} = '') AS bare
            FROM unqualified
        ), valued AS (
            SELECT *, {_value(spelling.POINT_NUMBER, ".")} AS with_point,
                {_value(spelling.COMMA_NUMBER, ",")} AS with_comma,
            FROM shaped
        ), named AS (
            SELECT *, {unit} AS unit
            FROM (SELECT *, NOT (isnan(with_point) AND isnan(with_comma)) AS is_number FROM valued)
        )
        SELECT j, place, with_point, with_comma,
            CASE WHEN bare THEN {OTHER} WHEN {is_among("tidy", spelling.MISSING_WORDS)} THEN {MISSING}
                {kinds} ELSE {OTHER} END,
            cell <> tidy, unit, hash(if(is_number, unit, tidy))
        FROM named"""


def _value(pattern: str, mark: str) -> str:
    """SQL for `cell` as a number with the decimal `mark`, or NaN."""
    other = "," if mark == "." else "."
    digits = f"regexp_replace(regexp_extract(cell, {literal(spelling.DIGITS)}), '[^-+0-9eE{mark}]', '', 'g')"
    sign = f"CASE WHEN regexp_matches(cell, '^[^0-9]*[-({spelling.MINUS}]|-$') THEN -1 ELSE 1 END"
    letter = f"regexp_extract(lower(cell), '[{spelling.CURRENCIES}].*[0-9] ?{_MAGNITUDES}[)]?$', 1)[1]"
    factor = f"if(bare, 1, CASE {letter} WHEN 'k' THEN 1e3 WHEN 'm' THEN 1e6 WHEN 'b' THEN 1e9 ELSE 1 END)"
    return f"""coalesce(CASE
        WHEN simple AND NOT contains(cell, '{other}') THEN TRY_CAST(replace(cell, ',', '.') AS DOUBLE)
        WHEN regexp_full_match(cell, {literal(pattern)})
            THEN {sign} * {factor} * TRY_CAST(replace({digits}, ',', '.') AS DOUBLE)
                / if(contains(cell, '%'), 100, 1)
        WHEN regexp_full_match(cell, {literal(spelling.ZERO_AMOUNT)}) THEN 0 END, 'nan')"""
