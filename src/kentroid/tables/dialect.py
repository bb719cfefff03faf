"""Split lines of text into cells, and find the delimiter that does it rightly."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from kentroid.tables.layout import Row, usual_width
from kentroid.tables.limits import MAX_ROW_BYTES
from kentroid.tables.options import ReadOptions
from kentroid.tables.spelling import is_number
from kentroid.tables.wording import quoted


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    name: str
    merges: bool = False  # whether a run of delimiters counts as one, so that no cell can be empty


COMMAS = Dialect(",", "commas")
SPACES = Dialect(" ", "white space", merges=True)
ONE_COLUMN = Dialect("\x1f", "line ends")
_TABS = Dialect("\t", "tabs")
# In order of preference: where semicolons and commas do equally well, the commas are decimal marks.
_CANDIDATES = (
    _TABS,
    Dialect(";", "semicolons"),
    Dialect("|", "vertical bars"),
    COMMAS,
    Dialect("\t", "runs of tabs", merges=True),
    SPACES,
)
_NAMED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def named_dialect(delimiter: str) -> Dialect:
    delimiter = _NAMED.get(delimiter.lower(), delimiter)
    if len(delimiter) != 1 or delimiter in '"\r\n\0':
        raise ValueError(f"--delimiter must be one character, 'tab' or 'space', not {quoted(delimiter)}.")
    known = (dialect for dialect in _CANDIDATES if dialect.delimiter == delimiter)
    return next(known, Dialect(delimiter, repr(delimiter)))


def split_rows(
    lines: Iterable[str], dialect: Dialect, lines_above: int = 0, *, padded: bool = True
) -> Iterator[tuple[int, Row]]:
    """Each row's cells, with the number of its last line. A blank line gives no cells.

    If the lines are `padded`, spaces after a delimiter are no part of the cell.
    """
    taken: list[str] = []

    def feed() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line.strip(" \t\r\n").replace("\t", " ") + "\n" if dialect is SPACES else line

    csv.field_size_limit(MAX_ROW_BYTES)
    reader = csv.reader(feed(), delimiter=dialect.delimiter, strict=True, skipinitialspace=padded)
    row: Row
    while True:
        taken.clear()
        try:
            row = next(reader)
        except StopIteration:
            return
        except csv.Error:
            row = _split_misquoted(taken, dialect, lines_above + reader.line_num + 1 - len(taken))
        if dialect.merges and dialect is not SPACES:
            row = [cell for cell in row if cell]
        yield lines_above + reader.line_num, [] if taken[0].isspace() and len(row) < 2 else row


def _split_misquoted(lines: Sequence[str], dialect: Dialect, number: int) -> Row:
    if len(lines) > 1:
        raise ValueError(f'Line {number} opens a quote (") that is not closed at the end of a cell.')
    if len(lines[0]) > MAX_ROW_BYTES:
        raise ValueError(f"Line {number} is longer than the limit of {MAX_ROW_BYTES:,} characters.")
    line = lines[0].rstrip("\r\n")
    with suppress(csv.Error):  # spaces after a closing quote
        tight = re.sub(f'" +({re.escape(dialect.delimiter)}|$)', r'"\1', line)
        return next(csv.reader([tight], delimiter=dialect.delimiter, strict=True, skipinitialspace=True))
    return line.split(None if dialect is SPACES else dialect.delimiter)  # the quotes are part of the text


def split_head(lines: Sequence[str], dialect: Dialect) -> list[tuple[int, Row]]:
    """The rows of a file's first lines, which may end inside a quoted cell."""
    rows = []
    with suppress(ValueError):
        for row in split_rows(lines, dialect):
            rows.append(row)
    return rows


def find_dialect(lines: Sequence[str], options: ReadOptions) -> Dialect:
    """The delimiter that leaves the most digits inside well-formed numbers, in rows of one width.

    Splitting 1,5;2,5 at its commas gives rows of one width too, but "5;2" is no number.
    """
    text = "".join(lines)
    present = [d for d in _CANDIDATES if d.delimiter in text or (d is SPACES and "\t" in text)]
    rows = {d: [row for _, row in split_head(lines, d) if row] for d in (*present, ONE_COLUMN)}
    scores = {d: _score(rows[d]) for d in present if usual_width(rows[d]) > 1}
    if not scores:
        return ONE_COLUMN
    best = max(
        scores, key=lambda d: (d is not SPACES and scores[d][0] > 0 and _is_headed(rows[d]), scores[d])
    )
    whole = _score(rows[ONE_COLUMN])
    if whole[0] < scores[best][0] or (not whole[0] and 2 * scores[best][1] > len(rows[best])):
        return best
    # The lines are numbers as they stand, such as 1,5 or 1 500. A header tells one column from two.
    if best is COMMAS and options.decimal == ",":
        return ONE_COLUMN
    all_split = whole[0] == scores[best][0]
    headers = [row for row in rows[best][:20] if not any(map(is_number, row))]
    if any(len(row) == usual_width(rows[best]) for row in headers):
        return best if all_split or best is not SPACES else ONE_COLUMN
    words = [" ".join(row).split() for row in headers if not row[0].startswith("#")]
    if not scores[best][0] or (words and (not all_split or len(words[-1]) == 1)):
        return ONE_COLUMN
    if all_split and not words:
        return best
    example = best.delimiter.join(next(row for row in reversed(rows[best]) if len(row) > 1))
    raise ValueError(
        f"A line such as {quoted(example)} could be one number or several. Give --delimiter "
        f"{best.delimiter!r} for several, or --delimiter ';' for one."
    )


def _is_headed(rows: Sequence[Row]) -> bool:
    """Whether a row of names heads rows of its own width. This outweighs digits, which an address has too."""
    width = usual_width(rows)
    top = next(i for i, row in enumerate(rows) if len(row) == width)
    regular = sum(len(row) == width for row in rows[top:])
    return not any(map(is_number, rows[top][:200])) and regular >= 0.9 * (len(rows) - top)


def _score(rows: Sequence[Row]) -> tuple[int, int]:
    width = usual_width(rows)
    regular = [row for row in rows if len(row) == width]
    numbers = "".join(cell for row in regular for cell in row[:200] if is_number(cell))
    return sum(map(numbers.count, "0123456789")), len(regular)
