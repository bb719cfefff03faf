"""`kentroid fit`: from a file or a folder to labels, centres, a model and a report."""

import json
import os
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from kentroid.cli.centers import center_columns
from kentroid.cli.describe import describe
from kentroid.cli.drawing import report_page
from kentroid.cli.earlier import check_names_survive, with_defaults
from kentroid.cli.inputs import PreparedTable, require_rows
from kentroid.cli.outputs import Writers, output_folder
from kentroid.cli.ranges import with_ranges
from kentroid.cli.sizes import fit_fewest
from kentroid.cli.source import Source
from kentroid.cli.status import showing_status, warn
from kentroid.cli.steps import cautions
from kentroid.cli.summary import fit_record, print_summary
from kentroid.cli.values import MODEL_NAME
from kentroid.cli.variables import read_outcomes
from kentroid.export.model_file import save_model
from kentroid.fit import fit
from kentroid.fitting.options import Options
from kentroid.following import follow
from kentroid.model.record import Model
from kentroid.objectives import OBJECTIVES
from kentroid.solvers import MEDOID_METHODS, SOLVERS
from kentroid.solvers.base import Solver
from kentroid.support import Support, refuse_unsupported
from kentroid.tables.writing import LABELS_NAMES, write_centers

CENTERS_NAME, REPORT_NAME = "centers.csv", "report.html"
_NOT_PARAMETERS = ("solver", "seed", "candidates", "criterion", "segments")  # of an estimator


def run(arguments: Namespace) -> None:
    arguments = with_defaults(arguments)
    options, earlier = fit_options(arguments), arguments.earlier
    source = _source(arguments, options)
    with (
        output_folder(output_path(arguments), source.paths) as output,
        showing_status(arguments.file) as status,
        source,
        ThreadPoolExecutor(1) as pool,
    ):
        output.check([CENTERS_NAME, MODEL_NAME, *([REPORT_NAME] if arguments.report else [])])
        check_names_survive(output.path / MODEL_NAME, earlier)
        status("reading")
        data, rows = source.read(output)
        require_rows(data.table, rows.n, arguments.k)
        outcomes, doubts = read_outcomes(data, arguments.outcome, arguments.read_as)

        status("clustering")
        watched = replace(options, solver=replace(options.solver, progress=status))
        cluster = (lambda rows, options: follow(rows, earlier.model, options)) if earlier else fit
        fitted = fit_fewest(cluster, rows, watched) if _wants_fewest(arguments) else cluster(rows, watched)
        model = replace(fitted.model, preparation=data.preparation)
        options = replace(options, n_clusters=model.k) if _wants_fewest(arguments) else options

        status("labelling")
        results, totals, label_writers = source.label(
            data, rows, model, fitted.labels if options.limits_sizes else None
        )

        status("describing the clusters")
        warnings = [
            *data.features.warnings,
            *doubts,
            *status.warnings,
            *cautions(data, options, model, totals),
        ]
        findings = describe(
            data, outcomes, options, model, fitted.choice, results, totals, warnings, arguments
        )
        findings = with_ranges(findings, data, results.labels, fitted.is_optimal)

        status("writing")
        writers = {**label_writers, **_model_writers(data, options, model, results.labels)}
        if arguments.report:
            page = pool.submit(report_page, findings)  # drawn while the labels are written
            writers[REPORT_NAME] = lambda path: path.write_text(page.result(), "utf-8", "replace")
        earlier_labels = (*LABELS_NAMES.values(), *output.files_below(LABELS_NAMES["parquet"]))
        output.write(writers, outdated=(REPORT_NAME, *earlier_labels))
    warn([*warnings, *source.notes])
    files = list(dict.fromkeys(output.path / Path(name).parts[0] for name in writers))
    if arguments.json:
        print(json.dumps(fit_record(findings, data, files), allow_nan=False))
    else:
        print_summary(findings, files)


def _source(arguments: Namespace, options: Options) -> Source:
    if arguments.scheduler is None:
        if Path(arguments.file).is_dir():
            raise ValueError(
                f"{arguments.file} is a folder. For one of Parquet files, add --scheduler local."
            )
        return Source(arguments)
    if not (find_spec("dask") and find_spec("distributed")):
        raise ValueError('--scheduler needs Dask. In a clone of kentroid, run: pip install ".[dask]"')
    from kentroid.cli.folder import DaskData, FolderSource

    _refuse_unsupported(options, OBJECTIVES[arguments.metric].support, DaskData.storage)
    return FolderSource(arguments)


def output_path(arguments: Namespace) -> Path:
    name = "stdin" if arguments.file == "-" else Path(os.path.abspath(arguments.file)).stem
    return arguments.output or Path(f"{name}-clusters")


def _wants_fewest(arguments: Namespace) -> bool:
    return arguments.k == "auto" and isinstance(arguments.size[1], int | float)


def fit_options(arguments: Namespace) -> Options:
    method = arguments.method or ("swap" if arguments.medoids else "lloyd")
    if method not in MEDOID_METHODS and arguments.medoids:
        raise ValueError(
            f"--method {method} finds means. With --medoids, the methods are swap and alternate."
        )
    if arguments.refine and method in MEDOID_METHODS:
        raise ValueError("--refine is for means, and does not go with medoids.")
    if isinstance(arguments.k, int) and arguments.criterion != "auto":
        raise ValueError(f"--criterion chooses k, but -k fixes it at {arguments.k}. Give a range, or no -k.")
    is_range = isinstance(arguments.k, range)
    options = Options(
        n_clusters="auto" if is_range else 1 if _wants_fewest(arguments) else arguments.k,
        candidates=arguments.k if is_range else (),
        solver=(_linked(arguments) if arguments.shape == "any" else SOLVERS[method])(
            arguments.max_iter, arguments.tol
        ),
        init=arguments.init,
        n_init=arguments.n_init or "auto",
        refine="auto" if arguments.refine is None else arguments.refine,
        trim=arguments.trim,
        size_min=arguments.size[0],
        size_max=arguments.size[1],
        balanced=arguments.balanced,
        max_samples=arguments.max_samples,
        criterion=arguments.criterion,
        seed=arguments.seed,
        segments=arguments.criterion == "auto",
    )
    _refuse_unsupported(options)
    return options


def _linked(arguments: Namespace) -> type[Solver]:
    from kentroid.solvers.linked.solver import Linked

    defaults = {"medoids": False, "method": None, "criterion": "auto", "n_init": None, "refine": None}
    if given := [name for name, default in defaults.items() if getattr(arguments, name) != default]:
        raise ValueError(
            f"--{given[0].replace('_', '-')} is for round clusters, so it does not go with --shape any."
        )
    return Linked


def _refuse_unsupported(options: Options, *more: Support) -> None:
    """Before any work, and with parameters named as the command's options."""
    as_option = {
        part: f"--{part.name.replace('_', '-')}" for part in options.parts if part.name.isidentifier()
    }
    refuse_unsupported(*(part._replace(name=as_option.get(part, part.name)) for part in options.parts), *more)


def _model_writers(data: PreparedTable, options: Options, model: Model, labels: np.ndarray) -> Writers:
    # A plain array's columns are known by position, unless some were left out.
    names = data.features.columns if data.features.columns != data.table.names else None
    return {
        CENTERS_NAME: lambda path: write_centers(
            path, data.table, model.ids, model.sizes, *center_columns(data, model, labels)
        ),
        MODEL_NAME: lambda path: save_model(
            model, path, parameters=_parameters(options), feature_names=names
        ),
    }


def _parameters(options: Options) -> dict[str, object]:
    """The options under the names of the estimator that `load` will build."""
    solver = options.solver
    parameters = {name: value for name, value in vars(options).items() if name not in _NOT_PARAMETERS}
    parameters |= {"random_state": options.seed, "max_iter": solver.max_iter, "tol": solver.tol}
    parameters |= {"method": solver.name} | ({"algorithm": solver.name} if solver.is_approximate else {})
    return parameters | ({"n_clusters": options.candidates} if options.candidates else {})
