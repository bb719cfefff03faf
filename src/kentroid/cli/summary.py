"""The result of a fit on standard output: a summary for people, or one JSON object."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich.table import Column, Table

from kentroid.cli.inputs import PreparedTable
from kentroid.cli.ranges import ranges_record, ranges_table
from kentroid.cli.terminal import headed_lines, print_blocks, ruled_table
from kentroid.model.record import OUTLIER_SCORE_LIMIT
from kentroid.report.changes import in_words
from kentroid.report.findings import Findings
from kentroid.report.numbers import percent
from kentroid.report.outcomes import Outcome
from kentroid.report.style import shorten
from kentroid.wording import counted

# What fits on one screen:
_MAX_CLUSTERS = 25
_MAX_TITLE = 24
_MAX_CELL = 300
_OUTCOMES = 3


def print_summary(findings: Findings, files: Sequence[Path]) -> None:
    k = findings.model.k
    size = f"{counted(findings.n_rows, 'row')}, {findings.extent}"
    blocks: list[Table | str] = [findings.verdict] if findings.choice else []
    if findings.hint:
        blocks.append(findings.hint)
    if k > 1:
        blocks.append(_clusters(findings))
    if k > 1 and findings.ranges:
        blocks.append(ranges_table(findings, _MAX_CLUSTERS))
    if k > _MAX_CLUSTERS:
        blocks.append(f"... and {k - _MAX_CLUSTERS:,} more, in centers.csv")
    if findings.changes:
        blocks.append(headed_lines(in_words(findings.changes)))
    outcomes = findings.outcomes
    blocks += [_outcomes(findings, outcomes[j : j + _OUTCOMES]) for j in range(0, len(outcomes), _OUTCOMES)]
    is_medoid = findings.model.medoid_indices is not None
    if is_medoid or (findings.examples.n_labels and not findings.profiles):
        blocks.append(_typical(findings, is_medoid))
    wrote = f"{', '.join(file.name for file in files)} in {files[0].parent}"
    blocks += [headed_lines(_quality(findings)), headed_lines([*findings.steps, ("Wrote", wrote)])]
    print_blocks(f"{findings.headline} ({size})", *blocks)


def _by_cluster(
    findings: Findings, numbers: Mapping[str, Sequence[str]], words: Mapping[str, Sequence[str]]
) -> Table:
    """A line for each cluster, with columns of numbers and then columns of words."""
    table = ruled_table(
        Column(
            "cluster",
            justify="left" if findings.model.names else "right",
            max_width=_MAX_TITLE,
            overflow="fold",
        ),
        *(Column(name, justify="right", no_wrap=True) for name in numbers),
        *(Column(name, overflow="fold") for name in words),
    )
    for cluster in range(min(findings.model.k, _MAX_CLUSTERS)):
        table.add_row(
            findings.model.title(cluster), *(cells[cluster] for cells in (*numbers.values(), *words.values()))
        )
    return table


def _clusters(findings: Findings) -> Table:
    sizes, shares = findings.model.sizes[:_MAX_CLUSTERS], findings.shares[:_MAX_CLUSTERS]
    numbers = {
        "rows": [f"{size:,}" for size in sizes],
        "share": list(map(percent, shares)),
        **findings.figures,
    }
    heading = "keywords" if any(findings.keywords) else "stands out for"
    return _by_cluster(findings, numbers, {heading: list(map(findings.description, range(len(sizes))))})


def _outcomes(findings: Findings, outcomes: Sequence[Outcome]) -> Table:
    clusters = range(min(findings.model.k, _MAX_CLUSTERS))
    columns = {
        f"{shorten(each.title, 80)} (95% interval)": [each.with_interval(j) for j in (*clusters, -1)]
        for each in outcomes
    }
    table = _by_cluster(findings, {}, columns)
    table.add_row("all", *(cells[-1] for cells in columns.values()))
    return table


def _typical(findings: Findings, is_medoid: bool) -> Table:
    """The medoids, or the first typical row of each cluster of vectors."""
    names, n_labels, typical, _ = findings.examples
    firsts = dict(enumerate(typical)) if is_medoid else {each.cluster: each for each in typical[::-1]}
    more = ", ..." if len(names) - n_labels < len(findings.profiles) else ""
    rows, cells = [""] * _MAX_CLUSTERS, [""] * _MAX_CLUSTERS
    for cluster in firsts.keys() & range(_MAX_CLUSTERS):
        pairs = zip(names, firsts[cluster].cells, strict=True)
        rows[cluster] = f"{firsts[cluster].row:,}"
        cells[cluster] = (
            ", ".join(f"{shorten(name)}={shorten(cell, _MAX_CELL)}" for name, cell in pairs) + more
        )
    heading = "medoid: the row that stands for the cluster" if is_medoid else "the most typical row"
    return _by_cluster(findings, {"row": rows}, {heading: cells})


def _quality(findings: Findings) -> Iterable[tuple[str, str]]:
    model = findings.model
    if findings.accuracy is not None:
        yield "Accuracy", f"{findings.accuracy:.2%} against the column {findings.truth}"
    if findings.separators:
        yield "Separated by", f"{findings.separators}: the share of each one's variance between clusters"
    if findings.rules:
        rules = counted(len(findings.rules), "short rule")
        yield (
            "Rules",
            f"{rules}, in the report and --json, get {percent(findings.rules_right)} of the rows right",
        )
    if findings.text_column and not all(findings.keywords):
        yield (
            "Keywords",
            f"Rare and capitalised words are left out. --label {shorten(findings.text_column)} allows them.",
        )
    if findings.silhouette is not None:
        sampled = ", from a sample" if findings.is_sampled else ""
        yield "Silhouette", f"{findings.silhouette:.2f}{sampled}: the clusters are {findings.separation}"
    inertia = f"{model.inertia:.2f}" if 10 <= model.inertia < 1e12 else f"{model.inertia:.6g}"
    yield "Inertia", f"{inertia} (the sum of {'squared ' if model.power == 2 else ''}distances)"
    trimmed = "trimmed, or " if findings.n_trimmed else ""
    limit = f"{trimmed}over {OUTLIER_SCORE_LIMIT:g} times the cluster's spread from the centre"
    if model.strays.any():
        limit += ", or in a cluster of a few stray rows"
    yield "Outliers", f"{counted(findings.n_outliers, 'row')} ({limit})"


def fit_record(findings: Findings, data: PreparedTable, files: Sequence[Path]) -> dict[str, Any]:
    model, choice = findings.model, findings.choice
    record: dict[str, Any] = {
        "k": model.k,
        "rows": findings.n_rows,
        "columns": list(findings.columns),
        "left_out": {column.name: column.reason for column in data.features.left_out},
        "scale": data.scale,
        "inertia": model.inertia,
        "clusters": model.ids.tolist(),
        "sizes": model.sizes.tolist(),
        "iterations": int(model.n_iter),
        "converged": bool(model.converged),
        "structure": choice.structure if choice else None,
        "stability": None if findings.stability is None else findings.stability.tolist(),
        "hint": findings.hint,
        "silhouette": findings.silhouette,
        "outliers": findings.n_outliers,
        "outlier_threshold": OUTLIER_SCORE_LIMIT,
        "trimmed": findings.n_trimmed,
        "warnings": list(findings.warnings),
        "files": [str(file) for file in files],
    }
    if findings.ranges:
        record["ranges"] = ranges_record(findings)
    record |= _described(findings)
    if findings.accuracy is not None:
        record["accuracy"] = findings.accuracy
    if model.medoid_indices is not None:
        record["medoid_rows"] = (data.row_indices[model.medoid_indices] + 1).tolist()
    if choice is not None:
        record["choice"] = {
            "criterion": choice.criterion,
            "runner_up": None if choice.runner_up is None else int(choice.runner_up),
            "weak": bool(choice.weak),
            "at_edge": bool(choice.at_edge),
            "reason": choice.reason,
            "scores": {name: json_numbers(values) for name, values in choice.scores.items()},
        }
    return record


def _described(findings: Findings) -> dict[str, Any]:
    record: dict[str, Any] = {
        "descriptions": list(map(findings.description, range(len(findings.descriptions)))),
        "separation": {profile.name: profile.separation for profile in findings.profiles},
        "rules": [
            {
                "if": rule.conditions,
                "cluster": int(findings.model.ids[rule.cluster]),
                "rows": rule.rows,
                "right": rule.right,
            }
            for rule in findings.rules
        ],
    }
    if findings.model.names:
        record["names"] = findings.model.names
    if findings.changes:
        record["changes"] = [change._asdict() for change in findings.changes]
    if findings.weight_column:
        record["weights"] = findings.model.weights.tolist()
    if findings.radii is not None:
        record["radius_km"] = findings.radii.tolist()
    if findings.text_column:
        record["keywords"] = findings.keywords
    if findings.outcomes:
        record["outcomes"] = [
            {
                "column": each.column,
                "level": each.level,
                "statistic": "share" if each.is_share else "mean",
                "overall": json_numbers(each.values[-1:])[0],
                **{key: json_numbers(getattr(each, key)[:-1]) for key in ("values", "lows", "highs", "rows")},
            }
            for each in findings.outcomes
        ]
    return record


def json_numbers(values: np.ndarray) -> list[float | None]:
    """JSON has no NaN or infinity."""
    return [value if math.isfinite(value) else None for value in np.asarray(values).tolist()]
