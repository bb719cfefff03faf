"""Read a table's column as categories. The `summaries` are rows of totals and notes, which get no level."""

from collections.abc import Sequence

import numpy as np

from kentroid.tables import levels
from kentroid.tables.cell_table import CellTable
from kentroid.tables.column import Column
from kentroid.wording import counted, quoted


def read_new(table: CellTable, name: str, named: bool, summaries: np.ndarray) -> Column:
    """With the levels that it has; or NotCategoriesError."""
    if table.types[table.positions[name]].endswith(("]", ")", "BLOB")) and not named:
        raise levels.NotCategoriesError("neither numbers nor plain text")
    if table.n_rows > levels.MAX_TEXTS:  # so that a million different cells are not fetched
        levels.check_count(table.count_texts(name), levels.MAX_TEXTS)
    codes, texts = table.categories(name)
    codes[summaries] = -1
    return _column(name, codes, texts, levels.find_levels(name, codes, texts, named))


def read_known(table: CellTable, name: str, known: tuple[str, ...], summaries: np.ndarray) -> Column:
    """With the levels of a model."""
    codes, texts = table.categories(name)
    codes[summaries] = -1
    column = _column(name, codes, texts, known)
    if len(unseen := np.flatnonzero(column.values < 0)):
        column.warnings.append(
            f"Column {quoted(name)} has {counted(len(unseen), 'cell')} with a level that the model does not "
            f"know, which counts as none of its levels: first {column.cell(table, unseen)}."
        )
    return column


def _column(name: str, codes: np.ndarray, texts: Sequence[str], known: tuple[str, ...]) -> Column:
    column = Column(name, (), None, kind="category", levels=known)
    column.values = levels.level_numbers(codes, texts, known)
    return column
