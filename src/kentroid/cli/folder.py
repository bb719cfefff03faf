"""A folder of Parquet files on a Dask cluster, as the source of `kentroid fit`.

A sample of the rows is prepared as one file would be. All rows then supply the statistics that a sample
cannot, and the workers prepare and label each file as `kentroid predict` would.
"""

import os
import shutil
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial, reduce
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import dask
import numpy as np
from dask.sizeof import sizeof

from kentroid.cli.inputs import PreparedTable, is_sparse, model_columns, prepare, prepared_points, read_truth
from kentroid.cli.outputs import OutputFolder, Writers
from kentroid.cli.results import Results, Totals, measure
from kentroid.cli.scheduler import connected
from kentroid.cli.source import Source
from kentroid.data.base import Data
from kentroid.data.dask.data import DaskData
from kentroid.data.dask.parts import Parts, joined, tasks
from kentroid.data.sources import as_data
from kentroid.model.labelling import takes_sparse
from kentroid.model.preparation import Preparation
from kentroid.model.record import Model
from kentroid.model.spelling import Spelling
from kentroid.objectives import OBJECTIVES
from kentroid.tables.columns import select_columns
from kentroid.tables.features import Features
from kentroid.tables.parquet_folder import LABELS_NAME, copy_rows, join_files, list_files, shape_of
from kentroid.tables.reading import read_table
from kentroid.tables.roles import Extent
from kentroid.tables.table import Table
from kentroid.tables.weights import read_weights
from kentroid.wording import counted

SAMPLE_ROWS = 100_000  # puts a median within about 0.4% of a standard deviation
_SAMPLE_CELLS = 4_000_000  # 32 MB of numbers, so a wide table gets fewer rows
_MIN_SAMPLE_ROWS = 1000  # enough to tell the columns' roles


class Shard(NamedTuple):
    """The raw rows of one file."""

    features: Features
    weights: np.ndarray | None


sizeof.register(Shard, lambda shard: shard.features.values.nbytes)  # so that workers know when to spill


class FolderSource(Source):
    def __init__(self, arguments: Namespace) -> None:
        super().__init__(arguments)
        self.files = list_files(Path(arguments.file).absolute())
        self.paths = list(self.files.values())

    def read(self, output: OutputFolder) -> tuple[PreparedTable, Data]:
        if (labels := output.path.absolute() / LABELS_NAME).is_file():
            raise ValueError(f"Cannot make the folder {labels}: it is a file. Choose another with -o.")
        output.check(output.files_below(LABELS_NAME))
        self.scratch = Path(self.enter_context(TemporaryDirectory(prefix=".partial-", dir=labels.parent)))
        shutil.copymode(output.path, self.scratch)  # workers may run as another user
        self.enter_context(connected(self.arguments.scheduler, self.arguments.threads))

        table, picked, n_rows = self._sample()
        data, shards = self._prepare(table, n_rows)
        assert data.preparation is not None  # only an array can do without
        sparse = is_sparse(data.preparation, n_rows, self.arguments)
        blocks = tasks("prepare", partial(_prepared, data.preparation, sparse), shards, self.files.values())
        weights = None
        if data.weight_column:
            weighed = tasks("weights", partial(_weights, data.preparation), shards)
            weights = joined(weighed, (np.nan,) * len(blocks), (), float)
        parts = Parts(blocks, (np.nan,) * len(blocks))
        rows = DaskData(parts, data.points.shape[1], weights, OBJECTIVES[self.arguments.metric], None)
        return replace(data, n_rows=n_rows, row_indices=picked[data.row_indices]), rows

    def label(
        self, data: PreparedTable, rows: Data, model: Model, labels: Any
    ) -> tuple[Results, Totals, Writers]:
        parts = [self.scratch / f"{at}.parquet" for at in range(len(self.files))]
        truth = data.truth.column if data.truth else None
        label = partial(
            _label_file, model=model, truth=truth, read_as=self.arguments.read_as, has_gaps=self.has_gaps
        )
        totals, notes = zip(*_on_workers(label, self.files.values(), parts), strict=True)
        self.notes += dict.fromkeys(note for each in notes for note in each)
        writers: Writers = {
            f"{LABELS_NAME}/{name}": partial(os.replace, part)
            for name, part in zip(self.files, parts, strict=True)
        }
        sample = as_data(data.points, metric=model.metric, n_jobs=self.arguments.threads)
        return measure(model, sample), reduce(Totals.merged, totals), writers

    def _prepare(self, table: Table, n_rows: int) -> tuple[PreparedTable, Sequence[Any]]:
        """The sample, prepared with the statistics of all rows, and the shards that the workers hold."""
        data = prepare(table, self.arguments)
        is_sample = table.n_rows < n_rows
        spellings = dict(zip(data.features.sources, data.features.spellings, strict=True))
        if is_sample:  # a column that is constant in it may vary in other rows
            spellings |= {each.name: Spelling() for each in data.features.left_out if each.kind == "constant"}
        read = partial(
            _read_file, spellings=spellings, weight=data.weight_column, read_as=self.arguments.read_as
        )
        shards = dask.persist(*tasks("read", read, self.files.values()))
        counts, lows, highs, warnings = zip(*_on_workers(_survey, shards), strict=True)
        merged = map(Extent, np.sum(counts, axis=0), np.fmin.reduce(lows), np.fmax.reduce(highs))
        extents = dict(zip(spellings, merged, strict=True))
        if is_sample:
            data = prepare(table, self.arguments, extents)
            if set(data.features.sources) - spellings.keys():  # the new columns changed which others count
                spellings = dict(zip(data.features.sources, data.features.spellings, strict=True))
                shards = dask.persist(*tasks("read", partial(read, spellings=spellings), self.files.values()))
            data = self._standardised(data, shards)
            data = replace(data, features=replace(data.features, warnings=self._of_first_file(warnings)))
        self.has_gaps = any(name not in extents or extents[name].n < n_rows for name in data.features.sources)
        return data, shards

    def _sample(self) -> tuple[Table, np.ndarray, int]:
        """Random rows, their indices among all rows, and the count of all. Drops files without rows."""
        lengths, widths = np.transpose(_on_workers(shape_of, self.files.values()))
        if not (n_rows := int(lengths.sum())):
            raise ValueError(f"The Parquet files of {self.arguments.file} have no rows.")
        size = min(n_rows, SAMPLE_ROWS, max(_MIN_SAMPLE_ROWS, _SAMPLE_CELLS // widths.max()))
        picked = np.sort(np.random.default_rng(self.arguments.seed).choice(n_rows, size, replace=False))
        ends = lengths.cumsum()
        groups = np.split(picked, picked.searchsorted(ends[:-1]))
        jobs = [
            (path, group - first, self.scratch / f"sample-{first}.parquet")
            for path, group, first in zip(self.files.values(), groups, ends - lengths, strict=True)
            if len(group)
        ]
        paths, rows, pieces = zip(*jobs, strict=True)
        _on_workers(copy_rows, paths, rows, pieces)
        if not all(piece.exists() for piece in pieces):
            raise ValueError(f"The workers do not see the same folder {self.scratch.parent} as this machine.")
        self.files = dict(compress(self.files.items(), lengths))

        join_files(pieces, self.scratch / "sample.parquet")
        table = read_table(self.scratch / "sample.parquet")
        table.source = Path(self.arguments.file).resolve().name
        table.notes = (f"Read {counted(len(self.files), 'Parquet file')} on a Dask cluster (--scheduler).",)
        if size < n_rows:
            table.notes += (f"Medians, descriptions, outcomes and pictures come from {size:,} sampled rows.",)
        return table, picked, n_rows

    def _standardised(self, data: PreparedTable, shards: Sequence[Any]) -> PreparedTable:
        """With the mean and standard deviation of all rows in place of the sample's."""
        if data.scale != "standard" or data.preparation is None:
            return data
        unweighted = data.preparation.weighted({name: 1 / size for name, size in data.column_weights.items()})
        moments = np.sum(_on_workers(partial(_moments, unweighted), shards, self.files.values()), axis=0)
        preparation = unweighted.restandardised(moments, keep=data.units).weighted(data.column_weights)
        sparse = is_sparse(preparation, len(data.features.values), self.arguments)
        points = prepared_points(data.features, preparation, sparse=sparse)
        return replace(data, preparation=preparation, points=points)

    def _of_first_file(self, warnings: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
        """The warnings of the first file that has any. The sample's own would give the wrong row numbers."""
        found = [(name, each) for name, each in zip(self.files, warnings, strict=True) if each]
        first = [f"In {name}: {warning}" for name, each in found[:1] for warning in each]
        more = [f"There are such warnings for {counted(len(found) - 1, 'more file')}."] if found[1:] else []
        return (*first, *more)


def _on_workers(function: Callable[..., Any], *columns: Iterable[Any]) -> tuple[Any, ...]:
    """Like `map`."""
    return dask.compute(*tasks("file", function, *columns))


# The rest runs on the workers.


def _read_file(
    path: Path, spellings: dict[str, Spelling], weight: str | None, read_as: list[tuple[str, str]]
) -> Shard:
    features = select_columns(table := read_table(path), list(spellings), list(spellings.values()), read_as)
    return Shard(features, read_weights(table, weight, features.usable, read_as))


def _survey(shard: Shard) -> tuple[np.ndarray, np.ndarray, np.ndarray, tuple[str, ...]]:
    """Each column's count, minimum and maximum, and the warnings. A vector's first number stands for it."""
    features = shard.features
    values = features.values[:, np.cumsum([0, *(each.length or 1 for each in features.spellings[:-1])])]
    return (~np.isnan(values)).sum(axis=0), np.fmin.reduce(values), np.fmax.reduce(values), features.warnings


def _rows(preparation: Preparation, shard: Shard) -> tuple[np.ndarray, np.ndarray | None]:
    """The shard's rows that have a value in the preparation's columns, and their weights."""
    values, weights = shard.features.values, shard.weights
    if preparation.columns != shard.features.columns:
        positions = {name: j for j, name in enumerate(shard.features.columns)}
        values = values[:, [positions[name] for name in preparation.columns]]
    kept = ~empty if (empty := preparation.is_empty(values)).any() else slice(None)
    return values[kept], None if weights is None else weights[kept]


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"In {path}: {error}") from None


def _prepared(preparation: Preparation, sparse: bool, shard: Shard, path: Path) -> Any:
    with _naming(path):
        return preparation.apply(_rows(preparation, shard)[0], sparse=sparse)


def _moments(preparation: Preparation, shard: Shard, path: Path) -> np.ndarray:
    with _naming(path):
        return preparation.moments(*_rows(preparation, shard))


def _weights(preparation: Preparation, shard: Shard) -> np.ndarray | None:
    return _rows(preparation, shard)[1]


def _label_file(
    path: Path, target: Path, model: Model, truth: str | None, read_as: list[tuple[str, str]], has_gaps: bool
) -> tuple[Totals, tuple[str, ...]]:
    """If any file `has_gaps`, every file gets the column that counts them."""
    assert model.preparation is not None
    table = read_table(path)
    features = model_columns(table, model.preparation, read_as)
    points = prepared_points(features, model.preparation, sparse=takes_sparse(model, len(features.values)))
    rows = as_data(points, metric=model.metric, n_jobs=1)
    results = measure(model, rows)
    notes = results.write(target, table, features, count_missing=has_gaps)
    return results.totals(read_truth(table, truth, features)), notes
