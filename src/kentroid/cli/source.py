"""Where `kentroid fit` gets its rows and puts their labels: here one file, and in folder.py many."""

from argparse import Namespace
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from kentroid.cli.inputs import PreparedTable, prepare, read_input
from kentroid.cli.outputs import OutputFolder, Writers
from kentroid.cli.results import Results, Totals, measure
from kentroid.data.base import Data
from kentroid.data.sources import as_data
from kentroid.model.record import Model
from kentroid.tables.writing import labels_name


class Source(ExitStack):
    """One file, in memory. What a source opens is closed when its `with` block ends."""

    def __init__(self, arguments: Namespace) -> None:
        super().__init__()
        self.arguments = arguments
        self.paths: Sequence[str | Path] = [arguments.file]
        self.notes: list[str] = []  # for the user, from writing the labels

    def read(self, output: OutputFolder) -> tuple[PreparedTable, Data]:
        """The table to describe, which may be a sample, and all rows to cluster."""
        table = read_input(self.arguments)
        output.check([labels_name(table)])
        data = prepare(table, self.arguments)
        metric, threads = self.arguments.metric, self.arguments.threads
        return data, as_data(data.points, data.weights, metric=metric, n_jobs=threads)

    def label(
        self, data: PreparedTable, rows: Data, model: Model, labels: Any
    ) -> tuple[Results, Totals, Writers]:
        """The results of `data`, the totals of all rows, and the writers of the labels. See `measure`."""
        results = measure(model, rows.in_memory(), labels)

        def write(path: Path) -> None:
            self.notes += results.write(path, data.table, data.features)

        return results, results.totals(data.truth), {labels_name(data.table): write}
