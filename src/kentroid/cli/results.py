"""What the command adds to each row: its cluster, its distance, and whether it is an outlier."""

from collections import Counter
from operator import add
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kentroid.cli.inputs import Truth
from kentroid.data.local import LocalData
from kentroid.metrics.accuracy import matched_accuracy
from kentroid.model.labelling import measure_rows
from kentroid.model.record import Model
from kentroid.tables.features import Features
from kentroid.tables.table import Table
from kentroid.tables.writing import write_labels


class Totals(NamedTuple):
    """Counts of rows, which add up over the files of a folder."""

    outliers: int
    trimmed: int
    unknown: int  # rows with no known class, if there is a truth
    contingency: Counter[tuple[str, int]]  # rows of each known class and cluster

    def merged(self, other: "Totals") -> "Totals":
        return Totals(*map(add, self, other))

    @property
    def accuracy(self) -> float | None:
        if not self.contingency:
            return None
        classes, clusters = zip(*self.contingency, strict=True)
        return matched_accuracy(classes, clusters, counts=list(self.contingency.values()))


class Results(NamedTuple):
    labels: np.ndarray  # -1 for a trimmed row
    distances: np.ndarray  # to the nearest centre, in prepared units
    scores: np.ndarray  # the same in units of that cluster's spread
    outliers: np.ndarray
    model: Model

    def write(
        self, path: Path, table: Table, features: Features, count_missing: bool = False
    ) -> tuple[str, ...]:
        """Write them beside the table's rows, in the format that the suffix names. Returns notes."""
        return write_labels(
            path,
            table,
            features,
            self.model.ids_of(self.labels),
            self.distances,
            self.outliers,
            count_missing=count_missing,
            cluster_names=self.model.names_by_id,
        )

    def totals(self, truth: Truth | None) -> Totals:
        unknown, contingency = 0, Counter[tuple[str, int]]()
        if truth:
            known, n = truth.codes >= 0, len(truth.classes)
            cells, counts = np.unique(
                n * self.labels[known].astype(int) + truth.codes[known], return_counts=True
            )
            for cell, count in zip(cells.tolist(), counts.tolist(), strict=True):
                contingency[truth.classes[cell % n], cell // n] = count
            unknown = len(self.labels) - contingency.total()
        return Totals(int(self.outliers.sum()), int((self.labels < 0).sum()), unknown, contingency)


def measure(model: Model, rows: LocalData, fitted: np.ndarray | None = None) -> Results:
    """For the rows of the fit, give the `fitted` labels: only those are sure to keep size limits."""
    nearest, distances = measure_rows(model, rows, fitted)
    labels, scores = model.trim_labels(nearest, distances), model.outlier_scores(nearest, distances)
    return Results(labels, distances, scores, model.flag_outliers(nearest, distances), model)
