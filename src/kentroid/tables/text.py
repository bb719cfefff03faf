"""CSV, TSV and other delimited text."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from charset_normalizer import from_bytes

from kentroid.tables import limits
from kentroid.tables.cell_table import CellTable
from kentroid.tables.database import Database
from kentroid.tables.dialect import ONE_COLUMN, Dialect, find_dialect, named_dialect, split_head, split_rows
from kentroid.tables.layout import HEAD_ROWS, Row, find_layout
from kentroid.tables.loading import finish_table, load_file, load_rows
from kentroid.tables.options import ReadOptions
from kentroid.tables.spelling import is_number
from kentroid.tables.wording import counted, quoted

_JSON_START = re.compile(r"""\s*(\{\s*["']|\[\s*([-+0-9.\[{"']|null|NaN|true|false))""")
_MAX_MESS = 0.5  # the default, 0.2, rejects most Cyrillic tables; binary data still fails at 1
_HEAD_CHARACTERS = 200_000
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def read_text(data: bytes, path: Path | None, source: str, options: ReadOptions) -> CellTable:
    """`path` is the file that holds `data`, if DuckDB can read it there."""
    text, encoding = _decode(data, options.encoding)
    del data
    if (
        _JSON_START.match(text)
        and text[-100:].rstrip(", \t\r\n").endswith(("]", "}"))
        and not options.delimiter
    ):
        raise ValueError("It is JSON. Save the table as CSV or Parquet, or give --delimiter if it is CSV.")
    skipped, head = _head_lines(text, options.skip or 0)
    delimiter = options.delimiter
    if head and (hint := re.fullmatch(r'"?sep=(.)"?[,;\t]*\s*', head[0], re.IGNORECASE)):  # a line for Excel
        delimiter = delimiter or hint[1]
        skipped.append(head.pop(0))
    dialect = find_dialect(head, options) if delimiter is None else named_dialect(delimiter)
    rows = split_head(head, dialect)
    if not any(row for _, row in rows):
        list(split_rows(head, dialect, len(skipped)))  # says why, unless the file is simply empty
    limits.check_shape(len(rows), max((len(row) for _, row in rows), default=0))
    layout = find_layout([row for _, row in rows], replace(options, delimiter=dialect.delimiter))
    width = len(layout.header)
    limits.check_shape(text.count("\n"), width)
    skipped += head[: rows[layout.first_row - 1][0] if layout.first_row else 0]

    cells = "one column" if width == 1 else f"cells separated by {dialect.name}"
    notes = [f"Read as {encoding} text with {cells} (--encoding, --delimiter)."]
    # DuckDB would take a padded quote for text, and a blank line in one column for a row.
    padded = bool(re.search(re.escape(dialect.delimiter) + ' +"', "".join(head)))
    may_be_regular, database = width > 1 and not padded, Database()
    last = split_head(_LINE.findall(text[-_HEAD_CHARACTERS:])[-HEAD_ROWS:], dialect)
    tail = [row if len(row) == width or any(map(str.strip, row)) else [] for _, row in last]
    with _body_file(text, skipped, path if encoding.startswith("utf-8") else None) as (body, skip):
        del text
        if not (may_be_regular and _load_if_regular(database, body, dialect, width, skip)):
            with body.open(encoding="utf-8-sig", newline="") as lines:
                padded |= dialect.merges
                split = split_rows(islice(lines, skip, None), dialect, len(skipped), padded=padded)
                load_rows(database, _fit_to_width(split, dialect, width, notes), width)
    table = finish_table(database, source, "text", layout, notes, tail)
    return replace(table, decimal=options.decimal, delimiter=dialect.delimiter, encoding=encoding)


def _decode(data: bytes, encoding: str | None) -> tuple[str, str]:
    """The text, and the name of the codec that writes it back as it came."""
    if encoding is None:
        # Not preemptive, since a cell may say "encoding: latin-1".
        match = from_bytes(data, threshold=_MAX_MESS, preemptive_behaviour=False).best()
        if match is None:
            raise ValueError("It is neither a known format nor text. If it is text, give its --encoding.")
        text, encoding = str(match), match.encoding
    else:
        try:
            text = data.decode(encoding)
        except LookupError:
            raise ValueError(f"--encoding {quoted(encoding)} is not a known text encoding.") from None
        except UnicodeError as error:
            raise ValueError(f"It is not {encoding} text ({error}). Give another --encoding.") from None
    codec = "utf-8-sig" if data.startswith(codecs.BOM_UTF8) else codecs.lookup(encoding).name
    return text.removeprefix("\ufeff").removesuffix("\x1a"), "utf-8" if codec == "ascii" else codec


def _head_lines(text: str, skip: int) -> tuple[list[str], list[str]]:
    lines = (match[0] for match in _LINE.finditer(text))
    skipped, head, size = list(islice(lines, skip)), list[str](), 0
    for line in islice(lines, HEAD_ROWS):
        if len(line) > limits.MAX_ROW_BYTES:
            number = len(skipped) + len(head) + 1
            raise ValueError(
                f"Line {number} is longer than the limit of {limits.MAX_ROW_BYTES:,} characters."
            )
        head.append(line)
        size += len(line)
        if size > _HEAD_CHARACTERS and len(head) >= 8:
            break
    return skipped, head


@contextmanager
def _body_file(text: str, skipped: list[str], utf8_file: Path | None) -> Iterator[tuple[Path, int]]:
    """A UTF-8 file of the rows, and how many lines to skip in it: the user's own file if that is safe."""
    above = "".join(skipped)
    if utf8_file and re.fullmatch(r'([^"\r\n]+\r?\n)?', above):  # a stray quote makes DuckDB skip rows too
        del text
        yield utf8_file, len(skipped)
        return
    with TemporaryDirectory(prefix="kentroid-") as folder:
        body = Path(folder, "body.csv")
        with body.open("wb") as file:
            for start in range(len(above), len(text), 1 << 20):
                file.write(text[start : start + (1 << 20)].encode())
        del text
        yield body, 0


def _load_if_regular(database: Database, body: Path, dialect: Dialect, width: int, skip: int) -> bool:
    """DuckDB's parser is five times as fast as Python's, but stops at ragged rows and stray quotes."""
    try:
        load_file(database, body, dialect.delimiter, width, f", skip = {skip}")
    except ValueError:
        return False
    return True


def _fit_to_width(
    rows: Iterable[tuple[int, Row]], dialect: Dialect, width: int, notes: list[str]
) -> Iterator[Row]:
    """Pad short rows and keep a footnote in one cell; refuse a row whose cells cannot be placed."""
    first_short = n_short = 0
    for line, row in rows:
        if len(row) == width:
            yield row
        elif any(map(str.strip, row)):
            if any(map(str.strip, row[width:])) or (dialect.merges and len(row) < width):
                if any(map(is_number, row)) and not row[0].startswith("#"):
                    raise ValueError(_misfit(line, row, dialect, width))
                row = [dialect.delimiter.join(row)]
            if len(row) < width:
                first_short, n_short = first_short or line, n_short + 1
            yield [*row[:width], *[""] * (width - len(row))]
    if n_short:
        notes.append(
            f"Found {counted(n_short, 'row')} with fewer than {width} cells, first on line {first_short}; "
            "the cells at the end count as missing."
        )


def _misfit(line: int, row: Row, dialect: Dialect, width: int) -> str:
    advice = "Write NA for a missing cell" if len(row) < width else "Put quotes around a cell that holds one"
    split = "" if dialect is ONE_COLUMN else f" when split at {dialect.name}"
    return (
        f"Line {line} has {counted(len(row), 'cell')}{split}, but the table has {counted(width, 'column')}: "
        f"{quoted(dialect.delimiter.join(row))}. {advice}, or give the right --delimiter, or --skip the "
        "lines above the header."
    )
