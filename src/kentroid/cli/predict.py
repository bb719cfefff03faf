"""`kentroid predict`: a saved model applied to a new file."""

import shutil
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from kentroid.cli.inputs import prepared_points, read_input, saved_columns
from kentroid.cli.outputs import output_folder
from kentroid.cli.results import Results, measure
from kentroid.cli.status import showing_status, warn
from kentroid.data.sources import as_data
from kentroid.export.model_file import load_saved
from kentroid.model.labelling import takes_sparse
from kentroid.support import Need
from kentroid.tables.table import Table
from kentroid.tables.writing import SUFFIXES
from kentroid.wording import counted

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
        features = saved_columns(saved, table, arguments.read_as)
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
