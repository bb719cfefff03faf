"""Sizes past which a file is refused before it is loaded."""

from functools import cache

from kentroid.tables.database import Database

MAX_COLUMNS = 10_000  # DuckDB takes seconds to plan a query on this many
MAX_ROW_BYTES = 2_000_000  # DuckDB's default
MAX_UNPACKED_BYTES = 1 << 30  # a full sheet of 1,048,576 rows by 25 columns
ALWAYS_FITS_BYTES = 1 << 24  # less than Python itself takes; below it, save the 15 ms of asking
BYTES_PER_CELL = 48  # the cell as text, as a number and as a prepared number
BYTES_PER_TEXT_BYTE = 4  # the bytes, the decoded text, and the cells


@cache
def memory_bytes() -> int:
    """DuckDB's default limit: 80% of the memory of the machine, the container or the batch job."""
    return Database().rows("SELECT parse_formatted_bytes(current_setting('memory_limit'))")[0][0]


def check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise ValueError(
            f"It unpacks to more than {MAX_UNPACKED_BYTES / 2**30:g} GiB, the limit for a workbook or "
            "a compressed file. Save the table as plain CSV or Parquet."
        )


def check_memory(needed: int) -> None:
    if needed > ALWAYS_FITS_BYTES and needed > memory_bytes():
        raise ValueError(
            f"It needs about {needed / 1e9:,.1f} GB of memory, and there are {memory_bytes() / 1e9:,.1f} GB. "
            "Save the numbers as a .npy file, which is read from disk as needed."
        )


def check_shape(n_rows: int, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise ValueError(
            f"It has {n_columns:,} columns, and the limit for a table is {MAX_COLUMNS:,}. "
            "Save the numbers as a .npy file, which has no such limit."
        )
    check_memory(n_rows * n_columns * BYTES_PER_CELL)
