"""Put the chosen columns together as the raw rows to cluster, and say what was wrong with their cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kentroid.model.spelling import Spelling
from kentroid.tables.arrays import ArrayTable
from kentroid.tables.cell_table import CellTable
from kentroid.tables.column import Column
from kentroid.tables.footnotes import footnote_rows
from kentroid.tables.table import Table
from kentroid.tables.totals import summary_rows
from kentroid.wording import counted, listed, quoted

_BLOCK_CELLS = 1 << 20  # checked at a time, so that a mapped array needs no mask of its own size
_MAX_WARNINGS = 20  # columns with a warning of their own about text cells


@dataclass(frozen=True)
class LeftOut:
    name: str
    kind: str  # "text" | "date" | "constant" | "empty" | "id" | "result" | "truth" | "ignored" | "unnamed"
    reason: str  # a phrase for the user, such as "an ID: it numbers the rows"


@dataclass(frozen=True, eq=False)
class Features:
    """The raw rows to cluster. A row with no value at all is not among them, and gets no cluster."""

    sources: tuple[str, ...]  # the table's columns
    values: np.ndarray  # (m, c) as a Preparation takes them; an array file's own (mapped) array if possible
    usable: np.ndarray  # (n_rows,) bool: the m rows of the table that `values` holds
    missing: np.ndarray  # (n_rows,) int32: how many of `sources` each row lacks
    left_out: tuple[LeftOut, ...] = ()
    warnings: tuple[str, ...] = ()  # text cells, filled cells and rows with no values, a sentence each
    spellings: tuple[Spelling, ...] = ()  # of `sources`; none for an array
    coordinates: tuple[str, ...] = ()  # the latitude and the longitude among `sources`, or none
    profiled: tuple[str, ...] = ()  # columns of categories that were too few to count
    headings: Mapping[str, str] = field(default_factory=dict)  # the table's names for a model's `sources`

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns of `values`. Without vectors, these are the `sources`."""
        pairs = zip(self.sources, self.spellings, strict=False)
        return tuple(raw for name, spelling in pairs for raw in spelling.raw_names(name)) or self.sources


def drop_summary_rows(table: CellTable, columns: Sequence[Column]) -> tuple[np.ndarray, list[str]]:
    """Take the numbers out of totals and footnotes. Returns their rows, and warnings."""
    totals = _drop_rows(columns, summary_rows(table, columns))
    if len(notes := _drop_rows(columns, footnote_rows(table, columns))):  # they may have hidden a total
        totals = np.union1d(totals, _drop_rows(columns, summary_rows(table, columns)))
    return np.union1d(totals, notes).astype(np.intp), [
        f"Found {counted(len(rows), 'row')} of {what}, first row {rows[0] + 1}; such numbers are not used."
        for rows, what in (
            (totals, "totals or statistics of the other rows"),
            (notes, "notes below the table"),
        )
        if len(rows)
    ]


def _drop_rows(columns: Sequence[Column], rows: np.ndarray) -> np.ndarray:
    for column in columns if len(rows) else ():
        column.values[rows], column.non_numbers = np.nan, np.setdiff1d(column.non_numbers, rows)
    return rows


def refuse_guesses(table: Table, column: Column, is_used: np.ndarray) -> None:
    for rows, problem, advice in column.doubts:
        if len(rows := rows[is_used[rows]]):
            raise ValueError(
                f"In column {quoted(column.name)} of {table.source}, {column.cell(table, rows)} {problem}. "
                + advice
            )


def assemble(
    table: Table, columns: Sequence[Column], warnings: list[str], coordinates: Sequence[str] = ()
) -> Features:
    missing, filled = np.zeros((2, table.n_rows), np.int32)
    usable = np.zeros(table.n_rows, bool)
    pair = [column for column in columns if column.name in coordinates]
    no_place = np.logical_or.reduce([column.gaps for column in pair])
    for column in columns:
        if column.kind == "number" and len(rows := column.fill_infinite()):
            column.warnings.append(
                f"Column {quoted(column.name)} has {counted(len(rows), 'cell')} off the scale, given the "
                f"value at that end of the data: first {column.cell(table, rows)}."
            )
        missing += (gaps := column.gaps)
        if column.kind == "number":
            filled += gaps
        usable |= column.values >= 0 if column.levels else ~(no_place if column in pair else gaps)
    for column in columns:
        refuse_guesses(table, column, usable if usable.any() else ~usable)
    names = tuple(column.name for column in columns)
    if not usable.any():
        what = "a known level" if all(column.levels for column in columns) else "a number"
        raise ValueError(f"No row of {table.source} has {what} in {listed(names)}.")
    spellings = tuple(column.spelling for column in columns)
    values = _side_by_side(columns, usable)

    warnings = [*warnings, *dict.fromkeys(text for column in columns for text in column.warnings)]
    dirty = [column for column in columns if len(column.non_numbers)]
    warnings += [
        f"Column {quoted(column.name)} has {counted(len(column.non_numbers), 'cell')} with no usable number, "
        f"treated as missing: first {column.cell(table, column.non_numbers)}."
        for column in dirty[:_MAX_WARNINGS]
    ]
    if rest := dirty[_MAX_WARNINGS:]:
        warnings.append(f"Text is also treated as missing in {listed([column.name for column in rest])}.")
    if len(gappy := np.flatnonzero(usable & (filled > 0))):
        warnings.append(
            f"Filled {counted(int(filled[gappy].sum()), 'missing cell')} in {counted(len(gappy), 'row')} "
            f"with the column's median, first in row {gappy[0] + 1}."
        )
    if len(empty := np.flatnonzero(~usable)):
        warnings.append(
            f"No cluster for {counted(len(empty), 'row')} with no values, first row {empty[0] + 1}."
        )
    return Features(names, values, usable, missing, (), tuple(warnings), spellings, tuple(coordinates))


def _side_by_side(columns: Sequence[Column], usable: np.ndarray) -> np.ndarray:
    """Takes the values out of the columns, so that they are not held twice."""
    rows = slice(None) if usable.all() else usable
    if [column.kind for column in columns] == ["vector"]:
        return columns[0].values[rows]
    ends = np.cumsum([column.values[0].size for column in columns])
    values = np.empty((int(usable.sum()), ends[-1]), order="F")
    for column, start, end in zip(columns, (0, *ends), ends, strict=False):
        values[:, start:end] = column.values[rows].reshape(len(values), -1)
        column.values = np.empty(0)
    return values


def not_numbers(table: Table, column: Column) -> ValueError:
    return ValueError(
        f"Column {quoted(column.name)} of {table.source} holds no numbers, so it cannot be clustered on: "
        f"it has {column.cell(table, column.non_numbers)}."
    )


def from_array(table: ArrayTable, names: Sequence[str]) -> Features:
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
