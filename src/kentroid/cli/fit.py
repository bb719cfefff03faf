"""`kentroid fit`: from a file to labels, centres, a model and a report."""

import json
import os
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from kentroid.cli.describe import describe
from kentroid.cli.inputs import Data, prepare, read_input, require_rows
from kentroid.cli.outputs import OutputFolder, output_folder
from kentroid.cli.results import Results, measure
from kentroid.cli.status import showing_status, warn
from kentroid.cli.steps import cautions
from kentroid.cli.summary import fit_record, print_summary
from kentroid.cli.values import MODEL_NAME
from kentroid.export.model_file import save_model
from kentroid.fitting.fit import fit
from kentroid.fitting.options import Options
from kentroid.model.record import Model
from kentroid.report.findings import Findings
from kentroid.rows.sources import as_rows
from kentroid.tables.writing import LABELS_NAMES, labels_name, write_centers

CENTERS_NAME, REPORT_NAME = "centers.csv", "report.html"


def run(arguments: Namespace) -> None:
    if arguments.scheduler is not None:
        if not (find_spec("dask") and find_spec("distributed")):
            raise ValueError('--scheduler needs Dask. In a clone of kentroid, run: pip install ".[dask]"')
        return import_module("kentroid.cli.distributed").run(arguments)
    if Path(arguments.file).is_dir():
        raise ValueError(f"{arguments.file} is a folder. For one of Parquet files, add --scheduler local.")
    options = fit_options(arguments)
    with (
        output_folder(output_path(arguments), [arguments.file]) as folder,
        showing_status(arguments.file) as status,
    ):
        folder.check([CENTERS_NAME, MODEL_NAME, *([REPORT_NAME] if arguments.report else [])])
        status("reading")
        table = read_input(arguments)
        folder.check([labels_name(table)])
        status("preparing the columns")
        data = prepare(table, arguments)
        require_rows(table, len(data.points), options.n_clusters)

        status("clustering")
        rows = as_rows(data.points, metric=options.metric, n_jobs=arguments.threads)
        fitted = fit(rows, replace(options, progress=status))
        model = replace(fitted.model, preparation=data.preparation)
        results = measure(model, rows)

        status("describing the clusters")
        warnings = [*data.features.warnings, *status.warnings, *cautions(data, options, model)]
        findings = describe(data, options, model, fitted.choice, results, warnings, arguments.threads)
        status("writing")
        files, notes = _write(folder, arguments.report, data, options, results, findings)
    warn([*warnings, *notes])
    if arguments.json:
        print(json.dumps(fit_record(findings, data, files), allow_nan=False))
    else:
        print_summary(findings, files)


def output_path(arguments: Namespace) -> Path:
    name = "stdin" if arguments.file == "-" else Path(os.path.abspath(arguments.file)).stem
    return arguments.output or Path(f"{name}-clusters")


def fit_options(arguments: Namespace) -> Options:
    method = arguments.method or ("swap" if arguments.medoids else "lloyd")
    if method == "lloyd" and arguments.medoids:
        raise ValueError("--method lloyd finds means. With --medoids, the methods are swap and alternate.")
    if method == "lloyd" and arguments.metric == "manhattan":
        raise ValueError("--metric manhattan needs --medoids: a mean is not the centre under that distance.")
    for option, given in (
        ("--trim", arguments.trim),
        ("--max-samples", arguments.max_samples),
        ("--refine", arguments.refine),
    ):
        if given and method != "lloyd":
            raise ValueError(f"{option} is for means, and does not go with medoids.")
    if isinstance(arguments.k, int) and arguments.criterion != "auto":
        raise ValueError(f"--criterion chooses k, but -k fixes it at {arguments.k}. Give a range, or no -k.")
    return Options(
        n_clusters=arguments.k,
        method=method,
        init=arguments.init,
        n_init=arguments.n_init or "auto",
        refine="auto" if arguments.refine is None else arguments.refine,
        max_iter=arguments.max_iter,
        tol=arguments.tol,
        metric=arguments.metric,
        trim=arguments.trim,
        max_samples=arguments.max_samples,
        criterion=arguments.criterion,
        seed=arguments.seed,
    )


def _write(
    folder: OutputFolder, report: bool, data: Data, options: Options, results: Results, findings: Findings
) -> tuple[list[Path], list[str]]:
    """Returns the files, and notes for the user."""
    notes = list[str]()
    with ThreadPoolExecutor(1) as pool:  # DuckDB writes the labels without the GIL, so draw meanwhile
        page = pool.submit(report_page, findings).result if report else None
        writers: dict[str, Callable[[Path], object]] = {
            labels_name(data.table): lambda path: notes.extend(
                results.write(path, data.table, data.features)
            ),
            **model_writers(page, data, options, findings),
        }
        folder.write(writers, outdated={REPORT_NAME, *LABELS_NAMES.values()} - writers.keys())
    return [folder.path / name for name in writers], notes


def report_page(findings: Findings) -> str:
    from kentroid.report.page import render_report  # Matplotlib takes half a second to import

    return render_report(findings)


def model_writers(
    page: Callable[[], str] | None, data: Data, options: Options, findings: Findings
) -> dict[str, Callable[[Path], object]]:
    """For each result but the labels, a function that writes it."""
    model = findings.model
    # A plain array's columns are known by position, unless some were left out.
    names = data.features.columns if data.features.columns != data.table.names else None
    writers: dict[str, Callable[[Path], object]] = {
        CENTERS_NAME: lambda path: write_centers(
            path, data.table, findings.columns, _raw_centers(model, data), model.sizes
        ),
        MODEL_NAME: lambda path: save_model(
            model, path, parameters=_parameters(options), feature_names=names
        ),
    }
    if page is not None:
        writers[REPORT_NAME] = lambda path: path.write_text(page(), "utf-8", "replace")
    return writers


def _raw_centers(model: Model, data: Data) -> np.ndarray:
    centers = model.centers if model.preparation is None else model.preparation.restore(model.centers)
    if model.medoid_indices is None:
        return centers
    as_read = data.features.values[model.medoid_indices]  # free of the rounding in a round trip
    return np.where(np.isnan(as_read), centers, as_read)


def _parameters(options: Options) -> dict[str, object]:
    """The options under the names of the estimator that `load` will build."""
    own = ("n_init", "refine", "tol", "trim", "max_samples") if options.method == "lloyd" else ("method",)
    names = ("n_clusters", "init", "max_iter", "metric", *own)
    return {name: getattr(options, name) for name in names} | {"random_state": options.seed}
