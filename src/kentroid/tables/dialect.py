"""Find the delimiter, and rewrite text as people save it into standard CSV (RFC 4180)."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kentroid.tables.layout import Row, usual_width
from kentroid.tables.options import ReadOptions
from kentroid.tables.spelling import is_number
from kentroid.wording import quoted

LINE_END = r"\r\n?|\n"
_MASK = "\ud800"  # stands for a quoted cell; decoded text holds no lone surrogate
_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')
_SCORED_CELLS = 200  # of a row: enough to tell delimiters apart, and quick for a wide table
_REGULAR_SHARE = 0.9  # of the rows below a header have its width; the rest may be footnotes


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


def _mask_quotes(text: str, dialect: Dialect) -> tuple[list[str], list[str]]:
    """The rows with _MASK for each cell that starts with a quote, and those cells without their padding."""
    ends, padding = (r" \t\r\n", "") if dialect is SPACES else (re.escape(dialect.delimiter) + r"\r\n", " *")
    cell = rf'(?<![^{ends}]){padding}({_QUOTED.pattern}|"[^{ends}]*){padding}(?![^{ends}])'
    parts = re.split(cell, text) if '"' in text else [text]
    masked = _MASK.join(parts[::2]).replace("\r\n", "\n").replace("\r", "\n")
    if dialect.merges:
        masked = re.sub(
            f"{dialect.delimiter}{{2,}}", dialect.delimiter, masked.replace("\t", dialect.delimiter)
        )
    rows = masked.removesuffix("\n").split("\n")
    return [row.strip(dialect.delimiter) for row in rows] if dialect.merges else rows, parts[1::2]


def standard_csv(text: str, dialect: Dialect, first_line: int | None = None) -> tuple[str, int]:
    """The text with an empty cell before each row, so that blank lines count, and its longest row's length.

    A stray quote stays in its cell. Given `first_line`, a quote that is never closed is an error.
    """
    rows, cells = _mask_quotes(text, dialect)
    parts = [""] * (2 * len(cells) + 1)
    parts[::2] = "".join([f"{dialect.delimiter}{row}\n" for row in rows]).split(_MASK)
    for i, cell in enumerate(cells):
        if first_line and cell.count('"') % 2:
            line = first_line + len(re.findall(LINE_END, "".join(parts[: 2 * i + 1])))
            raise ValueError(f'Line {line} opens a quote (") that is not closed at the end of a cell.')
        parts[2 * i + 1] = cell if _QUOTED.fullmatch(cell) else '"' + cell.replace('"', '""') + '"'
    return "".join(parts), 1 + max(row.count(dialect.delimiter) for row in rows)


def find_dialect(text: str, options: ReadOptions) -> Dialect:
    """The delimiter that leaves the most digits inside well-formed numbers, in rows of one width.

    Splitting 1,5;2,5 at its commas gives rows of one width too, but "5;2" is no number.
    DuckDB's sniffer knows neither that nor white space.
    """
    present = [d for d in _CANDIDATES if d.delimiter in text or (d is SPACES and "\t" in text)]
    rows = {d: _trial_rows(text, d) for d in (*present, ONE_COLUMN)}
    scores = {d: _score(rows[d]) for d in present if usual_width(rows[d]) > 1}
    if not scores:
        return ONE_COLUMN
    best = max(scores, key=lambda d: (d is not SPACES and _is_headed(rows, d, scores[d][0] > 0), scores[d]))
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


def _trial_rows(text: str, dialect: Dialect) -> list[Row]:
    """Roughly the rows that the dialect would give, to score it by."""
    rows, cells = _mask_quotes(text, dialect)
    unmasked = (cell.strip('"') for cell in cells)
    return [
        [next(unmasked) if cell == _MASK else cell for cell in row.split(dialect.delimiter)]
        for row in rows
        if row.strip()
    ]


def _is_headed(trials: Mapping[Dialect, Sequence[Row]], dialect: Dialect, has_numbers: bool) -> bool:
    """Whether a row of names heads rows of its own width. This outweighs digits, which an address has too.

    Without numbers the row could be data, so it must not also fit the rows as white space splits them.
    """
    rows, spaced = trials[dialect], trials.get(SPACES, ())
    width = usual_width(rows)
    top = next(i for i, row in enumerate(rows) if len(row) == width)
    regular = sum(len(row) == width for row in rows[top:])
    if not has_numbers and len(dialect.delimiter.join(rows[top]).split()) == usual_width(spaced):
        return False
    has_names = not any(map(is_number, rows[top][:_SCORED_CELLS]))
    return has_names and regular >= _REGULAR_SHARE * (len(rows) - top)


def _score(rows: Sequence[Row]) -> tuple[int, int]:
    width = usual_width(rows)
    regular = [row for row in rows if len(row) == width]
    numbers = "".join(cell for row in regular for cell in row[:_SCORED_CELLS] if is_number(cell))
    return sum(map(numbers.count, "0123456789")), len(regular)
