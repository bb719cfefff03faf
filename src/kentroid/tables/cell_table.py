"""A table whose cells are kept as typed, in DuckDB."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from kentroid.tables.database import Database, literal
from kentroid.tables.spelling import GAP_WORDS, SPACES
from kentroid.tables.table import Table

_NUMBER_TYPES = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT", "FLOAT", "DOUBLE", "DECIMAL")


@dataclass(eq=False)
class CellTable(Table):
    database: Database
    types: tuple[str, ...]  # SQL types; all VARCHAR unless the file is Parquet
    decimal: str | None = None  # as the user gave it
    delimiter: str | None = None
    stored: bytes = field(default=b"", repr=False)  # a Parquet file, whose columns are written back unchanged
    index: frozenset[str] = frozenset()  # columns that hold a data frame's index
    native: frozenset[int] = frozenset()  # columns in which a workbook stores fractions as numbers
    after_blank: tuple[int, ...] = ()  # those of the last few hundred rows that follow a blank line, in order
    # Parquet's lists of numbers, as Arrow arrays. DuckDB takes seconds over embeddings, so `cells` has NULL.
    lists: dict[str, Any] = field(default_factory=dict, repr=False)
    plain: set[int] = field(default_factory=set)  # columns known to hold nothing but plain numbers

    def type_of(self, j: int) -> str:
        """The column's type in the file: "text", "number", "date" or "other"."""
        name = self.types[j]
        if name == "VARCHAR":
            return "text"
        if name.endswith("]"):
            return "other"
        if name.removeprefix("U").startswith(_NUMBER_TYPES) or name == '"NULL"':  # no value at all
            return "number"
        return "date" if name.startswith(("DATE", "TIME", "INTERVAL")) else "other"

    def cells(self, rows: Sequence[int], names: Sequence[str] | None = None) -> list[tuple[str, ...]]:
        wanted = [int(row) for row in rows]
        if not wanted:
            return []
        columns = [self.positions[name] for name in (self.names if names is None else names)]
        fields = "".join(f", c{j}::VARCHAR" for j in columns)
        found = self.database.rows(
            f"SELECT rowid{fields} FROM cells WHERE rowid BETWEEN {min(wanted)} AND {max(wanted)} "
            f"AND rowid IN ({','.join(map(str, wanted))})"
        )
        by_row = {row: tuple(cell or "" for cell in cells) for row, *cells in found}
        return [by_row[row] for row in wanted]

    def categories(self, name: str) -> tuple[np.ndarray, tuple[str, ...]]:
        typed = f"c{self.positions[name]}::VARCHAR"
        # Each different cell is trimmed once, however many rows have it.
        self.database.rows(
            f"CREATE OR REPLACE TEMP TABLE spellings AS SELECT *, {trimmed('typed')} AS cell FROM "
            f"(SELECT {typed} AS typed, count(*) AS n, min(rowid) AS place FROM cells GROUP BY typed);"
            "CREATE OR REPLACE TEMP TABLE kinds AS SELECT cell, "
            "(row_number() OVER (ORDER BY sum(n) DESC, min(place)) - 1)::INTEGER AS code "
            f"FROM spellings WHERE NOT {is_among('cell', GAP_WORDS)} GROUP BY cell"
        )
        (texts,) = self.database.arrays("SELECT cell FROM kinds ORDER BY code")
        rows, found = self.database.arrays(
            "SELECT cells.rowid, code FROM cells "
            f"JOIN (SELECT typed, code FROM spellings JOIN kinds USING (cell)) ON {typed} = typed"
        )
        codes = np.full(self.n_rows, -1, dtype=np.int32)
        codes[rows] = found
        return codes, tuple(texts)

    def load_lists(self) -> None:
        """Put the `lists` into `cells`, so that they can be written as text."""
        if self.lists:
            import pyarrow as pa

            self.database.register(
                "lists", pa.table({f"l{self.positions[n]}": x for n, x in self.lists.items()})
            )
            fields = ", ".join(
                f"l{j} AS c{j}" if name in self.lists else f"c{j}" for j, name in enumerate(self.names)
            )
            self.database.rows(
                f"CREATE OR REPLACE TABLE cells AS FROM cells POSITIONAL JOIN lists SELECT {fields}"
            )

    def count_texts(self, name: str) -> int:
        """How many different cells a column has."""
        return self.database.rows(f"SELECT count(DISTINCT c{self.positions[name]}) FROM cells")[0][0]


def trimmed(cell: str) -> str:
    """SQL for a cell without the spaces around it."""
    # trim() is slow with a list of characters, and few cells need it.
    padded = f"regexp_matches({cell}, '^[{SPACES}]|[{SPACES}]$')"
    return f"(CASE WHEN {padded} THEN trim({cell}, '{SPACES}') ELSE {cell} END)"


def is_among(cell: str, words: Sequence[str]) -> str:
    """SQL for whether a cell is one of the lower-case `words`, in any letter case."""
    return f"(lower({cell}) IN ({', '.join(map(literal, words))}))"


def stacked(columns: Sequence[int], where: str = "true") -> str:
    """SQL for the non-empty cells of text `columns` as rows (place, j, typed).

    An expression over these is planned once, however wide the table is.
    """
    fields = ", ".join(f'c{j} AS "{j}"' for j in columns)
    return (
        "(SELECT place, j::INTEGER AS j, typed FROM "
        f"(UNPIVOT (SELECT rowid AS place, {fields} FROM cells WHERE {where}) "
        "ON COLUMNS(* EXCLUDE place) INTO NAME j VALUE typed))"
    )
