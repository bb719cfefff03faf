"""Parquet files. DuckDB reads the cells; Arrow keeps the names and types that DuckDB would change."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from kentroid.tables import limits
from kentroid.tables.cell_table import CellTable
from kentroid.tables.damage import damage_as_error
from kentroid.tables.database import Database, readable_file
from kentroid.tables.options import ReadOptions
from kentroid.tables.table import unique_names

# Arrow reads and writes long lists up to four times as fast in pieces of this size as in one.
_READ_ROWS, _WRITE_ROWS = 1024, 8192
_LIST_VALUES_PER_CELL = 4  # a number in a list is never held as text, so it takes this much less memory


def open_parquet(file: pa.NativeFile) -> pq.ParquetFile:
    """The file with only its footer read; ValueError if it is damaged or past a limit."""
    with damage_as_error("Parquet file"):
        # In nanoseconds, Spark's int96 timestamps overflow after the year 2262.
        parquet = pq.ParquetFile(file, coerce_int96_timestamp_unit="us")
        groups = [parquet.metadata.row_group(i) for i in range(parquet.num_row_groups)]
        leaves = range(parquet.metadata.num_columns)
        per_cell = [
            _LIST_VALUES_PER_CELL if parquet.schema.column(j).max_repetition_level else 1 for j in leaves
        ]
        n_values = sum(group.column(j).num_values // per_cell[j] for group in groups for j in leaves)
        width = len(parquet.schema_arrow)
    limits.check_shape(n_values // max(width, 1), width)
    limits.check_memory(sum(group.total_byte_size for group in groups))
    return parquet


def read_parquet(data: bytes, path: Path | None, source: str, options: ReadOptions) -> CellTable:
    """`path` is the file that holds `data`, if DuckDB can read it there."""
    parquet, database = open_parquet(pa.BufferReader(data)), Database()
    schema = parquet.schema_arrow
    names = unique_names(schema.names)
    by_name = list(names) == schema.names  # as Arrow finds a column; otherwise DuckDB reads the lists too
    listed = [j for j, field in enumerate(schema) if by_name and _holds_lists(field.type)]
    aliases = ", ".join(f"c{j}" for j in range(len(schema)))
    fields = ", ".join(f"NULL::DOUBLE[] AS c{j}" if j in listed else f"c{j}" for j in range(len(schema)))
    with readable_file(path or data) as file, damage_as_error("Parquet file"):
        rows = f"read_parquet({file}, hive_partitioning = false) AS file({aliases})"
        [(n_rows,)] = database.rows(f"CREATE TABLE cells AS SELECT {fields} FROM {rows}")
        index_names = (schema.pandas_metadata or {}).get("index_columns", ())
        lists = {names[j]: _read_lists(parquet, names[j]) for j in listed if n_rows}
    if not n_rows:
        raise ValueError("It has no rows.")
    types = tuple(row[1] for row in database.rows("DESCRIBE cells"))
    index = frozenset(name for name, own in zip(names, schema.names, strict=True) if own in index_names)
    table = CellTable(
        source, "parquet", names, n_rows, ("Read as Parquet.",), database, types, options.decimal
    )
    return replace(table, stored=data, index=index, lists=lists)


def _holds_lists(kind: pa.DataType) -> bool:
    is_list = isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    return is_list and (pa.types.is_floating(kind.value_type) or pa.types.is_integer(kind.value_type))


def _read_lists(parquet: pq.ParquetFile, name: str) -> pa.Array:
    batches = parquet.iter_batches(_READ_ROWS, columns=[name])
    return pa.concat_arrays([batch.column(0) for batch in batches])


def write_with_columns(path: Path, table: CellTable, added: pa.Table) -> None:
    """Write the Parquet file that `table` was read from, with more columns on its right."""
    parquet = open_parquet(pa.BufferReader(table.stored))
    schema = parquet.schema_arrow
    others = [name for name in schema.names if name not in table.lists]
    rows = parquet.read(others if table.lists else None)
    for name, lists in table.lists.items():
        rows = rows.add_column(table.positions[name], schema.field(name), [lists])
    for name, column in zip(added.column_names, added.columns, strict=True):
        rows = rows.append_column(name, column)
    # Dictionaries, statistics and compression gain nothing on embeddings, and would take most of the time.
    packed = [*others, *added.column_names]
    options = {
        "use_dictionary": packed,
        "write_statistics": packed,
        "compression": dict.fromkeys(packed, "snappy"),
    }
    with path.open("wb") as file:
        pq.write_table(rows, file, **(options | {"row_group_size": _WRITE_ROWS} if table.lists else {}))
