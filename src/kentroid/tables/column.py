"""One column of a table, read as numbers."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from kentroid.model.spelling import Spelling
from kentroid.tables.table import Table
from kentroid.wording import quoted


class Doubt(NamedTuple):
    """Cells whose value would be a guess. They are an error only if their column and row are used."""

    rows: np.ndarray
    problem: str  # completes "The cell ..."
    advice: str  # a sentence for the user of the command


@dataclass(eq=False)
class Column:
    name: str
    head: tuple[str, ...]  # its first cells as typed
    trained: Spelling | None  # how the model's data wrote it; None in a fit
    # (n_rows,) float64, with NaN for a cell that is missing or no number; (n_rows, length) for vectors
    values: np.ndarray = field(init=False)
    non_numbers: np.ndarray = field(default_factory=lambda: np.empty(0, dtype=np.int64))  # rows of text
    kind: str = "number"  # | "text" | "date" | "category" | "vector"
    levels: tuple[str, ...] = ()  # of categories, whose `values` are these levels' numbers
    unit: str = ""
    decimal: str | None = None
    warnings: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)

    def cell(self, table: Table, rows: np.ndarray) -> str:
        """The first of `rows`, for a message: '5 kg' in row 3."""
        row = int(rows.min()) if len(rows) else 0
        return f"{quoted(table.cells([row], [self.name])[0][0])} in row {row + 1}"

    @property
    def spelling(self) -> Spelling:
        if self.kind == "number":
            return Spelling.of(self.values, self.unit, self.decimal)
        return Spelling(levels=self.levels) if self.levels else Spelling(length=self.values.shape[1])

    @property
    def gaps(self) -> np.ndarray:
        return np.isnan(self.values if self.values.ndim == 1 else self.values[:, 0])

    def ends(self) -> np.ndarray:
        """The smallest and largest finite value of the training data, or NaN."""
        known = self.trained
        if known is None or known.low is None:
            known = Spelling.of(np.where(np.isinf(self.values), np.nan, self.values))
        return np.array([known.low, known.high], float)

    def fill_infinite(self) -> np.ndarray:
        """Give each infinite cell the value at that end. Returns their rows."""
        if len(rows := np.flatnonzero(np.isinf(self.values))):
            self.values[rows] = np.where(self.values[rows] < 0, *self.ends())
        return rows
