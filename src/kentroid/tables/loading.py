"""Load the rows below a header into a table, with every cell as text."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from kentroid.tables.cell_table import CellTable
from kentroid.tables.database import Database, literal, readable_file
from kentroid.tables.layout import Layout, Row
from kentroid.tables.limits import MAX_ROW_BYTES
from kentroid.tables.table import on_one_line, unique_names
from kentroid.wording import listed


def load_csv(database: Database, csv_text: str | Path, delimiter: str, width: int, options: str = "") -> None:
    """Split standard CSV, or a UTF-8 file of it, into the table `cells`; ValueError if it is not standard."""
    columns = ", ".join(f"c{j}: 'VARCHAR'" for j in range(width))
    with readable_file(csv_text.encode() if isinstance(csv_text, str) else csv_text) as file:
        database.rows(
            f"CREATE OR REPLACE TABLE cells AS FROM read_csv({file}, columns = {{{columns}}}, "
            f"delim = {literal(delimiter)}, quote = '\"', escape = '\"', header = false, "
            f"auto_detect = false, strict_mode = true, hive_partitioning = false, compression = 'none', "
            f"max_line_size = {MAX_ROW_BYTES}, buffer_size = {2 * MAX_ROW_BYTES}{options})"
        )


def load_own_csv(database: Database, text: str, delimiter: str, width: int, options: str = "") -> None:
    """As `load_csv`, for text that we wrote, which only a row's length can fail."""
    try:
        load_csv(database, text, delimiter, width, rf", new_line = '\n'{options}")  # a cell's own may differ
    except ValueError as error:
        raise ValueError(f"One of its rows is longer than the limit of {MAX_ROW_BYTES:,} bytes.") from error


def load_rows(database: Database, rows: Iterable[Iterable[object]], width: int) -> None:
    """Load rows of `width` cells each."""
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n").writerows(rows)
    load_own_csv(database, text.getvalue(), ",", width)


def finish_table(
    database: Database,
    source: str,
    format: str,
    layout: Layout,
    notes: Row,
    tail: Sequence[Row],
    native: Collection[int] = (),
) -> CellTable:
    """Drop the empty margins that spreadsheets leave below and beside a table, and name its columns.

    `tail` is the file's last rows, in which a blank line that was not loaded has no cells.
    """
    header = layout.header
    unnamed = [j for j, name in enumerate(header) if not name.strip()]
    counts = database.rows(f"SELECT count(*){''.join(f', count(c{j})' for j in unnamed)} FROM cells")[0]
    empty = {j for j, count in zip(unnamed, counts[1:], strict=True) if not count}
    used = [j for j in range(len(header)) if j not in empty]
    n_rows = _rows_in_use(database, counts[0], len(header))
    if not n_rows:
        raise ValueError("It has a header but no rows below it. If that line is data, give --no-header.")
    kept = range(used[0] if any(header) else 0, used[-1] + 1)
    if len(kept) < len(header) or n_rows < counts[0]:
        fields = ", ".join(f"c{j} AS c{place}" for place, j in enumerate(kept))
        database.rows(f"CREATE OR REPLACE TABLE cells AS SELECT {fields} FROM cells WHERE rowid < {n_rows}")
    typed = [on_one_line(header[j]) for j in kept]
    names = unique_names(typed)
    notes = [*notes, *layout.notes]
    if renamed := [
        name for name, own in zip(names, typed, strict=True) if own and name.startswith(own + "_")
    ]:
        notes.append(f"Repeated column names were numbered: {listed(renamed)}.")
    types, native = ("VARCHAR",) * len(names), frozenset(j - kept.start for j in native)
    # In a wrongly guessed encoding, what looks like a no-break space may be half of a letter.
    typed_names = {
        name: re.sub(r"[\0- ]+", " ", header[j]).strip(" ") + name.removeprefix(own)
        for j, name, own in zip(kept, names, typed, strict=True)
    }
    table = CellTable(source, format, names, n_rows, tuple(notes), database, types, native=native)
    follows_blank = [not above for above, row in pairwise(tail) if row]
    places = enumerate(follows_blank, counts[0] - len(follows_blank))
    after_blank = tuple(place for place, follows in places if follows and 0 < place < n_rows)
    return replace(table, typed_names=typed_names, after_blank=after_blank)


def _rows_in_use(database: Database, n_rows: int, width: int) -> int:
    if database.rows(f"SELECT 1 FROM cells WHERE rowid = {n_rows - 1} AND trim(c0) <> ''"):
        return n_rows
    joined = f"concat({', '.join(f'c{j}' for j in range(width))})"
    return database.rows(f"SELECT coalesce(max(rowid) + 1, 0) FROM cells WHERE trim({joined}) <> ''")[0][0]
