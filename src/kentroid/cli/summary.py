"""The result of a fit on standard output: a summary for people, or one JSON object."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from rich.table import Column, Table

from kentroid.cli.inputs import PreparedTable
from kentroid.cli.ranges import ranges_record, ranges_table
from kentroid.cli.terminal import headed_lines, print_blocks, ruled_table
from kentroid.model.record import OUTLIER_SCORE_LIMIT
from kentroid.report.findings import Findings
from kentroid.report.numbers import counted, percent
from kentroid.report.style import shorten

# What fits on one screen:
_MAX_CLUSTERS = 25
_MAX_MEDOID_CELLS = 14


def print_summary(findings: Findings, files: Sequence[Path]) -> None:
    k = findings.model.k
    size = f"{counted(findings.n_rows, 'row')}, {counted(len(findings.columns), 'column')}"
    blocks: list[Table | str] = [findings.verdict] if findings.choice else []
    if k > 1:
        blocks.append(_clusters(findings))
    if k > 1 and findings.ranges:
        blocks.append(ranges_table(findings, _MAX_CLUSTERS))
    if k > _MAX_CLUSTERS:
        blocks.append(f"... and {k - _MAX_CLUSTERS:,} more, in centers.csv")
    if findings.model.medoid_indices is not None:
        blocks.append(_medoids(findings))
    wrote = f"{', '.join(file.name for file in files)} in {files[0].parent}"
    blocks += [headed_lines(_quality(findings)), headed_lines([*findings.steps, ("Wrote", wrote)])]
    print_blocks(f"{findings.headline} ({size})", *blocks)


def _clusters(findings: Findings) -> Table:
    stability = findings.stability
    names = ("cluster", "rows", "share", *["stability"] * (stability is not None))
    numbers = (Column(name, justify="right", no_wrap=True) for name in names)
    table = ruled_table(*numbers, Column("stands out for", overflow="fold"))
    sizes = findings.model.sizes
    for cluster, size in enumerate(sizes[:_MAX_CLUSTERS]):
        traits = ", ".join(
            f"{shorten(name)} around {value}"
            if direction == "around"
            else f"{direction} {shorten(name)} ({value})"
            for direction, name, value in findings.profile.traits(cluster)
        )
        remark = (traits or "nothing: near the average") if size else "nothing: it is empty"
        stable = [] if stability is None else [f"{stability[cluster]:.2f}"]
        table.add_row(str(cluster), f"{size:,}", percent(size / sizes.sum()), *stable, remark)
    return table


def _medoids(findings: Findings) -> Table:
    numbers = (Column(name, justify="right", no_wrap=True) for name in ("cluster", "row"))
    table = ruled_table(*numbers, Column("medoid: the row that stands for the cluster", overflow="fold"))
    for cluster, medoid in enumerate(findings.typical[:_MAX_CLUSTERS]):
        cells = [
            f"{shorten(name)}={shorten(cell)}"
            for name, cell in zip(findings.example_columns, medoid.cells, strict=True)
        ]
        more = ", ..." if len(cells) > _MAX_MEDOID_CELLS else ""
        table.add_row(str(cluster), f"{medoid.row:,}", ", ".join(cells[:_MAX_MEDOID_CELLS]) + more)
    return table


def _quality(findings: Findings) -> Iterable[tuple[str, str]]:
    model = findings.model
    if findings.accuracy is not None:
        yield "Accuracy", f"{findings.accuracy:.2%} against the column {findings.truth}"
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
        "sizes": model.sizes.tolist(),
        "iterations": int(model.n_iter),
        "converged": bool(model.converged),
        "structure": choice.structure if choice else None,
        "stability": None if findings.stability is None else findings.stability.tolist(),
        "silhouette": findings.silhouette,
        "outliers": findings.n_outliers,
        "outlier_threshold": OUTLIER_SCORE_LIMIT,
        "trimmed": findings.n_trimmed,
        "warnings": list(findings.warnings),
        "files": [str(file) for file in files],
    }
    if findings.ranges:
        record["ranges"] = ranges_record(findings)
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


def json_numbers(values: np.ndarray) -> list[float | None]:
    """JSON has no NaN or infinity."""
    return [value if math.isfinite(value) else None for value in np.asarray(values).tolist()]
