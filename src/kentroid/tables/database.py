"""DuckDB, set up to hold one table of cells in memory.

The table is `cells` and its columns are c0, c1, ..., so a user's names never become SQL.
"""

from __future__ import annotations

import errno
import glob
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import duckdb
import numpy as np

if TYPE_CHECKING:
    import pyarrow as pa

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",  # the default would spill the user's data into the working folder
    "disabled_optimizers": "common_subexpressions",  # its time is quadratic in the number of columns
}


class Database:
    def __init__(self) -> None:
        self._connection = duckdb.connect(config=_SETTINGS)
        self.rows("SET enable_progress_bar = false")

    def rows(self, sql: str) -> list[tuple]:
        with _plain_errors():
            return self._connection.execute(sql).fetchall()

    def arrays(self, sql: str) -> list[np.ndarray]:
        """The result's columns; one that holds NULL is a masked array."""
        with _plain_errors():
            return list(self._connection.execute(sql).fetchnumpy().values())

    def arrow(self, sql: str) -> pa.Table:
        with _plain_errors():
            return self._connection.sql(sql).to_arrow_table()

    def copy(self, sql: str, path: Path, options: str) -> None:
        """Write a query's rows to `path`, by way of the temporary folder if DuckDB cannot spell it."""
        if can_open(path):
            self.rows(f"COPY ({sql}) TO {literal(str(path.absolute()))} ({options}, USE_TMP_FILE false)")
            return
        with TemporaryDirectory(prefix="kentroid-") as folder:
            self.rows(f"COPY ({sql}) TO {literal(detour := os.path.join(folder, 'output'))} ({options})")
            shutil.copyfile(detour, path)

    def register(self, name: str, arrays: dict[str, np.ndarray] | pa.Table) -> None:
        """Let queries read `arrays` as a table, in which NaN is NULL."""
        self._connection.register(name, arrays)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (duckdb.Error, RuntimeError) as error:
        message = str(error).partition("\n")[0]
        if "Query interrupted" in message or isinstance(error, duckdb.InterruptException):
            raise KeyboardInterrupt from None
        if isinstance(error, duckdb.OutOfMemoryException):
            raise OSError(errno.ENOMEM, "There is not enough memory for this table") from error
        if code := re.search(r'"errno":"([0-9]+)"', message):
            raise OSError(int(code[1]), os.strerror(int(code[1]))) from error
        raise (OSError if isinstance(error, duckdb.IOException) else ValueError)(message) from error


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def can_open(path: Path) -> bool:
    """DuckDB takes a backslash in a name for a separator, and needs the name in UTF-8."""
    return not re.search(r"[\\\ud800-\udfff]", path.absolute().as_posix())


def file_literal(path: Path) -> str:
    """A path to read, which DuckDB must take for neither a pattern nor an address."""
    return literal(glob.escape(str(path.absolute())))


@contextmanager
def readable_file(source: Path | bytes) -> Iterator[str]:
    """The `file_literal` of a path, or of a temporary file that holds the bytes."""
    if isinstance(source, Path):
        yield file_literal(source)
        return
    with TemporaryDirectory(prefix="kentroid-") as folder:
        Path(folder, "input").write_bytes(source)
        yield file_literal(Path(folder, "input"))
