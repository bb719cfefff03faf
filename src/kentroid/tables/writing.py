"""Write results beside the input's rows."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from kentroid.tables.cell_table import CellTable, stacked
from kentroid.tables.database import Database, identifier, literal
from kentroid.tables.features import Features
from kentroid.tables.spelling import SIGNED_NUMBER
from kentroid.tables.table import Table
from kentroid.wording import quoted

SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", ".npy")
LABELS_NAMES = {"text": "labels.csv", "array": "labels.npy", "parquet": "labels.parquet"}
_FORMULA_START = "[-=+@]"


def labels_name(table: Table) -> str:
    return LABELS_NAMES.get(table.format, LABELS_NAMES["text"])


def write_labels(
    path: Path,
    table: Table,
    features: Features,
    labels: np.ndarray,
    distances: np.ndarray,
    outliers: np.ndarray,
    *,
    count_missing: bool = False,
    cluster_names: Mapping[int, str] | None = None,
) -> tuple[str, ...]:
    """Write every row of `table` with its results, which are given for the rows of `features.values`.

    The path's suffix picks the format. `count_missing` adds the column of missing cells even if it is all 0.
    Returns notes for the user, such as the name that a result column took to avoid a clash.
    """
    suffix = path.suffix.lower() or ".csv"
    if suffix not in SUFFIXES:
        raise ValueError(f"Cannot write labels as {quoted(suffix)}. Use .csv, .tsv, .parquet or .npy.")
    if suffix == ".npy":
        with path.open("wb") as file:
            np.save(file, _spread(labels.astype(np.int32, copy=False), features.usable, -1))
        return ()

    results = {"cluster": labels, "distance": distances, "outlier": outliers}
    results = {
        name: _spread(values.astype(float), features.usable, np.nan) for name, values in results.items()
    }
    if count_missing or features.missing.any():
        results["missing"] = features.missing
    if cluster_names:
        results["cluster_name"] = results["cluster"]
    own = table.names if isinstance(table, CellTable) else ()
    names = _free_names(results, own)
    types = {"distance": "DOUBLE", "outlier": "BOOLEAN" if suffix == ".parquet" else "INTEGER"}
    values = {old: f"{old}::{types.get(old, 'INTEGER')}" for old in results}
    if cluster_names:
        as_text = str if suffix == ".parquet" else _inert
        cases = (f"WHEN {number} THEN {literal(as_text(name))}" for number, name in cluster_names.items())
        values["cluster_name"] = f"CASE results.cluster {' '.join(cases)} END"
    added = [f"{value} AS {new}" for value, new in zip(values.values(), names, strict=True)]
    database = table.database if isinstance(table, CellTable) else Database()
    database.register("results", results)
    rows = "cells POSITIONAL JOIN results" if own else "results"
    if suffix != ".parquet" and isinstance(table, CellTable):
        table.load_lists()

    if suffix != ".parquet":
        delimiter = "\t" if suffix == ".tsv" else ","
        header = _header(table, (*own, *names), delimiter)
        fields = _inert_fields(table) if isinstance(table, CellTable) else []
        options = f"FORMAT csv, DELIMITER '{delimiter}', HEADER false, PREFIX {literal(header)}, SUFFIX '\n'"
        database.copy(f"SELECT {', '.join(fields + added)} FROM {rows}", path, f"{options}, COMPRESSION none")
        _encode(path, table)
    elif isinstance(table, CellTable) and table.stored:
        from kentroid.tables.parquet import write_with_columns

        write_with_columns(path, table, database.arrow(f"SELECT {', '.join(added)} FROM results"))
    else:
        fields = [f"c{j} AS {identifier(name)}" for j, name in enumerate(own)]
        database.copy(f"SELECT {', '.join(fields + added)} FROM {rows}", path, "FORMAT parquet")
    return tuple(
        f"The input keeps its own column {wanted!r}; the new one is {name!r}."
        for wanted, name in zip(results, names, strict=True)
        if name != wanted
    )


def write_centers(
    path: Path,
    table: Table,
    numbers: np.ndarray,
    sizes: np.ndarray,
    centers: Mapping[str, Sequence[float | str]],
    facts: Mapping[str, Sequence[float | str]] | None = None,
) -> None:
    """Write a CSV file of the `centers`, by the table's columns, and then further `facts` of each cluster."""
    facts, own = facts or {}, list(centers)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(_header(table, (*_free_names(("cluster", "size"), own), *own, *_free_names(facts, own))))
        for label, row in enumerate(zip(*centers.values(), *facts.values(), strict=True)):
            cells = (_inert(value) if isinstance(value, str) else f"{value:.15g}" for value in row)
            file.write(_line([int(numbers[label]), int(sizes[label]), *cells]))
    _encode(path, table)


def _encode(path: Path, table: Table) -> None:
    """Turn a UTF-8 file into the table's encoding, so that a wrong guess at it changes no byte of a cell."""
    if table.encoding != "utf-8":
        data = path.read_bytes()
        if table.encoding or not data.isascii():  # Excel reads UTF-8 only after a byte-order mark
            path.write_bytes(data.decode().encode(table.encoding or "utf-8-sig", "backslashreplace"))


def _header(table: Table, names: Iterable[str], delimiter: str = ",") -> str:
    return _line((_inert(table.typed_names.get(name, name)) for name in names), delimiter)


def _spread(values: np.ndarray, usable: np.ndarray, gap: float) -> np.ndarray:
    spread = np.full(len(usable), gap, dtype=values.dtype)
    spread[usable] = values
    return spread


def _free_names(wanted: Iterable[str], taken: Sequence[str]) -> list[str]:
    """Each name, numbered if the user has a column of that name in any letter case."""
    lower = {name.lower() for name in taken}
    numbered = ([name, *(f"{name}_{i}" for i in range(2, len(lower) + 2))] for name in wanted)
    return [next(name for name in choices if name.lower() not in lower) for choices in numbered]


def _line(cells: Iterable[object], delimiter: str = ",") -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter, lineterminator="\n").writerow(cells)
    return line.getvalue()


def _inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula. A number stays as it is."""
    return "'" + text if re.match(_FORMULA_START, text) and not re.fullmatch(SIGNED_NUMBER, text) else text


def _inert_fields(table: CellTable) -> list[str]:
    """SQL for each column, changed as `_inert` changes text."""

    def is_formula(cell: str) -> str:
        number = literal(SIGNED_NUMBER)
        return f"(regexp_matches({cell}, '^{_FORMULA_START}') AND NOT regexp_full_match({cell}, {number}))"

    columns = range(len(table.names))
    risky = {j for j in columns if table.type_of(j) == "other"}
    if suspects := [j for j in columns if table.type_of(j) == "text" and j not in table.plain]:
        found = table.database.rows(f"SELECT DISTINCT j FROM {stacked(suspects)} WHERE {is_formula('typed')}")
        risky.update(j for (j,) in found)
    return [
        f"if({is_formula(f'c{j}::VARCHAR')}, '''', '') || c{j}::VARCHAR" if j in risky else f"c{j}"
        for j in columns
    ]
