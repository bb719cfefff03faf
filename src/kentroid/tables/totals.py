"""Find the rows that sum up other rows: totals, subtotals and averages, which would be clusters of their own.

A label alone is never enough, since a firm may be called Total and a rating Average. The numbers must agree.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from kentroid.tables.cell_table import CellTable, stacked
from kentroid.tables.column import Column
from kentroid.tables.database import literal

Statistic = Callable[[np.ndarray], Any]

_FOOT_ROWS = 20  # the last rows, in which statistics are looked for
_LONGEST_LABEL = 60  # characters; a longer cell is a sentence
_TOLERANCE = 1e-3  # relative, since a total may be a sum of values that were then rounded
_MOST_DECIMALS = 6  # a statistic written with more is compared to _TOLERANCE alone
_LEAST_VALUES, _LEAST_UNLABELLED_TERMS = 3, 5  # fewer can match a statistic, or an unlabelled sum, by chance
_LABEL_COLUMNS = 3  # above the foot, labels are looked for in this many leading columns
_TOTAL = (
    r"(?i)(^|[^a-z])((sub|grand)?total[se]?|sum|(zwischen|gesamt)?summe|gesamt(ergebnis)?)($|[^a-z])"
    "|[合总小]计"
)
_STATISTICS: dict[str, Statistic] = {
    "average|avg|mean|mittelwert|durchschnitt|moyenne|平均值?": np.mean,
    "median": np.median,
    "min|minimum": np.min,
    "max|maximum": np.max,
    "count|anzahl": len,
    "sd|std|stde?v|std dev|standard deviation": lambda values: values.std(ddof=1),
}


def summary_rows(table: CellTable, columns: Sequence[Column]) -> np.ndarray:
    """The rows, in order, whose numbers in `columns` are worked out from other rows."""
    places = range(max(table.n_rows - _FOOT_ROWS, 0), table.n_rows)
    foot = {
        row: [cell for cell in cells if len(cell) <= _LONGEST_LABEL]
        for row, cells in zip(places, table.cells(places), strict=True)
        if any(np.isfinite(column.values[row]) for column in columns)
    }
    if not foot:
        return np.empty(0, np.int64)
    labelled = {row for row, cells in foot.items() if any(re.search(_TOTAL, cell) for cell in cells)}
    totals = np.array(sorted(labelled | _labelled_totals(table)), np.int64)
    statistics = _labelled_statistics(foot)
    ends = [max(foot) + 1]  # where the rows of data may end, highest first
    for row in reversed(foot):
        if row in labelled or row in statistics:
            ends.insert(0, row)
        elif 2 * sum(np.isfinite(column.values[row]) for column in columns) > len(columns):  # no footnote
            break
    with np.errstate(over="ignore", invalid="ignore"):
        for end in ends:
            rows = _confirmed(columns, totals, statistics, end)
            if end in rows:
                return rows
        return np.union1d(rows, [end - 1]) if _is_bare_total(columns, end - 1) else rows


def _confirmed(
    columns: Sequence[Column], totals: np.ndarray, statistics: dict[int, Statistic], end: int
) -> np.ndarray:
    """The labelled rows whose numbers agree with the rows of data above `end`."""
    found = np.zeros(len(totals), bool)
    for column in columns if len(totals) else ():
        adds_up = _adds_up(column.values[:end], column.values[totals], totals)
        is_pattern = adds_up.sum() > max(1, len(totals) / 2)  # one short sum in mid-table can be chance
        found |= adds_up & (is_pattern | (totals == 0) | (totals >= end))
    others = [
        row
        for row, statistic in statistics.items()
        if row >= end and _is_statistic(columns, row, statistic, end, totals[found])
    ]
    return np.union1d(totals[found], np.array(others, np.int64))


def _labelled_totals(table: CellTable) -> set[int]:
    leading = range(min(_LABEL_COLUMNS, len(table.names)))
    if not (texts := [j for j in leading if table.type_of(j) == "text" and j not in table.plain]):
        return set()
    is_label = f"strlen(typed) <= {_LONGEST_LABEL} AND regexp_matches(typed, {literal(_TOTAL)})"
    return set(table.database.arrays(f"SELECT place FROM {stacked(texts)} WHERE {is_label}")[0].tolist())


def _labelled_statistics(foot: dict[int, list[str]]) -> dict[int, Statistic]:
    """A label that repeats is a category."""
    counts = Counter(cell for cells in foot.values() for cell in set(cells))
    label = re.compile(rf"\W*(?:{'|'.join(f'({words})' for words in _STATISTICS)})\W*", re.IGNORECASE)
    statistics = list(_STATISTICS.values())
    return {
        row: statistics[match.lastindex - 1]
        for row, cells in foot.items()
        for cell in cells
        if counts[cell] == 1 and (match := label.fullmatch(cell)) and match.lastindex
    }


def _adds_up(data: np.ndarray, stated: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Whether each `stated` total is that of all `data`, or of the rows up to a neighbouring label."""
    parts = np.nan_to_num(data, posinf=0, neginf=0)
    with_labelled = parts.sum()
    parts[rows[rows < len(parts)]] = 0
    edges = np.minimum(np.r_[0, rows, len(parts)], len(parts))
    sums, terms = (np.diff(np.r_[0, np.cumsum(addends)][edges]) for addends in (parts, parts != 0))
    is_whole = _agree(sums.sum(), stated) | (_agree(with_labelled, stated) & (rows >= len(parts)))
    adds_up = is_whole & (terms.sum() >= 2)
    for side in (slice(None, -1), slice(1, None)):
        adds_up |= _agree(sums[side], stated) & (terms[side] >= (1 if terms.max() > 1 else 2))
    return adds_up & (stated != 0)


def _agree(worked_out: np.ndarray, stated: np.ndarray) -> np.ndarray:
    return np.abs(worked_out - stated) <= _TOLERANCE * np.abs(stated)


def _is_statistic(
    columns: Sequence[Column], row: int, statistic: Statistic, end: int, totals: np.ndarray
) -> bool:
    """Whether most of the row's numbers are the `statistic` of the data, to the decimals that they show."""
    votes = []
    for column in columns:
        stated, data = column.values[row], np.delete(column.values[:end], totals[totals < end])
        if np.isfinite(stated) and len(data := data[np.isfinite(data)]) >= _LEAST_VALUES:
            value = statistic(data)
            written = (
                places for places in range(_MOST_DECIMALS) if np.isclose(round(stated, places), stated)
            )
            votes.append(
                _agree(value, stated) or abs(value - stated) <= 0.5 / 10 ** next(written, _MOST_DECIMALS)
            )
    return 2 * sum(votes) > len(votes)


def _is_bare_total(columns: Sequence[Column], row: int) -> bool:
    """With no label, every number of the row must add up, and there must be two."""
    count = 0
    for column in columns:
        above, stated = column.values[:row], column.values[row]
        if np.isfinite(stated) and np.count_nonzero(np.abs(above) > 0) >= _LEAST_UNLABELLED_TERMS:
            if not (stated and _agree(np.nansum(above), stated)):
                return False
            count += 1
    return count >= 2
