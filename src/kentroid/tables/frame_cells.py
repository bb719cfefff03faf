"""Read a column of a data frame, which may hold text, as the command would read it for a model."""

from decimal import Decimal
from numbers import Real

import numpy as np

from kentroid.model.spelling import Spelling
from kentroid.tables import units
from kentroid.tables.cell_table import CellTable
from kentroid.tables.column import Column, Doubt
from kentroid.tables.database import Database
from kentroid.tables.loading import load_rows
from kentroid.tables.numbers import read_columns


def read_frame_cells(cells: np.ndarray, name: str, trained: Spelling) -> np.ndarray:
    """The cells as float64. Text that is no number, or whose value would be a guess, raises ValueError."""
    is_number = np.full(len(cells), cells.dtype.kind in "biuf")
    if cells.dtype == object:
        is_number[:] = [isinstance(cell, Real | Decimal | np.bool_) for cell in cells]
    stored = Column(name, (), trained)
    stored.values = np.full(len(cells), np.nan)
    stored.values[is_number] = cells[is_number] if is_number.any() else 0
    units.convert(stored, {}, None)
    _refuse(stored, cells)
    if is_number.all():
        return stored.values

    load_rows(database := Database(), ([text] for text in np.where(is_number, "", cells.astype(str))), 1)
    table = CellTable("X", "text", (name,), len(cells), (), database, ("VARCHAR",))
    table.delimiter = None if trained.decimal else ","  # as in Python, 1.234 then has a decimal point
    [typed] = read_columns(table, [name], [trained])
    if trained.unit is None and typed.unit:
        raise ValueError(f"Column {name!r} is not all numbers, and this model does not know its unit.")
    _refuse(typed, cells)
    typed.fill_infinite()
    return np.where(is_number, stored.values, typed.values)


def _refuse(column: Column, cells: np.ndarray) -> None:
    for rows, problem, _ in (*column.doubts, Doubt(column.non_numbers, "is text", "")):
        if len(rows):
            raise ValueError(
                f"Column {column.name!r} is not all numbers in the model's units: "
                f"{str(cells[rows.min()])!r:.60} in row {rows.min() + 1} (counting from 1) {problem}."
            )
