"""Decide which columns count towards the distance."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from kentroid.model.preparation import Spelling
from kentroid.tables import roles
from kentroid.tables.arrays import ArrayTable
from kentroid.tables.cell_table import CellTable
from kentroid.tables.column import Column
from kentroid.tables.footnotes import footnote_rows
from kentroid.tables.numbers import read_columns
from kentroid.tables.table import Table, default_name
from kentroid.tables.totals import summary_rows
from kentroid.tables.wording import counted, listed, quoted

_MAX_WARNINGS = 20  # columns with a warning of their own about stray text
_BLOCK_CELLS = 1 << 20  # checked at a time, so that a mapped array needs no mask of its own size
_TEXTS_PER_NUMBER = 4  # a column of text with a larger share of numbers is worth a warning


@dataclass(frozen=True)
class LeftOut:
    name: str
    kind: str  # "text" | "date" | "constant" | "empty" | "id" | "result" | "truth" | "ignored" | "unnamed"
    reason: str  # a phrase for the user, such as "an ID: it numbers the rows"


@dataclass(frozen=True, eq=False)
class Features:
    """The numbers to cluster. A row with no value at all is not among them, and gets no cluster."""

    columns: tuple[str, ...]
    values: np.ndarray  # (m, c) raw units, NaN where missing; an array file's own (mapped) array if possible
    usable: np.ndarray  # (n_rows,) bool: the m rows of the table that `values` holds
    missing: np.ndarray  # (n_rows,) int32: how many of `columns` each row lacks
    left_out: tuple[LeftOut, ...] = ()
    warnings: tuple[str, ...] = ()  # stray text, filled cells and rows with no values, a sentence each
    spellings: tuple[Spelling, ...] = ()  # of `columns`; none for an array


def choose_columns(
    table: Table,
    *,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    truth: str | None = None,
    keep: Sequence[str] = (),
    read_as: Iterable[tuple[str, str]] = (),
    extents: Mapping[str, roles.Extent] | None = None,
) -> Features:
    """The `columns` asked for, or else the measurements and `keep` (those that --log and the like name).

    `read_as` pairs columns with the unit of their bare numbers. If the table is a sample, `extents`
    describe all rows, and decide which columns are constant or number the rows.
    """
    stated = {table.find(name): unit for name, unit in read_as}
    asked = dict.fromkeys(map(table.find, columns or ()))
    left = {name: LeftOut(name, "ignored", "named by --ignore") for name in map(table.find, ignore)}
    if truth is not None:
        name = table.find(truth)
        left[name] = LeftOut(name, "truth", "the true classes")
    if asked:
        unasked = (name for name in table.names if name not in asked and name not in left)
        left |= {name: LeftOut(name, "unnamed", "not named by --columns") for name in unasked}
    names = [name for name in asked or table.names if name not in left]
    if not names:
        raise ValueError(f"No column of {table.source} is left after --columns, --ignore and --truth.")
    if isinstance(table, ArrayTable):
        features = _from_array(table, names)
    else:
        required = {*asked, *map(table.find, keep), *stated}
        found = read_columns(table := cast(CellTable, table), names, read_as=stated)
        features = _measurements(table, found, required, extents or {}, left)
    return replace(features, left_out=tuple(left[name] for name in table.names if name in left))


def select_columns(
    table: Table,
    columns: Sequence[str],
    spellings: Sequence[Spelling] = (),
    read_as: Iterable[tuple[str, str]] = (),
) -> Features:
    """A model's `columns` from a new table: by name in any order, or by position if either has no names."""
    if len(columns) == len(table.names) and (_are_unnamed(columns) or _are_unnamed(table.names)):
        names = list(table.names)
    elif _are_unnamed(columns) and (table.format == "array" or not table.positions.keys() >= set(columns)):
        raise ValueError(
            f"The model takes {counted(len(columns), 'column')} by position, "
            f"but {table.source} has {len(table.names):,}."
        )
    else:
        names = [table.find_named(name) for name in columns]
        if len(set(names)) < len(names):
            raise ValueError(f"{table.source} needs a column for each of {listed(columns)}.")
    if isinstance(table, ArrayTable):
        return replace(_from_array(table, names), columns=tuple(columns))
    stated = {table.find(name): unit for name, unit in read_as}
    found = read_columns(
        table := cast(CellTable, table), names, spellings or [Spelling()] * len(names), stated
    )
    warnings = _drop_summary_rows(table, found)
    if _are_unnamed(table.names) and not _are_unnamed(columns):
        warnings.append(f"{table.source} has no column names, so its columns are taken as {listed(columns)}.")
    for column in found:
        if column.kind != "number" and np.isnan(column.values).all() and len(column.strays) != 1:
            _refuse_guesses(table, column, np.ones(table.n_rows, bool))
            raise _not_numbers(table, column)
    return replace(_assemble(table, found, warnings), columns=tuple(columns))


def _are_unnamed(names: Sequence[str]) -> bool:
    return all(name == default_name(j) for j, name in enumerate(names))


def _from_array(table: ArrayTable, names: Sequence[str]) -> Features:
    values = table.array
    if tuple(names) != table.names:
        values = values.take([table.positions[name] for name in names], axis=1)
    step = max(1, _BLOCK_CELLS // len(names))
    for start in range(0, len(values) if values.dtype.kind == "f" else 0, step):
        if not (finite := np.isfinite(values[start : start + step])).all():
            i, j = np.argwhere(~finite)[0] + (start, 0)
            raise ValueError(
                f"{table.source} holds {str(values[i, j]).replace('nan', 'NaN')} in row {i + 1}, {names[j]} "
                "(counting from 1). An array must hold finite numbers only."
            )
    return Features(tuple(names), values, np.ones(table.n_rows, bool), np.zeros(table.n_rows, np.int32))


def _measurements(
    table: CellTable,
    found: Sequence[Column],
    required: Collection[str],
    extents: Mapping[str, roles.Extent],
    left: dict[str, LeftOut],
) -> Features:
    """The `required` columns and the other measurements among `found`; the rest are added to `left`."""
    results = roles.earlier_results(table.names)
    numeric = [column for column in found if column.kind == "number"]
    warnings = _drop_summary_rows(table, [column for column in numeric if column.name not in results])
    has_values = np.zeros(table.n_rows, bool)
    for column in found:
        has_values |= np.isfinite(column.values)
    n_filled = int(has_values.sum())
    for column in found:
        n_numbers = int(np.isfinite(column.values).sum())
        if column.name in required:
            if not n_numbers:
                raise _not_numbers(table, column)
        elif verdict := _reason_to_leave(table, column, extents.get(column.name), n_filled, results):
            left[column.name] = LeftOut(column.name, *verdict)
            if column.kind == "text" and _TEXTS_PER_NUMBER * n_numbers >= len(column.strays) > 0:
                warnings.append(
                    f"Column {quoted(column.name)} is left out: it mixes {counted(n_numbers, 'number')} with "
                    f"text such as {column.cell(table, column.strays)}. To use them, name it in --columns."
                )
    chosen = [column for column in found if column.name not in left]
    if not chosen:
        reasons = "; ".join(f"{quoted(column.name)} is {left[column.name].reason}" for column in found[:8])
        hint = " If it was misread, see --delimiter, --decimal and --skip." if table.format == "text" else ""
        raise ValueError(
            f"{table.source} has no column of measurements to cluster: {reasons}. "
            f"Name columns of numbers with --columns.{hint}"
        )
    return _assemble(table, chosen, warnings)


def _reason_to_leave(
    table: CellTable, column: Column, extent: roles.Extent | None, n_filled: int, results: Collection[str]
) -> tuple[str, str] | None:
    if column.kind == "number" and column.name in table.index:
        return "id", "the index of a data frame"
    if column.kind != "number":
        return column.kind, "text" if column.kind == "text" else "a date or time"
    if column.name in results:
        return "result", "the result of an earlier clustering"
    values = column.values[np.isfinite(column.values)]
    if not len(values):
        return "empty", "empty"
    if 2 * len(values) < n_filled:
        return "empty", f"mostly empty: {len(values):,} of {n_filled:,} rows have a value"
    extent = extent or roles.Extent(len(values), values.min(), values.max())
    if extent.low == extent.high:
        return "constant", f"constant: always {values[0]:g}"
    if roles.holds_dates(column, values):
        return "date", "a date or time"
    j = table.positions[column.name]
    unnamed = column.name == default_name(j) and not _are_unnamed(table.names)
    reason = len(table.names) > 1 and roles.id_reason(column, values, extent, first=j == 0, unnamed=unnamed)
    return ("id", reason) if reason else None


def _drop_summary_rows(table: CellTable, columns: Sequence[Column]) -> list[str]:
    """Take the numbers out of totals and footnotes. Returns warnings."""
    totals = _drop_rows(columns, summary_rows(table, columns))
    if len(notes := _drop_rows(columns, footnote_rows(table, columns))):  # they may have hidden a total
        totals = np.union1d(totals, _drop_rows(columns, summary_rows(table, columns)))
    return [
        f"Found {counted(len(rows), 'row')} of {what}, first row {rows[0] + 1}; such numbers are not used."
        for rows, what in (
            (totals, "totals or statistics of the other rows"),
            (notes, "notes below the table"),
        )
        if len(rows)
    ]


def _drop_rows(columns: Sequence[Column], rows: np.ndarray) -> np.ndarray:
    for column in columns if len(rows) else ():
        column.values[rows], column.strays = np.nan, np.setdiff1d(column.strays, rows)
    return rows


def _refuse_guesses(table: Table, column: Column, is_used: np.ndarray) -> None:
    for rows, problem, advice in column.doubts:
        if len(rows := rows[is_used[rows]]):
            raise ValueError(
                f"In column {quoted(column.name)} of {table.source}, {column.cell(table, rows)} {problem}. "
                + advice
            )


def _assemble(table: Table, columns: Sequence[Column], warnings: list[str]) -> Features:
    missing = np.zeros(table.n_rows, np.int32)
    for column in columns:
        if len(rows := column.fill_infinite()):
            column.warnings.append(
                f"Column {quoted(column.name)} has {counted(len(rows), 'cell')} off the scale, given the "
                f"value at that end of the data: first {column.cell(table, rows)}."
            )
        missing += np.isnan(column.values)
    usable = missing < len(columns)
    for column in columns:
        _refuse_guesses(table, column, usable if usable.any() else ~usable)
    if not usable.any():
        raise ValueError(f"No row of {table.source} has a number in {listed([c.name for c in columns])}.")
    spellings = tuple(Spelling.of(column.values, column.unit, column.decimal) for column in columns)
    values = np.empty((int(usable.sum()), len(columns)), order="F")
    for j, column in enumerate(columns):
        values[:, j] = column.values if len(values) == table.n_rows else column.values[usable]
        column.values = np.empty(0)

    warnings = [*warnings, *dict.fromkeys(text for column in columns for text in column.warnings)]
    dirty = [column for column in columns if len(column.strays)]
    warnings += [
        f"Column {quoted(column.name)} has {counted(len(column.strays), 'cell')} with no usable number, "
        f"treated as missing: first {column.cell(table, column.strays)}."
        for column in dirty[:_MAX_WARNINGS]
    ]
    if rest := dirty[_MAX_WARNINGS:]:
        warnings.append(f"Text is also treated as missing in {listed([column.name for column in rest])}.")
    if len(gappy := np.flatnonzero(usable & (missing > 0))):
        warnings.append(
            f"Filled {counted(int(missing[gappy].sum()), 'missing cell')} in {counted(len(gappy), 'row')} "
            f"with the column's median, first in row {gappy[0] + 1}."
        )
    if len(empty := np.flatnonzero(~usable)):
        warnings.append(
            f"No cluster for {counted(len(empty), 'row')} with no values, first row {empty[0] + 1}."
        )
    names = tuple(column.name for column in columns)
    return Features(names, values, usable, missing, (), tuple(warnings), spellings)


def _not_numbers(table: Table, column: Column) -> ValueError:
    return ValueError(
        f"Column {quoted(column.name)} of {table.source} holds no numbers, so it cannot be clustered on: "
        f"it has {column.cell(table, column.strays)}."
    )
