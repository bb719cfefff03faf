"""`kentroid predict`: a saved model applied to a new file."""

import shutil
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from kentroid.cli.inputs import model_columns, prepared_points, read_input
from kentroid.cli.outputs import output_folder
from kentroid.cli.results import Results, measure
from kentroid.cli.status import showing_status, warn
from kentroid.data.sources import as_data
from kentroid.export.model_file import SavedModel, load_saved
from kentroid.model.labelling import takes_sparse
from kentroid.report.numbers import counted
from kentroid.support import Need
from kentroid.tables.columns import select_columns
from kentroid.tables.features import Features
from kentroid.tables.table import Table
from kentroid.tables.writing import SUFFIXES

_LEAST_ROWS_TO_JUDGE = 5  # of fewer rows, most may well be outliers


def run(arguments: Namespace) -> None:
    output = arguments.output
    if output is None or str(output) == "-":
        with tempfile.TemporaryDirectory(prefix="kentroid-") as folder:
            scratch = Path(folder, "labels.csv")
            _predict(arguments, scratch)
            with scratch.open("rb") as file:
                shutil.copyfileobj(file, sys.stdout.buffer)
        return
    if output.is_dir():
        raise ValueError(f"-o must name a file, such as {output / 'labelled.csv'}; {output} is a folder.")
    if output.suffix and output.suffix.lower() not in SUFFIXES:
        raise ValueError(f"-o must name a file that ends in one of {', '.join(SUFFIXES)}; got {output}.")
    table, results = _predict(arguments, output)
    print(f"Wrote {output}: {counted(table.n_rows, 'row')}, {counted(results.outliers.sum(), 'outlier')}.")


def _predict(arguments: Namespace, output: Path) -> tuple[Table, Results]:
    saved = load_saved(arguments.model)
    if Need.COORDINATES in saved.model.objective.lacks:
        raise ValueError(
            f"{arguments.model} was fitted on precomputed distances, so it cannot label a table."
        )
    notes: list[str] = []
    with (
        output_folder(output.parent, [arguments.file, arguments.model]) as folder,
        showing_status(arguments.file) as status,
    ):
        folder.check([output.name])
        status("reading")
        table = read_input(arguments)
        features = _model_columns(saved, table, arguments.read_as)
        status("labelling")
        sparse = takes_sparse(saved.model, len(features.values))
        points = prepared_points(features, saved.model.preparation, arguments.threads, sparse)
        results = measure(saved.model, as_data(points, metric=saved.model.metric, n_jobs=arguments.threads))
        status("writing")
        folder.write({output.name: lambda path: notes.extend(results.write(path, table, features))})
    if 2 * results.outliers.sum() > len(results.outliers) >= _LEAST_ROWS_TO_JUDGE:
        notes.append("Most rows are outliers. Check that the columns are in the units of the model's data.")
    warn([*features.warnings, *status.warnings, *notes])
    return table, results


def _model_columns(saved: SavedModel, table: Table, read_as: list[tuple[str, str]]) -> Features:
    if saved.model.preparation:
        return model_columns(table, saved.model.preparation, read_as)
    width = saved.model.centers.shape[1]
    if saved.feature_names is None and len(table.names) != width:
        raise ValueError(
            f"The model takes {counted(width, 'column')} by position, "
            f"but {table.source} has {len(table.names):,}."
        )
    return select_columns(table, saved.feature_names or table.names, (), read_as)
