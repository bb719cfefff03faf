"""`kentroid fit DIR --scheduler ADDRESS`: the fit of a folder of Parquet files on a Dask cluster."""

import json
import os
import shutil
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from kentroid.cli import shards
from kentroid.cli.describe import describe
from kentroid.cli.fit import CENTERS_NAME, REPORT_NAME, fit_options, model_writers, output_path, report_page
from kentroid.cli.folder_input import Folder, on_each, read_folder
from kentroid.cli.inputs import require_rows
from kentroid.cli.outputs import output_folder
from kentroid.cli.results import measure
from kentroid.cli.scheduler import connected
from kentroid.cli.status import showing_status, warn
from kentroid.cli.steps import cautions
from kentroid.cli.summary import fit_record, print_summary
from kentroid.cli.values import MODEL_NAME
from kentroid.fitting.fit import fit
from kentroid.report.findings import Example, Findings
from kentroid.report.numbers import counted
from kentroid.rows.dask_rows import DaskRows
from kentroid.rows.sources import as_rows
from kentroid.selection.accuracy import matched_accuracy
from kentroid.tables.parquet_folder import LABELS_NAME, list_files


def run(arguments: Namespace) -> None:
    options = fit_options(arguments)
    if options.method != "lloyd" or options.trim:
        raise ValueError("Medoids and --trim need the rows on one machine, and do not go with --scheduler.")
    files, path = list_files(Path(arguments.file).absolute()), output_path(arguments).absolute()
    earlier = [
        file.relative_to(path).as_posix() for file in (path / LABELS_NAME).rglob("[!.]*") if file.is_file()
    ]
    if (path / LABELS_NAME).is_file():
        raise ValueError(
            f"Cannot make the folder {path / LABELS_NAME}: it is a file. Choose another with -o."
        )
    with (
        output_folder(path, files.values()) as output,
        TemporaryDirectory(prefix=".partial-", dir=path) as scratch,
        showing_status() as status,
    ):
        output.check([CENTERS_NAME, MODEL_NAME, REPORT_NAME, *earlier])
        shutil.copymode(path, scratch)  # workers may run as another user
        status("connecting")
        with connected(arguments.scheduler, arguments.threads):
            status("reading")
            folder = read_folder(files, arguments, Path(scratch))
            data = folder.sample
            rows = DaskRows(folder.points, data.points.shape[1], np.dtype(float), None, options.metric, None)
            require_rows(data.table, rows.n, options.n_clusters)
            status("clustering")
            fitted = fit(rows, replace(options, progress=status))
            model = replace(fitted.model, preparation=data.preparation)
            del rows
            status("labelling")
            parts = {name: Path(scratch, f"{at}.parquet") for at, name in enumerate(folder.files)}
            label = partial(shards.label, model=model, truth=data.truth_name, gaps=folder.gaps)
            labelled = on_each(label, folder.files.values(), parts.values())

        status("describing the clusters")
        results = measure(model, as_rows(data.points, metric=options.metric, n_jobs=arguments.threads))
        warnings = [*data.features.warnings, *status.warnings, *cautions(data, options, model)]
        findings = describe(data, options, model, fitted.choice, results, warnings, arguments.threads)
        findings = _for_all_rows(findings, folder, labelled)
        status("writing")
        page = partial(report_page, findings) if arguments.report else None
        writers = model_writers(page, data, options, findings)
        written = [path / name for name in (LABELS_NAME, *writers)]
        for name, part in parts.items():
            (path / LABELS_NAME / name).parent.mkdir(parents=True, exist_ok=True)
            writers[f"{LABELS_NAME}/{name}"] = partial(os.replace, part)
        output.write(writers, outdated={REPORT_NAME, *earlier} - writers.keys())
    warn([*warnings, *dict.fromkeys(note for each in labelled for note in each.notes)])
    if arguments.json:
        print(json.dumps(fit_record(findings, data, written), allow_nan=False))
    else:
        print_summary(findings, written)


def _for_all_rows(findings: Findings, folder: Folder, labelled: Sequence[shards.Labelled]) -> Findings:
    """The sample's findings, with the counts of the whole folder."""

    def placed(examples: tuple[Example, ...]) -> tuple[Example, ...]:
        return tuple(each._replace(row=int(folder.sampled_rows[each.row - 1]) + 1) for each in examples)

    size, steps, accuracy = len(folder.sampled_rows), findings.steps, None
    if pairs := sum((each.pairs for each in labelled), Counter[tuple[str, int]]()):
        classes, clusters = zip(*pairs, strict=True)
        accuracy = matched_accuracy(classes, clusters, counts=list(pairs.values()))
    if size < folder.n_rows:
        sample = f"Medians, pictures, examples and text columns come from a sample of {counted(size, 'row')}."
        steps = (*steps, ("Input", sample))
    return replace(
        findings,
        n_rows=folder.n_rows,
        n_outliers=sum(each.outliers for each in labelled),
        accuracy=accuracy,
        sample=findings.sample._replace(weights=findings.sample.weights * (folder.n_rows / size)),
        steps=steps,
        typical=placed(findings.typical),
        unusual=placed(findings.unusual),
    )
