"""The classes of a single column, as ranges of its values."""

from dataclasses import replace

import numpy as np
from rich.table import Column, Table

from kentroid.cli.inputs import PreparedTable
from kentroid.cli.terminal import ruled_table
from kentroid.report.findings import Findings, Range
from kentroid.report.numbers import exact

_OPTIMAL = ("Method", "On one column, the fit is the exact optimum, whatever the start.")


def with_ranges(findings: Findings, data: PreparedTable, labels: np.ndarray, is_optimal: bool) -> Findings:
    """Unchanged unless one column of numbers was clustered, and all its rows are at hand."""
    k, is_whole = findings.model.k, data.n_rows == data.table.n_rows
    if findings.model.centers.shape[1] != 1 or data.features.values.shape[1] != 1 or not is_whole:
        return findings
    values = data.features.values[:, 0]
    lows, highs = np.full((2, k + 1), np.nan, np.result_type(values, np.float32))  # the label -1 is the last
    np.fmin.at(lows, labels, values)
    np.fmax.at(highs, labels, values)
    rising = (j for j in np.argsort(lows[:k]).tolist() if not np.isnan(lows[j]))
    # By way of text, so that a float32 keeps its short form.
    ranges = tuple(Range(j, float(str(lows[j])), float(str(highs[j]))) for j in rising)
    return replace(findings, ranges=ranges, steps=findings.steps + (_OPTIMAL,) * is_optimal)


def ranges_table(findings: Findings, most: int) -> Table:
    table = ruled_table(*(Column(name, justify="right") for name in ("from", "to", "rows", "cluster")))
    model = findings.model
    for cluster, *ends in findings.ranges[:most]:
        table.add_row(*map(exact, ends), f"{model.sizes[cluster]:,}", str(model.ids[cluster]))
    return table


def ranges_record(findings: Findings) -> list[dict[str, float]]:
    ids = findings.model.ids.tolist()
    return [{"cluster": ids[cluster], "low": low, "high": high} for cluster, low, high in findings.ranges]
