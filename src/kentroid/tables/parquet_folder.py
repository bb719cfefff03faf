"""A folder of Parquet files that together make one table."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from kentroid.tables.damage import damage_as_error
from kentroid.tables.database import Database, file_literal
from kentroid.tables.parquet import open_parquet

LABELS_NAME = "labels.parquet"
_WITHOUT_VIEWS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def list_files(root: Path) -> dict[str, Path]:
    """The files below `root` by relative name, without hidden ones and earlier results."""
    if not root.is_dir():
        root.stat()  # names a missing file as the system does
        return {root.name: root}
    files = {}
    for path in sorted(root.rglob("*")):
        parts = path.relative_to(root).parts
        skipped = LABELS_NAME in parts[:-1] or any(part.startswith((".", "_")) for part in parts)
        if path.suffix.lower() in (".parquet", ".parq", ".pq") and path.is_file() and not skipped:
            files["/".join(parts)] = path
    if not files:
        raise ValueError(f"The folder {root} holds no .parquet files.")
    return files


@contextmanager
def _opened(path: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pa.OSFile(os.fsencode(path)) as file:
            yield open_parquet(file)
    except ValueError as error:
        raise ValueError(f"Cannot read {path}. {error}") from None


def shape_of(path: Path) -> tuple[int, int]:
    with _opened(path) as parquet:
        return parquet.metadata.num_rows, len(parquet.schema_arrow)


def copy_rows(path: Path, rows: np.ndarray, target: Path) -> None:
    """Write some rows of a file to another, with their types."""
    with _opened(path) as parquet, damage_as_error("Parquet file"):
        whole = parquet.read()
    # Arrow cannot take rows from a column of string views.
    plain = [field.with_type(_WITHOUT_VIEWS.get(field.type, field.type)) for field in whole.schema]
    pq.write_table(whole.cast(pa.schema(plain, whole.schema.metadata)).take(rows), target)


def join_files(paths: Sequence[Path], target: Path) -> None:
    """Stack files, matching their columns by name. The first file says which columns are an index."""
    files = ", ".join(map(file_literal, paths))
    rows = Database().arrow(f"FROM read_parquet([{files}], hive_partitioning = false, union_by_name = true)")
    first = pq.read_schema(paths[0])
    names = [*first.names, *rows.column_names[len(first) :]]  # DuckDB renames X where there is an x
    pq.write_table(rows.rename_columns(names).replace_schema_metadata(first.metadata), target)
