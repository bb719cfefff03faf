"""Find the header and the first row of data among a file's first rows, below any title."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import median_low

from kentroid.tables.options import ReadOptions
from kentroid.tables.spelling import CURRENCIES, is_missing, is_number
from kentroid.wording import counted, listed

Row = Sequence[str]
HEAD_ROWS = 300  # how many rows decide the layout and the delimiter

_HAS_UNIT = re.compile(r"[0-9]\s?(?![eE][-+]?[0-9])[A-Za-zµ%]")
_UNIT = re.compile(
    rf"[(\[°].*|[kcmµunMG]?(m|g|s|Hz|V|W|Pa|l|L|J|N)[23²³]?(/\w+)?|[%{CURRENCIES}]|dB.*|deg.*|rad|min|h|K|lbs?|in|ft"
    r"|EUR|USD|GBP|years|days|count"
)


@dataclass(frozen=True)
class Layout:
    header: tuple[str, ...]  # one for each column; "" where the file gives no name
    first_row: int  # index of the first row below the header
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _RowCounts:
    """What one row holds. Numbers and words are counted in the table's numeric columns only."""

    filled: int
    numbers: dict[int, str]  # by column
    words: int


class _Body:
    """What the rows of data are like, judged by the lower of the full rows."""

    def __init__(self, rows: Sequence[Row]) -> None:
        fullest = max(map(_filled, rows))
        rows = [row for row in rows if 2 * _filled(row) > fullest]
        rows = rows[(len(rows) + 1) // 3 :]
        votes = Counter[int]()
        for row in rows:
            for j, cell in enumerate(row):
                if not is_missing(cell):
                    votes[j] += 1 if is_number(cell) else -1
        self.numeric = sorted(j for j, vote in votes.items() if vote > 0)
        self.with_units = {j for row in rows[:20] for j, cell in enumerate(row) if _HAS_UNIT.search(cell)}
        self.width = usual_width(rows)
        self.filled = median_low(map(_filled, rows))
        self.numbers = median_low(len(self.count(row).numbers) for row in rows[-20:])

    def count(self, row: Row) -> _RowCounts:
        cells = {j: row[j].strip() for j in self.numeric if j < len(row) and not is_missing(row[j])}
        numbers = {
            j: cell
            for j, cell in cells.items()
            if is_number(cell) and (j in self.with_units or not _HAS_UNIT.search(cell))  # 400nm is a name
        }
        return _RowCounts(_filled(row), numbers, len(cells) - len(numbers))


def usual_width(rows: Sequence[Row]) -> int:
    """The length of the rows that hold the most cells, which short titles and footnotes do not sway."""
    cells = Counter[int]()
    for row in rows:
        cells[len(row)] += len(row)
    return max(cells, key=cells.__getitem__, default=0)


def find_layout(rows: Sequence[Row], options: ReadOptions) -> Layout:
    """`rows` start after `options.skip`, and include the blank ones."""
    used = {i: row for i, row in enumerate(rows) if _filled(row)}
    if not used:
        raise ValueError(f"Nothing is left after --skip {options.skip}." if options.skip else "It is empty.")
    body = _Body(list(used.values()))
    top = min(used) if options.skip is not None else _find_top(used, body)
    below = [row for i, row in used.items() if i > top]
    has_header = _is_header(rows[top], below, body) if options.header is None else options.header

    notes = []
    if titles := [row for i, row in used.items() if i < top]:
        notes.append(f"Skipped {counted(len(titles), 'line')} above the table (--skip).")
    if not has_header:
        notes.append("There is no header, so the columns are column_1, column_2 and so on (--header).")
        return Layout(("",) * usual_width([rows[top], *below]), top, tuple(notes))
    if any(map(is_number, rows[top])):
        notes.append(f"Took {listed(rows[top], 4)} as the column names (--no-header).")
    return Layout(_align(rows[top], below, options), top + 1, tuple(notes))


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _find_top(used: dict[int, Row], body: _Body) -> int:
    """The header, or the first row of data if there is no header."""
    if not body.numeric:
        return next(i for i, row in used.items() if 2 * _filled(row) > body.filled)
    above: dict[int, _RowCounts] = {}  # the rows down to the first that is plainly data
    for i, row in used.items():
        above[i] = counts = body.count(row)
        if not counts.words and len(counts.numbers) >= max(body.numbers, 1) and counts.filled >= body.filled:
            break

    def is_wide(i: int) -> bool:
        return 2 * above[i].filled > body.filled or (not used[i][0] and above[i].filled == body.width - 1)

    if headers := [i for i, counts in above.items() if counts.words and is_wide(i)]:
        # A row of groups has fewer different names than the header, and a title stands above it.
        return max(
            headers, key=lambda i: (not _are_units(used[i]), len(set(used[i]) - {""}), above[i].words, i)
        )
    for i in islice(used, 1, min(20, len(used) // 2)):  # details such as "Rows,178" can pass for data
        if (
            i - 1 not in used
            and body.count(used[i]).words == len(body.numeric)
            and _filled(used[i]) >= body.filled
        ):
            return i
    data = (i for i, counts in above.items() if counts.numbers and (len(used[i]) >= body.width or is_wide(i)))
    first = next(data, min(used))
    # Names directly above the data are its header even if they are too few: the rows may be wrongly split.
    names = used.get(first - 1, ())
    return (
        first - 1 if _filled(names) > 1 and names[0][:1] != "#" and not any(map(is_number, names)) else first
    )


def _are_units(row: Row) -> bool:
    return 2 * sum(bool(_UNIT.fullmatch(cell.strip())) for cell in row) > _filled(row)


def _is_header(row: Row, below: Sequence[Row], body: _Body) -> bool:
    counts = body.count(row)
    labels = counts.numbers
    if counts.words > len(labels) or not body.numeric:
        return True
    series = _series(list(labels.values()))
    if 2 * sum(bool(_series([r[j] for j in labels if j < len(r)])) for r in below[:9]) > len(below[:9]):
        series = []  # the rows below count up in the same way
    whole = [int(cell) for cell in labels.values() if re.fullmatch("[0-9]{1,9}", cell)]
    rising = len(whole) == len(labels) > 0 and whole == sorted(set(whole)) and len(below) >= 5
    unlike = sum(_stands_out(j, labels[j], below) for j in labels) if series or rising else 0
    if series and (counts.words or 2 * unlike > len(labels)):
        return True
    measured = len(labels) > 1 and any(re.search("[.,]", cell) for cell in labels.values())
    if (
        (counts.words and not measured)
        or (len(series) > 2 and series[:2] == [0, 1])  # as pandas names columns
        or (rising and unlike == len(labels) and (len(labels) > 2 or counts.filled > len(labels)))
    ):
        raise ValueError(
            f"Its first row, {listed(row, 6)}, could be column names or data. "
            "Say which with --header or --no-header."
        )
    return False


def _series(cells: Sequence[str]) -> list[float]:
    """The cells' values if they could name columns, as years, wavelengths or 0, 1, 2 do."""
    if not all(re.fullmatch(r"[0-9]{1,6}(\.[0-9]{1,6})?", cell.strip()) for cell in cells):
        return []
    values = [float(cell.strip()) for cell in cells]
    steps = {round(b - a, 2) for a, b in pairwise(values)}
    years = all(v.is_integer() and 1800 <= v <= 2200 for v in values) and len(set(values)) == len(values) > 1
    even = len(steps) == 1 and min(steps) > 0 and (len(values) > 2 or list(cells) == ["0", "1"])
    long_run = len(values) >= 10 and (min(steps) > 0 or max(steps) < 0)
    return values if years or even or long_run else []


def _stands_out(j: int, label: str, below: Sequence[Row]) -> bool:
    """Whether a number is unlike those below it: whole above fractions, or far outside their range."""
    cells = [row[j].strip().replace(",", ".") for row in below if j < len(row)]
    cells = [cell for cell in cells if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?", cell)]
    if len(cells) < 2:
        return False
    if "." not in label and all("." in cell for cell in cells):
        return True
    low, high = min(map(float, cells)), max(map(float, cells))
    return not low - (high - low) <= float(label) <= high + (high - low)


def _align(header: Row, below: Sequence[Row], options: ReadOptions) -> tuple[str, ...]:
    """Allow for NumPy's "# " before the names, and for R's row names, which have no name above them."""
    names = list(header)
    if names[0] == "#" and below and len(names) == usual_width(below) + 1:
        del names[0]
    names[0] = re.sub("^# (?!of )", "", names[0])
    one_more = all(len(row) == len(names) + 1 for row in below) and any(row[-1].strip() for row in below)
    if one_more and options.delimiter != ",":  # there, the extra cell is as likely to be half of 1,200
        first = [row[0] for row in below]
        counts_rows = first == [str(i + 1) for i in range(len(first))]
        if len(set(first)) == len(first) > 1 and (counts_rows or not any(map(is_number, first))):
            names.insert(0, "")
    return tuple(names)
