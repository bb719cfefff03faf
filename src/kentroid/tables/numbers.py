"""Read a table's columns as numbers: find each one's decimal mark, and tell numbers from text."""

import re
from collections.abc import Mapping, Sequence
from itertools import repeat

import numpy as np

from kentroid.model.spelling import Spelling
from kentroid.tables import odd_cells, spelling, units
from kentroid.tables.cell_table import CellTable
from kentroid.tables.column import Column, Doubt
from kentroid.tables.odd_cells import DATE, HIGHEST, LOWEST, MISSING, OTHER, RANGE, OddCells
from kentroid.tables.spelling import is_missing
from kentroid.wording import quoted

_BATCH_CELLS, _BATCH_COLUMNS = 4_000_000, 256  # these bound the memory and the planning time of one query
_HEAD_CELLS, _LEAST_HEAD_ROWS = 5000, 20  # looked at in Python, to find decimal marks before the bulk cast
_MAX_GAP_WORDS = 5  # a few words such as "unknown" may stand for gaps, but more make a column of codes
_NUMBERS_PER_CODE = 9  # so a column stays numeric while at most a tenth of its cells are such codes
_PROVES_POINT = re.compile(
    r"\s*[-+]?(?:(?:0?|[0-9]{4,})\.[0-9]+|[0-9]+\.(?:[0-9]{1,2}|[0-9]{4,}))(?:[eE].*)?\s*"
)
_LONG_TABLE, _SAMPLED_ROWS = 10_000, 300  # such a sample misses a column of 5% numbers once in millions
_MAY_BE_VALUE = re.compile(
    rf"[^\w]*\d.*|{spelling.NUMBER}|{spelling.DATE}|(?i:(about|approx|ca|over|under|less|more|up)\b.*\d.*)"
)
_ASK_DECIMAL = "Name the decimal mark with --decimal . or --decimal ,"


def read_columns(
    table: CellTable,
    names: Sequence[str],
    trained: Sequence[Spelling] = (),
    read_as: Mapping[str, str] | None = None,
) -> list[Column]:
    """`trained` is a model's spelling of each column. `read_as` gives the units of bare numbers."""
    if not names:
        return []
    read_as = read_as or {}
    n_head = min(table.n_rows, max(_LEAST_HEAD_ROWS, _HEAD_CELLS // len(names)))
    heads = zip(*table.cells(range(n_head), names), strict=True)
    columns = {
        table.positions[name]: Column(name, head, known)
        for name, head, known in zip(names, heads, trained or repeat(None), strict=False)
    }
    wordy = () if trained else _find_text(table, [name for name in names if name not in read_as])
    for name in wordy:
        column = columns[table.positions[name]]
        column.kind, column.values = "text", np.broadcast_to(np.nan, table.n_rows)
    # A number that a file stores as one says nothing of how its user types one.
    stored = {j for j in columns if j in table.native or table.type_of(j) != "text"}
    proven = {j: mark for j in columns.keys() - stored if (mark := _head_mark(table, columns[j]))}
    undecided: list[tuple[Column, OddCells]] = []
    step, positions = max(1, min(_BATCH_COLUMNS, _BATCH_CELLS // table.n_rows)), list(columns)
    positions = [j for j in positions if columns[j].kind == "number"]
    for start in range(0, len(positions), step):
        batch = {j: columns[j] for j in positions[start : start + step]}
        found = odd_cells.read_cells(table, batch, proven | dict.fromkeys(stored, "."))
        for j, column in batch.items():
            column.decimal, stated = proven.get(j), read_as.get(column.name)
            if (odd := found.get(j)) is None:
                if stated or (column.trained and column.trained.unit):
                    units.convert(column, {}, stated)
                continue
            column.decimal = column.decimal or _own_mark(table, odd)
            if column.decimal is None and odd.ambiguous.any():
                undecided.append((column, odd))
            else:
                _settle(table, column, odd, stated)

    numeric = [column for column in columns.values() if column.kind == "number"]
    marks = [column.decimal for column in numeric if column.decimal]
    if table.decimal is None and marks.count(".") >= marks.count(","):
        _doubt_commas(table, numeric)
    shared = marks[0] if len(set(marks)) == 1 else None
    for column, odd in undecided:
        column.decimal = _inferred_mark(column, odd, shared or ("." if table.delimiter == "," else None))
        _settle(table, column, odd, read_as.get(column.name))
    for column in numeric:
        column.decimal = column.decimal or table.decimal or shared
    return list(columns.values())


def _find_text(table: CellTable, names: Sequence[str]) -> list[str]:
    """The columns of a long table in which no sampled cell could be a number or a date."""
    names = [name for name in names if table.type_of(table.positions[name]) == "text"]
    if table.n_rows < _LONG_TABLE or not names:
        return []

    def with_words(rows: Sequence[int], names: Sequence[str]) -> list[str]:
        cells = ({*column} for column in zip(*table.cells(rows, names), strict=True))
        texts = ([cell.strip() for cell in column if not is_missing(cell)] for column in cells)
        return [
            name
            for name, column in zip(names, texts, strict=False)
            if column and not any(map(_MAY_BE_VALUE.fullmatch, column))
        ]

    sample = np.random.default_rng(0).choice(table.n_rows, _SAMPLED_ROWS, replace=False).tolist()
    return names and (names := with_words(range(_LEAST_HEAD_ROWS), names)) and with_words(sample, names)


def _head_mark(table: CellTable, column: Column) -> str | None:
    """The decimal mark that a column's first cells prove. 1.234 proves none, and 2020_01 is no number."""
    head = "".join(column.head)
    for mark, other in (".,", ",."):
        possible = table.decimal != other and other not in head and "_" not in head
        if possible and any(_PROVES_POINT.fullmatch(cell.replace(",", ".")) for cell in column.head):
            return mark
    return None


def _own_mark(table: CellTable, odd: OddCells) -> str | None:
    """The decimal mark that the user gave, or that of most of the cells that can be read in one way only."""
    points, commas = np.isfinite(odd.with_point), np.isfinite(odd.with_comma)
    if table.decimal:  # a file of decimal commas may still have a column such as 52.5163, 13.3777
        only_points = not (commas & ~points).any() and (points & ~commas).sum() > odd.ambiguous.sum()
        return "." if only_points else table.decimal
    return None if (points == commas).all() else "." if points.sum() >= commas.sum() else ","


def _doubt_commas(table: CellTable, columns: Sequence[Column]) -> None:
    """Where as many other columns have decimal points, 6,11 may be feet and inches, or a list."""
    for column in columns:
        trained = column.trained  # a model of format 1 has no spelling, and took commas as decimal marks
        if column.decimal == "," and not (trained and (trained.decimal == "," or trained.unit is None)):
            has_comma = f"SELECT rowid FROM cells WHERE contains(c{table.positions[column.name]}, ',')"
            problem = "has a comma where other columns have a decimal point, so it may be two numbers"
            advice = (
                "If it is a decimal comma, give --decimal , and otherwise leave the column out with --ignore."
            )
            column.doubts.append(Doubt(table.database.arrays(has_comma)[0], problem, advice))


def _inferred_mark(column: Column, odd: OddCells, of_file: str | None) -> str:
    """What 1.234 or 1,234 means where its column does not tell: by the rest of the file, and the model."""
    trained, ambiguous = column.trained or Spelling(), odd.ambiguous
    if of_file and of_file == trained.decimal:
        return of_file
    clues = {of_file or trained.decimal} - {None}
    if trained.low is not None and trained.high is not None:
        readings = (odd.with_point[ambiguous], odd.with_comma[ambiguous])
        points, commas = (((trained.low <= values) & (values <= trained.high)).sum() for values in readings)
        clues |= {"." if points > commas else ","} if points != commas else set()
    if len(clues) != 1:
        column.doubts.append(
            Doubt(odd.rows[ambiguous], "could have a decimal mark or a thousands mark", _ASK_DECIMAL)
        )
    return "," if clues == {","} else "."


def _settle(table: CellTable, column: Column, odd: OddCells, stated_unit: str | None) -> None:
    """Put the odd cells' values in, and decide whether the column is one of numbers."""
    values = odd.read_with(mark := column.decimal or ".")
    otherwise = odd.read_with("," if mark == "." else ".")
    switched = np.isnan(values) & np.isfinite(otherwise) & (table.decimal is None)
    values = np.where(switched, otherwise, values)
    is_number = np.isfinite(values) & (odd.kind == OTHER)
    ends = (odd.kind == LOWEST, odd.kind == HIGHEST)
    column.values[odd.rows] = np.select([is_number, *ends], [values, -np.inf, np.inf], np.nan)
    with_unit = np.flatnonzero(is_number & (odd.unit != ""))
    groups = (with_unit[at] for at in odd_cells.places_of(odd.key[with_unit]).values())
    units.convert(column, {odd.unit[cells[0]]: odd.rows[cells] for cells in groups}, stated_unit)
    is_text = np.isnan(column.values[odd.rows]) & (odd.kind != MISSING)
    column.non_numbers = np.sort(odd.rows[is_text])

    # Limits alone, such as <25 and 65+, are the names of categories.
    qualified = is_number & odd.is_qualified & ~is_text
    n_numbers, n_texts = int(np.isfinite(column.values).sum() - qualified.sum()), len(column.non_numbers)
    are_codes = _NUMBERS_PER_CODE * n_texts > n_numbers and len(np.unique(odd.key[is_text])) > _MAX_GAP_WORDS
    if n_texts > n_numbers or are_codes or (qualified.any() and not n_numbers):
        column.kind = "date" if 2 * np.count_nonzero(odd.kind == DATE) > n_texts else "text"
    _note_readings(table, column, odd, values, switched)


def _note_readings(
    table: CellTable, column: Column, odd: OddCells, as_typed: np.ndarray, switched: np.ndarray
) -> None:
    """Add the doubts and warnings about odd cells. The `switched` ones have the other decimal mark."""
    values = column.values[odd.rows]
    is_read = np.isfinite(values)
    advice = "Write one number for it or leave it empty, or leave the column out with --ignore."
    column.doubts.append(Doubt(odd.rows[odd.kind == RANGE], "is a range, not a number", advice))
    texts = np.sort(odd.rows[np.isnan(values) & (odd.kind == OTHER)])
    if len(texts) and (column.kind == "number" or column.trained):
        numbers, (low, high) = odd_cells.leading_numbers(table, column.name, texts), column.ends()
        problem = "is no number, but starts with one too extreme to be replaced by the median"
        column.doubts.append(Doubt(texts[(numbers < low) | (numbers > high)], problem, advice))
    if (switched & is_read).any():
        problem = "could have a decimal mark or a thousands mark, since its column has both kinds"
        column.doubts.append(Doubt(odd.rows[odd.ambiguous], problem, _ASK_DECIMAL))
    scales = "thousands, millions and billions" if column.unit == units.NUMBER else "cells in another unit"
    is_unchecked = column.trained is not None and column.trained.unit is None
    for cells, what in (
        (switched, "mixes decimal points and commas"),
        (odd.is_qualified, "has limits or estimates in place of some values"),
        (values != as_typed, f"has {scales}"),
        (is_unchecked and odd.unit != "", "has units, which this model does not know, so check them"),
    ):
        if len(rows := odd.rows[cells & is_read]):
            column.warnings.append(
                f"Column {quoted(column.name)} {what}: {column.cell(table, rows)} "
                f"was read as {column.values[rows.min()]:.15g}."
            )
