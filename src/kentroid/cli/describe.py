"""Gather the findings of a fit, for the summary and the report."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from kentroid.cli.inputs import PreparedTable
from kentroid.cli.privacy import count_categories, without_cells
from kentroid.cli.results import Results, Totals
from kentroid.cli.steps import steps_taken
from kentroid.data.local import LocalData
from kentroid.data.sources import as_data
from kentroid.fitting.options import Options
from kentroid.metrics.resampling import cluster_stability
from kentroid.metrics.silhouette import silhouette_samples
from kentroid.metrics.strata import members_by_cluster, stratified_sample
from kentroid.model.record import OUTLIER_SCORE_LIMIT, Model
from kentroid.report.findings import Example, Findings, Sample
from kentroid.report.plots import MAX_POINTS
from kentroid.report.profiles import Split, split_categories
from kentroid.report.style import MAX_CLUSTERS_SHOWN
from kentroid.selection.choice import Choice
from kentroid.tables.personal import is_personal
from kentroid.tables.spelling import is_missing, is_number
from kentroid.tables.table import Table

_MAX_SAMPLE_CELLS = 2_000_000  # 16 MB of numbers, so a wide table gets fewer rows
_LEAST_SAMPLE_ROWS = 500  # puts the mean silhouette within about 0.01
_MAX_SILHOUETTE_PAIRS = 2 * MAX_POINTS**2  # more than the sample has, unless clusters are thousands
_HEAD_ROWS = 200  # that tell text from numbers in a column which --columns left unread
# What fits on a page:
_MAX_SPLITS = 8
_MAX_EXAMPLE_COLUMNS = 30
_UNUSUAL_ROWS = 10


def describe(
    data: PreparedTable,
    options: Options,
    model: Model,
    choice: Choice | None,
    results: Results,
    totals: Totals,
    warnings: Sequence[str],
    n_jobs: int | None,
) -> Findings:
    measurements = data.features.columns[:_MAX_EXAMPLE_COLUMNS]
    label_columns = tuple(name for name in data.label_columns if name not in measurements)
    typical = _typical_rows(model, results)
    examples = _examples(data, results, np.r_[typical, _unusual_rows(results)], label_columns)
    sample = _sample(data, results, model, n_jobs)
    return Findings(
        source=data.table.source,
        n_rows=data.n_rows,
        columns=data.features.columns,
        model=model,
        sample=sample,
        stability=choice.stability if choice else _stability(sample, model, options, n_jobs),
        n_outliers=totals.outliers,
        n_trimmed=totals.trimmed,
        choice=choice,
        truth=data.truth.column if data.truth else None,
        accuracy=totals.accuracy,
        steps=tuple(steps_taken(data, options, model)),
        warnings=without_cells(warnings, data.table.names),
        splits=tuple(islice(_splits(data, results.labels, model.k), _MAX_SPLITS)),
        example_columns=(*label_columns, *measurements),
        typical=examples[: len(typical)],
        unusual=examples[len(typical) :],
    )


def _sample(data: PreparedTable, results: Results, model: Model, n_jobs: int | None) -> Sample:
    size = min(MAX_POINTS, max(_LEAST_SAMPLE_ROWS, _MAX_SAMPLE_CELLS // data.points.shape[1]))
    picked, weights = stratified_sample(results.labels, size, np.random.default_rng(0))
    # No row that is part of a cluster's spread scores this high. One that was set aside would swamp the rest.
    is_near = (results.labels[picked] < 0) | (
        results.scores[picked] <= np.sqrt(data.n_rows) ** (2 / model.power)
    )
    picked, weights = picked[is_near], weights[is_near]
    points, labels = data.dense_points(picked), results.labels[picked]
    clustered = labels[labels >= 0]
    silhouettes = None
    if 1 < len(np.unique(clustered)) < len(clustered):
        silhouettes = _silhouettes(as_data(points, metric=model.metric, n_jobs=n_jobs), labels, weights)
    return Sample(points.astype(np.float64), labels, weights * (data.n_rows / data.table.n_rows), silhouettes)


def _stability(sample: Sample, model: Model, options: Options, n_jobs: int | None) -> np.ndarray | None:
    if model.k > MAX_CLUSTERS_SHOWN:
        return None
    rows = as_data(sample.points, sample.weights, metric=model.metric, n_jobs=n_jobs)
    return cluster_stability(rows, sample.labels, model.k, options)


def _silhouettes(rows: LocalData, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of the clusters that the report does not show, only some rows are measured. The rest get their mean."""
    unshown = np.random.default_rng(0).permutation(np.flatnonzero(labels >= MAX_CLUSTERS_SHOWN))
    drawn, skipped = np.split(unshown, [max(_LEAST_SAMPLE_ROWS, _MAX_SILHOUETTE_PAIRS // len(labels))])
    values = np.nan_to_num(silhouette_samples(rows, labels, skip=skipped))
    if len(skipped):
        values[skipped] = np.average(values[drawn], weights=weights[drawn])
    return values


def _splits(data: PreparedTable, labels: np.ndarray, k: int) -> Iterator[Split]:
    """The truth first, then the text columns that hold categories."""
    truth = [data.truth.column] if data.truth else []
    for name in (*truth, *_text_columns(data)):
        codes, values = data.table.categories(name)
        if name not in truth and not 1 < len(values) <= len(codes) / 2:
            continue
        shown = len(values) if name in (*truth, *data.label_columns) else count_categories(codes)
        if name in data.label_columns or (shown and not is_personal(name, values[:shown])):
            yield split_categories(name, codes[data.features.usable], values, labels, k, shown)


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


def _typical_rows(model: Model, results: Results) -> np.ndarray:
    if model.medoid_indices is not None:
        return model.medoid_indices[:MAX_CLUSTERS_SHOWN]
    count = 3 if model.k <= 4 else 2 if model.k <= 8 else 1
    return np.concatenate(
        [
            members[_smallest(results.distances[members], count)]
            for cluster, members in members_by_cluster(results.labels).items()
            if 0 <= cluster < MAX_CLUSTERS_SHOWN
        ]
    )


def _unusual_rows(results: Results) -> np.ndarray:
    # An outlier that has a centre to itself scores low, so every outlier is ranked at the limit or above.
    scores = np.where(results.outliers, np.maximum(results.scores, OUTLIER_SCORE_LIMIT), results.scores)
    rows = _smallest(-scores, _UNUSUAL_ROWS)
    return rows[scores[rows] > 1]


def _smallest(values: np.ndarray, count: int) -> np.ndarray:
    """The indices of the `count` smallest values, smallest first."""
    few = np.sort(np.argpartition(values, min(count, len(values)) - 1)[:count])
    return few[np.argsort(values[few], kind="stable")]


def _examples(
    data: PreparedTable, results: Results, picked: np.ndarray, label_columns: Sequence[str]
) -> tuple[Example, ...]:
    """Measurements are shown as read and to six digits, as a cell may hold a remark or a misread ID."""
    rows = np.flatnonzero(data.features.usable)[picked].tolist()
    examples = []
    for index, cells in zip(picked, data.table.cells(rows, label_columns), strict=True):
        raw = data.features.values[index, None]
        values = (data.preparation.with_levels(raw) if data.preparation else raw)[0, :_MAX_EXAMPLE_COLUMNS]
        cells += tuple(
            x or "" if isinstance(x, str | None) else "" if np.isnan(x) else f"{x:g}" for x in values
        )
        row = int(data.row_indices[index]) + 1
        examples.append(Example(row, int(results.labels[index]), float(results.scores[index]), cells))
    return tuple(examples)
