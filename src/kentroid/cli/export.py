"""`kentroid export`: a saved model as a C header or as SQL."""

from argparse import Namespace
from functools import partial
from pathlib import Path

from kentroid.cli.outputs import output_folder
from kentroid.export.c_header import prefix_from, write_header
from kentroid.export.model_file import SavedModel, load_saved
from kentroid.export.seal import is_unedited
from kentroid.export.sql import to_sql
from kentroid.wording import counted


def run(arguments: Namespace) -> None:
    saved, output = load_saved(arguments.model), arguments.output
    kind, write = ("query", _query) if output.suffix.lower() == ".sql" else ("header", _header)
    said = []
    with output_folder(output.parent, [arguments.model], partial(is_unedited, kind)) as folder:
        folder.write({output.name: lambda path: said.append(write(saved, arguments, path))})
    print(f"Wrote {output}: {counted(len(saved.model.measured_centers()), 'centre')} {said[0]}.")


def _header(saved: SavedModel, arguments: Namespace, path: Path) -> str:
    if arguments.table is not None:
        raise ValueError("--table is for SQL. Give -o a name that ends in .sql.")
    prefix = prefix_from(arguments.output.stem) if arguments.prefix is None else arguments.prefix
    c_type = write_header(
        saved.model, path, prefix=prefix, precision=arguments.precision, feature_names=saved.feature_names
    )
    return f"in {c_type}. Its names start with {prefix}_"


def _query(saved: SavedModel, arguments: Namespace, path: Path) -> str:
    if arguments.prefix is not None or arguments.precision != "auto":
        raise ValueError("--prefix and --precision are for a C header. Give -o a name that ends in .h.")
    table = arguments.output.stem if arguments.table is None else arguments.table
    path.write_text(to_sql(saved.model, table, saved.feature_names), "utf-8", newline="\n")
    return f"in one SELECT from the table {table!r} (--table names another)"
