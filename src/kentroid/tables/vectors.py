"""A table's columns of vectors: Parquet lists, or text such as [0.1, 0.2]."""

from collections.abc import Sequence
from typing import Any

from kentroid.tables.cell_table import CellTable, is_among
from kentroid.tables.column import Column
from kentroid.tables.spelling import MISSING_WORDS, is_missing
from kentroid.tables.vector_cells import HEAD_ROWS, as_matrix, split_vector, usual_length


def find_vectors(table: CellTable, names: Sequence[str]) -> dict[str, int]:
    """Those of the columns that hold vectors, and their lengths."""
    lengths = {
        name: usual_length(
            filter(None, table.lists[name].value_lengths().drop_null()[:HEAD_ROWS].to_pylist())
        )
        for name in names
        if name in table.lists
    }
    texts = [
        name
        for name in names
        if table.type_of(table.positions[name]) in ("text", "other") and name not in lengths
    ]
    heads = zip(*table.cells(range(min(table.n_rows, HEAD_ROWS)), texts), strict=True) if texts else ()
    for name, head in zip(texts, heads, strict=True):
        if "[" in (joined := "".join(head)) or "{" in joined:
            lengths[name] = usual_length(len(split_vector(cell)) for cell in head if not is_missing(cell))
    return {name: length for name, length in lengths.items() if length}


def read_vectors(table: CellTable, name: str, length: int) -> Column:
    lists = table.lists[name] if name in table.lists else _parsed(table, name)
    lengths = lists.value_lengths().fill_null(0).to_numpy()
    column = Column(name, (), None, kind="vector")
    column.values = as_matrix(name, lengths, lists.flatten().to_numpy(zero_copy_only=False), length)
    return column


def _parsed(table: CellTable, name: str) -> Any:
    """As an Arrow array of lists, in which what is no number is null."""
    cell = f"c{table.positions[name]}::VARCHAR"
    loose = f"regexp_extract_all({cell}, '[^][{{}},\\s]+')"
    lists = (
        f"CASE WHEN {cell} IS NULL OR (strlen({cell}) < 20 AND {is_among(f'trim({cell})', MISSING_WORDS)}) "
        f"THEN NULL ELSE coalesce(CASE WHEN contains({cell}, ',') THEN TRY_CAST({cell} AS DOUBLE[]) END, "
        f"TRY_CAST({loose} AS DOUBLE[])) END"
    )
    return table.database.arrow(f"SELECT {lists} FROM cells").column(0).combine_chunks()
