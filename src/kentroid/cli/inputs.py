"""From the arguments to a table and its prepared rows."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from kentroid.model.preparation import Preparation, learn_preparation
from kentroid.report.numbers import counted
from kentroid.tables.columns import Features, choose_columns
from kentroid.tables.options import ReadOptions
from kentroid.tables.reading import read_table
from kentroid.tables.table import Table


@dataclass(frozen=True, eq=False)
class Data:
    table: Table
    features: Features
    scale: str
    units: dict[str, float]
    preparation: Preparation | None  # None for an array that is clustered as it is
    points: np.ndarray  # the prepared rows of `features.values`
    truth_name: str | None
    truth: np.ndarray | None  # a class for each of `points`, -1 where it is not known
    classes: tuple[str, ...]  # the text of each class
    label_columns: tuple[str, ...]  # those that --label names


def read_input(arguments: Namespace) -> Table:
    options = {field.name: getattr(arguments, field.name) for field in fields(ReadOptions)}
    return read_table(arguments.file, ReadOptions(**options))


def prepare(table: Table, arguments: Namespace) -> Data:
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
            n_jobs=arguments.threads,
        )
    truth, classes = None, tuple[str, ...]()
    if truth_name is not None:
        codes, classes = table.categories(truth_name)
        truth = codes[features.usable]
        if not (truth >= 0).any():
            raise ValueError(f"The --truth column {truth_name!r} has no values.")
    points = prepared_points(features, preparation, arguments.threads)
    return Data(table, features, scale, units, preparation, points, truth_name, truth, classes, label_columns)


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
