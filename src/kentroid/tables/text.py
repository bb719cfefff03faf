"""CSV, TSV and other delimited text."""

import codecs
import re
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from charset_normalizer import from_bytes

from kentroid.tables import limits
from kentroid.tables.cell_table import CellTable
from kentroid.tables.database import Database, literal
from kentroid.tables.dialect import LINE_END, ONE_COLUMN, Dialect, find_dialect, named_dialect, standard_csv
from kentroid.tables.layout import HEAD_ROWS, Row, find_layout
from kentroid.tables.loading import finish_table, load_csv, load_own_csv
from kentroid.tables.options import ReadOptions
from kentroid.tables.spelling import is_number
from kentroid.wording import counted, quoted

_JSON_START = re.compile(r"""\s*(\{\s*["']|\[\s*([-+0-9.\[{"']|null|NaN|true|false))""")
_MAX_MESS = 0.5  # the default, 0.2, rejects most Cyrillic tables; binary data still fails at 1
_HEAD_CHARACTERS, _MIN_HEAD_LINES = 200_000, 8  # a wide table is judged by fewer than HEAD_ROWS lines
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
    start, database = "".join(head), Database()
    dialect = find_dialect(start, options) if delimiter is None else named_dialect(delimiter)
    _split(database, *standard_csv(start, dialect), dialect, len(head))
    rows = database.rows("SELECT line, [ltrim(cell) FOR cell IN row] FROM split")
    layout = find_layout([row for _, row in rows], replace(options, delimiter=dialect.delimiter))
    width = len(layout.header)
    limits.check_shape(text.count("\n"), width)
    skipped += head[: rows[layout.first_row - 1][0] if layout.first_row else 0]

    cells = "one column" if width == 1 else f"cells separated by {dialect.name}"
    notes = [f"Read as {encoding} text with {cells} (--encoding, --delimiter)."]
    above, tail = "".join(skipped), list[Row]()
    # DuckDB skips lines wrongly past a stray quote or a blank line, so it skips a plain header only.
    in_place = encoding.startswith("utf-8") and re.fullmatch(r'([^"\r\n]+\r?\n)?', above)
    body, skip = (path, len(skipped)) if path and in_place else (text[len(above) :], 0)
    if not (
        _may_be_standard(text, len(above), dialect) and _load_as_it_is(database, body, skip, dialect, width)
    ):
        text = text[len(above) :]
        _split(database, *standard_csv(text, dialect, len(skipped) + 1), dialect, text.count("\n"))
        tail = _fit_to_width(database, dialect, width, len(skipped), notes)
    database.rows("DROP TABLE split")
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
        if size > _HEAD_CHARACTERS and len(head) >= _MIN_HEAD_LINES:
            break
    return skipped, head


def _may_be_standard(text: str, start: int, dialect: Dialect) -> bool:
    """DuckDB would take a padded quote for text, and drop the blank line above a footnote unseen."""
    padded = re.search(re.escape(dialect.delimiter) + ' +"', text[:_HEAD_CHARACTERS])
    last_lines = _LINE.findall(text[max(start, len(text) - _HEAD_CHARACTERS) :].rstrip())[-HEAD_ROWS:]
    return not padded and not any(map(str.isspace, last_lines))


def _load_as_it_is(database: Database, body: str | Path, skip: int, dialect: Dialect, width: int) -> bool:
    """Whether the body is standard CSV with `width` cells in every row, and so loaded without rewriting."""
    if width > 1:  # in one column, a blank line would become a row
        with suppress(ValueError):
            load_csv(database, body, dialect.delimiter, width, f", skip = {skip}")
            return True
    return False


def _split(database: Database, text: str, longest: int, dialect: Dialect, n_lines: int) -> None:
    """Make the table `split` from the result of `standard_csv`: each row's last `line`, and its cells."""
    limits.check_shape(n_lines, longest)
    # No cell can equal this nullstr, so NULL marks the end of a short row and "" an empty cell.
    ragged = ", null_padding = true, parallel = false, nullstr = '\n', allow_quoted_nulls = false"
    load_own_csv(database, text, dialect.delimiter, longest + 1, ragged)
    cells = ", ".join(f"c{j + 1}" for j in range(longest))
    database.rows(
        f"CREATE OR REPLACE TABLE split AS SELECT [cell FOR cell IN [{cells}] IF cell IS NOT NULL] AS row, "
        f"concat({cells}) AS joined, regexp_full_match(joined, '\\s*') AS blank, "
        f"1 + len(regexp_extract_all(joined, '{LINE_END}')) AS n_lines, "
        "sum(n_lines) OVER (ROWS UNBOUNDED PRECEDING) AS line FROM cells"
    )


def _fit_to_width(
    database: Database, dialect: Dialect, width: int, above: int, notes: list[str]
) -> list[Row]:
    """Make `cells` from `split`, and return its last rows, in which a blank line has no cells.

    A short row is padded and a footnote is kept in one cell. A row whose cells cannot be placed is refused.
    """
    kept = f"(NOT blank OR (len(row) = {width} AND {width} > 1))"
    misfit = (
        f"(trim(array_to_string(row[{width + 1}:], '')) <> '' OR ({dialect.merges} AND len(row) < {width}))"
    )
    for line, row in database.rows(f"SELECT line, row FROM split WHERE {kept} AND {misfit}"):
        if any(map(is_number, row)) and not row[0].startswith("#"):
            raise ValueError(_misfit(above + line, row, dialect, width))
    fitted = (
        f"(SELECT line, if({misfit}, [array_to_string(row, {literal(dialect.delimiter)})], row) AS row "
        f"FROM split WHERE {kept})"
    )
    cells = ", ".join(f"nullif(row[{j + 1}], '') AS c{j}" for j in range(width))
    database.rows(f"CREATE OR REPLACE TABLE cells AS SELECT {cells} FROM {fitted}")
    [(n_short, first)] = database.rows(f"SELECT count(*), min(line) FROM {fitted} WHERE len(row) < {width}")
    if n_short:
        notes.append(
            f"Found {counted(n_short, 'row')} with fewer than {width} cells, first on line {above + first}; "
            "the cells at the end count as missing."
        )
    last = database.rows(f"SELECT if({kept}, row, []) FROM split ORDER BY line DESC LIMIT {HEAD_ROWS}")
    return [row for (row,) in reversed(last)]


def _misfit(line: int, row: Row, dialect: Dialect, width: int) -> str:
    advice = "Write NA for a missing cell" if len(row) < width else "Put quotes around a cell that holds one"
    split = "" if dialect is ONE_COLUMN else f" when split at {dialect.name}"
    return (
        f"Line {line} has {counted(len(row), 'cell')}{split}, but the table has {counted(width, 'column')}: "
        f"{quoted(dialect.delimiter.join(row))}. {advice}, or give the right --delimiter, or --skip the "
        "lines above the header."
    )
