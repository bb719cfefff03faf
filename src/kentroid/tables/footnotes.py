"""Find the rows at the foot of a table that are no part of it: sources, targets and other notes.

Any one sign also fits a row of data, so a note must show two of these four: it stands below a blank line,
it has the label of a note, it lacks half of the numbers, or one of its numbers is far from all those above.
"""

import re
from collections.abc import Sequence

import numpy as np

from kentroid.tables.cell_table import CellTable
from kentroid.tables.column import Column

_MAX_NOTES = 10  # rows at the foot that are examined
_ROWS_PER_NOTE = 5  # a larger block is more likely a group of rows
_FAR = 0.5  # beyond the range of the rows above, as a share of that range
_RARE = 0.05  # a sign that a larger share of the table's rows shows means nothing
_LABEL = re.compile(
    r"\s*(?:[*†#©]|(?:sources?|(?:foot)?notes?|quelle|stand|as of|updated|exported|generated|n ?=|target|goal"
    r"|budget|benchmark|forecast|(?:grand )?total|sum|average|mean)\b|(?:数据|资料)?来源|备?注)",
    re.IGNORECASE,
)


def footnote_rows(table: CellTable, columns: Sequence[Column]) -> np.ndarray:
    """The rows, in order, that have numbers in `columns` but are notes."""
    columns = [column for column in columns if np.isfinite(column.values).any()]
    n_numbers = np.zeros(table.n_rows, np.int32)
    for column in columns if table.format != "parquet" else ():
        n_numbers += np.isfinite(column.values)
    filled = np.flatnonzero(n_numbers)
    n_foot = min(_MAX_NOTES, len(filled) // (_ROWS_PER_NOTE + 1))
    if not n_foot:
        return filled[:0]
    body, foot = filled[:-n_foot], filled[-n_foot:]

    signs = np.zeros(n_foot, int)
    gap = next((row for row in table.after_blank if row > body[0]), 0)
    if gap > body[-1]:  # a blank line among the rows of data means that the table uses them
        signs += foot >= gap
    is_sparse = 2 * n_numbers <= len(columns)
    signs += is_sparse[foot] & (is_sparse[body].mean() < _RARE)
    above, *labelled = (any(map(_LABEL.match, cells)) for cells in table.cells([body[-1], *foot]))
    signs += np.array(labelled) & (not above)
    if not signs[-1]:
        return filled[:0]

    last = np.array([column.values[foot] for column in columns])
    lows, highs = (
        end.accumulate(np.c_[[end.reduce(column.values[: foot[0]]) for column in columns], last], axis=1)
        for end in (np.fmin, np.fmax)
    )
    for start in range(n_foot):  # the notes are the longest run of rows that reaches the end
        low, high, notes = lows[:, start, None], highs[:, start, None], last[:, start:]
        with np.errstate(invalid="ignore", over="ignore"):
            is_far = (np.maximum(low - notes, notes - high) > _FAR * (high - low)) & (high > low)
        if (signs[start:] + is_far.any(axis=0) >= 2).all():
            return foot[start:]
    return filled[:0]
