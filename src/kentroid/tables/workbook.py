"""Excel workbooks."""

import io
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from kentroid.tables import limits
from kentroid.tables.cell_table import CellTable
from kentroid.tables.damage import damage_as_error
from kentroid.tables.database import Database
from kentroid.tables.layout import HEAD_ROWS, Row, find_layout
from kentroid.tables.loading import finish_table, load_rows
from kentroid.tables.options import ReadOptions
from kentroid.tables.spelling import is_number
from kentroid.wording import listed, quoted

# A cover sheet may hold a year or a total. A sheet is taken for the table if it has this many numbers,
# or if no other sheet has _COVER_RATIO times as many.
_TABLE_NUMBERS, _COVER_RATIO = 20, 5


def read_workbook(data: bytes, source: str, options: ReadOptions) -> CellTable:
    with damage_as_error("workbook"):
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    name = _choose_sheet(book, options.sheet)
    sheet = _open_sheet(book, name)
    limits.check_shape(sheet.height, sheet.width)
    head = list(islice(_rows(sheet, options.skip), _head_rows(sheet)))
    layout = find_layout(head, options)
    width, database, native = len(layout.header), Database(), set[int]()
    body = islice(_rows(sheet, options.skip, native), layout.first_row, None)
    tail = deque[Row](maxlen=HEAD_ROWS)

    def filled_rows() -> Iterator[Row]:
        for row in body:
            if any(row):
                tail.append(row)
                yield row
            elif tail and tail[-1]:
                tail.append(())

    load_rows(database, filled_rows(), width)
    others = [other for other in book.sheet_names if other != name]
    note = f"Read the sheet {quoted(name)}" + (f", not {listed(others)} (--sheet)." if others else ".")
    table = finish_table(database, source, "workbook", layout, [note], tail, native)
    return replace(table, decimal=options.decimal)


def _choose_sheet(book: CalamineWorkbook, wanted: str | None) -> str:
    """The sheet asked for, or else the first visible one that holds a table of numbers."""
    names = book.sheet_names
    if wanted is not None:
        if matches := [name for name in names if name.strip().casefold() == wanted.strip().casefold()]:
            return matches[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
            return names[int(wanted) - 1]
        raise ValueError(f"It has no sheet {quoted(wanted)}. Give --sheet one of {listed(names)}.")
    visible = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    if not visible:
        raise ValueError(f"It has no visible sheet of cells. Give --sheet one of {listed(names)}.")
    if len(visible) == 1:
        return visible[0]
    count = cache(lambda name: _count_numbers(_open_sheet(book, name)))  # later sheets are seldom opened
    return next(
        name
        for name in visible
        if count(name) >= _TABLE_NUMBERS
        or all(count(other) <= _COVER_RATIO * count(name) for other in visible)
    )


def _count_numbers(sheet: CalamineSheet) -> int:
    return sum(is_number(cell) for row in islice(_rows(sheet), _head_rows(sheet)) for cell in row)


def _head_rows(sheet: CalamineSheet) -> int:
    return max(20, min(HEAD_ROWS, 50_000 // max(sheet.width, 1)))


def _open_sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    with damage_as_error("workbook"):
        try:
            return book.get_sheet_by_name(name, load_merged_cells=False)
        except CalamineError as error:
            if "Cell limit" not in str(error):
                raise
    raise ValueError(
        f"Its sheet {quoted(name)} spans more than the limit of 100 million cells. "
        "Delete any stray cell far from the table, or give another --sheet."
    )


def _rows(sheet: CalamineSheet, skip: int | None = None, native: set[int] | None = None) -> Iterator[Row]:
    """The rows as text. The columns that store a fraction as a number are added to `native`."""
    if sheet.start is None:
        return
    with damage_as_error("workbook"):
        rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
        for row in islice(rows, sheet.start[0] if skip is None else skip, None):
            if native is not None:
                native.update(j for j, cell in enumerate(row) if type(cell) is float and cell % 1)
            yield [cell if type(cell) is str else _as_typed(cell) for cell in row]


def _as_typed(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, CellError):
        return cell.value
    return str(cell).upper() if isinstance(cell, bool) else str(cell)
