"""Gather the findings of a fit, for the summary and the report."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from kentroid.cli.centers import ground_radii
from kentroid.cli.examples import example_rows
from kentroid.cli.inputs import PreparedTable
from kentroid.cli.privacy import count_categories, without_cells
from kentroid.cli.results import Results, Totals
from kentroid.cli.sample import counted_rows, described_rows, draw_sample, sample_stability
from kentroid.cli.shape_hint import shape_hint
from kentroid.cli.steps import steps_taken
from kentroid.cli.variables import clustered_variables, telling_columns
from kentroid.fitting.options import Options
from kentroid.model.record import Model
from kentroid.report import rules
from kentroid.report.changes import changes_since
from kentroid.report.findings import Findings
from kentroid.report.outcomes import estimate
from kentroid.report.profiles import Split, most_separating, profile_clusters, split_categories
from kentroid.report.style import MAX_COLUMNS_SHOWN
from kentroid.report.traits import find_traits
from kentroid.report.variables import Variable
from kentroid.selection.choice import Choice
from kentroid.tables.personal import is_personal
from kentroid.tables.spelling import is_missing, is_number
from kentroid.tables.table import Table

_HEAD_ROWS = 200  # that tell text from numbers in a column which --columns left unread
# What fits on a page:
_MAX_SPLITS = 8
_MAX_EXAMPLE_COLUMNS = 14


def describe(
    data: PreparedTable,
    outcomes: Sequence[Variable],
    options: Options,
    model: Model,
    choice: Choice | None,
    results: Results,
    totals: Totals,
    warnings: Sequence[str],
    arguments: Namespace,
) -> Findings:
    labels, k, n_jobs = results.labels, model.k, arguments.threads
    is_described = described_rows(data, results, model)
    picked, sample = draw_sample(data, labels, np.flatnonzero(is_described), model, n_jobs)
    columns = telling_columns(data)
    counted, sampled = counted_rows(len(labels), len(columns), picked)
    variables = clustered_variables(data, columns, counted)
    counted_labels = np.where(is_described, labels, -1)[counted]
    weights = None if data.weights is None else data.weights[counted]
    profiles = profile_clusters(variables, counted_labels, k, weights)
    is_part = data.table.n_rows < data.n_rows
    rows_each = sample.weights if data.weights is None else sample.weights / data.weights[picked]
    of_sample = [variable.among(sampled) for variable in variables]
    leading = most_separating(profiles, MAX_COLUMNS_SHOWN)
    tested = [variables[j] for j in leading[: rules.MAX_VARIABLES]]
    has_vectors = len(columns) < len(data.features.columns)
    texts = list(_text_columns(data))
    known = choice.stability if choice else None
    text, keywords = _keywords(data, texts, labels, k) if has_vectors else (None, [])
    findings = Findings(
        source=data.table.source,
        n_rows=data.n_rows,
        columns=data.features.sources,
        model=model,
        sample=sample,
        stability=sample_stability(sample, model, options, n_jobs) if known is None else known,
        n_outliers=totals.outliers,
        n_trimmed=totals.trimmed,
        choice=choice,
        truth=data.truth.column if data.truth else None,
        accuracy=totals.accuracy,
        steps=tuple(steps_taken(data, options, model)),
        changes=changes_since(arguments.earlier.model, model) if arguments.earlier else (),
        warnings=without_cells(warnings, data.table.names),
        is_sampled=is_part or len(picked) < is_described.sum(),
        n_counted=len(counted_labels) if is_part or len(counted_labels) < len(labels) else None,
        radii=ground_radii(data, model, labels),
        weight_column=data.weight_column,
        profiles=profiles,
        traits=find_traits(of_sample, profiles, sample.labels, sample.weights),
        text_column=text,
        keywords=keywords,
        outcomes=[each for outcome in outcomes for each in estimate(outcome, labels, k, data.weights)],
        rules=() if has_vectors else rules.find_rules(tested, counted_labels, sampled, rows_each),
        splits=tuple(islice(_splits(data, [name for name in texts if name != text], labels, k), _MAX_SPLITS)),
        examples=example_rows(
            data, model, results, sorted(columns[j] for j in leading[:_MAX_EXAMPLE_COLUMNS])
        ),
    )
    findings = replace(findings, hint=None if options.limits_sizes else shape_hint(findings))
    if not arguments.report:
        return findings
    from kentroid.cli.alternatives import alternatives  # imports are much of a small fit's time

    others = alternatives(findings, [of_sample[j] for j in leading], options, n_jobs)
    return replace(findings, alternatives=tuple(others))


def _keywords(
    data: PreparedTable, texts: Sequence[str], labels: np.ndarray, k: int
) -> tuple[str | None, list[list[str]]]:
    from kentroid.cli.texts import cluster_keywords, text_column

    name = text_column(data, texts)
    return name, cluster_keywords(data, name, texts, labels, k) if name else []


def _splits(data: PreparedTable, texts: Sequence[str], labels: np.ndarray, k: int) -> Iterator[Split]:
    """The truth first, then the text columns that hold categories."""
    truth = [data.truth.column] if data.truth else []
    for name in (*truth, *texts):
        codes, values = data.table.categories(name)
        if name not in truth and not 1 < len(values) <= len(codes) / 2:
            continue
        shown = len(values) if name in (*truth, *data.label_columns) else count_categories(codes)
        if name in data.label_columns or (shown and not is_personal(name, values[:shown])):
            yield split_categories(name, codes[data.features.usable], values, labels, k, shown, data.weights)


def _text_columns(data: PreparedTable) -> Iterator[str]:
    for column in data.features.left_out:
        unread = column.kind == "unnamed" or (column.kind == "ignored" and column.name in data.label_columns)
        if column.kind == "text" or (unread and _starts_with_text(data.table, column.name)):
            yield column.name


def _starts_with_text(table: Table, name: str) -> bool:
    if table.format == "array":
        return False
    head = table.cells(range(min(table.n_rows, _HEAD_ROWS)), [name])
    cells = [cell for (cell,) in head if not is_missing(cell)]
    return 2 * sum(map(is_number, cells)) <= len(cells)
