"""From the arguments to a table and its prepared rows."""

from argparse import Namespace
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from kentroid.model.preparation import Preparation, learn_preparation
from kentroid.report.numbers import counted
from kentroid.tables.columns import Features, choose_columns
from kentroid.tables.options import ReadOptions
from kentroid.tables.reading import read_table
from kentroid.tables.roles import Extent
from kentroid.tables.table import Table


class Truth(NamedTuple):
    """The known classes."""

    column: str
    codes: np.ndarray  # an index into `classes` for each row that is clustered, or -1 if it has none
    classes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class PreparedTable:
    table: Table
    features: Features
    scale: str
    units: dict[str, float]
    preparation: Preparation | None  # None for an array that is clustered as it is
    points: np.ndarray  # the prepared rows of `features.values`
    truth: Truth | None
    label_columns: tuple[str, ...]  # those that --label names
    n_rows: int  # of the input, of which `table` may be a sample
    row_indices: np.ndarray  # of `points` in the input


def read_input(arguments: Namespace) -> Table:
    options = {field.name: getattr(arguments, field.name) for field in fields(ReadOptions)}
    return read_table(arguments.file, ReadOptions(**options))


def prepare(table: Table, arguments: Namespace, extents: Mapping[str, Extent] | None = None) -> PreparedTable:
    """Choose the columns and learn their preparation. For a sample, `extents` describe all rows."""
    log, angle = ([table.find(name) for name in names] for names in (arguments.log, arguments.angle))
    units = {table.find(name): size for name, size in arguments.unit}
    named = [*log, *angle, *units]
    truth_name = None if arguments.truth is None else table.find(arguments.truth)
    label_columns = tuple(dict.fromkeys(map(table.find, arguments.label)))
    only_labels = set(label_columns) - {*named, *map(table.find, arguments.columns)}
    ignore = [*arguments.ignore, *only_labels]
    features = choose_columns(
        table,
        columns=arguments.columns or None,
        ignore=ignore,
        truth=truth_name,
        keep=named,
        read_as=arguments.read_as,
        extents=extents,
    )
    left_out = (
        replace(column, reason="named by --label") if column.name in only_labels else column
        for column in features.left_out
    )
    features = replace(features, left_out=tuple(left_out))
    scale = arguments.scale or table.default_scale
    preparation = None
    if table.format != "array" or scale != "none" or named or features.missing.any():
        preparation = learn_preparation(
            features.values,
            features.columns,
            scale=scale,
            log=log,
            angle=angle,
            unit=units,
            spellings=features.spellings,
            skip_far_cells=True,
            n_jobs=arguments.threads,
        )
    truth = read_truth(table, truth_name, features)
    if truth and (truth.codes < 0).all():
        raise ValueError(f"The --truth column {truth_name!r} has no values.")
    points = prepared_points(features, preparation, arguments.threads)
    rows = np.flatnonzero(features.usable)
    return PreparedTable(
        table, features, scale, units, preparation, points, truth, label_columns, table.n_rows, rows
    )


def read_truth(table: Table, column: str | None, features: Features) -> Truth | None:
    if column is None:
        return None
    codes, classes = table.categories(table.find_named(column))
    return Truth(column, codes[features.usable], classes)


def prepared_points(
    features: Features, preparation: Preparation | None, n_jobs: int | None = 1
) -> np.ndarray:
    if preparation is None or (preparation.is_identity and not features.missing.any()):
        return features.values
    return preparation.apply(features.values, n_jobs)


def require_rows(table: Table, n: int, asked: int | Sequence[int] | str) -> None:
    k = asked if isinstance(asked, int) else 1 if isinstance(asked, str) else asked[0]
    if k > n:
        raise ValueError(
            f"-k asks for {k:,} clusters, but {table.source} has only {counted(n, 'row')} to cluster."
        )
