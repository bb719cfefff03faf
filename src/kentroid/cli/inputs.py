"""From the arguments to a table and its prepared rows."""

from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from kentroid.export.model_file import SavedModel
from kentroid.model.learning import learn_preparation
from kentroid.model.preparation import Preparation
from kentroid.model.transforms import Number
from kentroid.objectives import OBJECTIVES
from kentroid.report.numbers import figure
from kentroid.solvers import MEDOID_METHODS
from kentroid.support import Need
from kentroid.tables.columns import choose_columns, select_columns
from kentroid.tables.features import Features, LeftOut
from kentroid.tables.options import ReadOptions
from kentroid.tables.reading import read_table
from kentroid.tables.roles import Extent
from kentroid.tables.table import Table
from kentroid.tables.weights import read_weights
from kentroid.wording import counted, quoted

_LEAST_UNIT_ROWS, _UNIT_SAMPLE_ROWS = 20, 2000  # that show a column's quartiles
_UNIT_FACTOR = 5  # half the step from one metric unit to the next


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
    points: Any  # `features.values`, prepared: an array, or a CSR matrix if categories make it huge
    truth: Truth | None
    label_columns: tuple[str, ...]  # those that --label names
    n_rows: int  # of the input, of which `table` may be a sample
    row_indices: np.ndarray  # of `points` in the input
    weight_column: str | None
    weights: np.ndarray | None  # of `points`
    column_weights: dict[str, float]
    log: tuple[str, ...]  # the columns that --log names

    def dense_points(self, indices: np.ndarray) -> np.ndarray:
        picked = self.points[indices]
        return picked if isinstance(picked, np.ndarray) else picked.toarray()


def read_input(arguments: Namespace) -> Table:
    options = {field.name: getattr(arguments, field.name) for field in fields(ReadOptions)}
    return read_table(arguments.file, ReadOptions(**options))


def prepare(table: Table, arguments: Namespace, extents: Mapping[str, Extent] | None = None) -> PreparedTable:
    """Choose the columns and learn their preparation. For a sample, `extents` describe all rows."""
    log, angle = ([table.find(name) for name in names] for names in (arguments.log, arguments.angle))
    units, column_weights = (
        {table.find(name): size for name, size in pairs}
        for pairs in (arguments.unit, arguments.column_weight)
    )
    named = [*log, *angle, *units, *column_weights]
    truth_name, weight_column = (name and table.find(name) for name in (arguments.truth, arguments.weight))
    label_columns = tuple(dict.fromkeys(map(table.find, arguments.label)))
    asked = [*arguments.columns, *(arguments.coordinates or ())]
    asked += [] if isinstance(arguments.categories, str) else arguments.categories
    reasons = dict.fromkeys(label_columns, "named by --label")
    reasons |= {weight_column: "the weights of the rows (--weight)"} if weight_column else {}
    for name in (*named, *map(table.find, asked)):
        reasons.pop(name, None)
    reasons |= dict.fromkeys(map(table.find, arguments.outcome), "profiled by cluster (--outcome)")
    earlier, ignored = arguments.earlier, [*arguments.ignore, *reasons]
    scale = "earlier" if earlier else arguments.scale or table.default_scale
    if earlier:
        features = _earlier_columns(earlier, table, ignored, truth_name, arguments)
    else:
        features = choose_columns(
            table,
            columns=arguments.columns or None,
            ignore=ignored,
            truth=truth_name,
            keep=[*log, *angle, *units],
            weighted=list(column_weights),
            categories=arguments.categories,
            coordinates=() if arguments.coordinates is None and scale == "none" else arguments.coordinates,
            read_as=arguments.read_as,
            extents=extents,
        )
    left_out = (replace(each, reason=reasons.get(each.name, each.reason)) for each in features.left_out)
    features = replace(features, left_out=tuple(left_out))
    weights = read_weights(table, weight_column, features.usable, arguments.read_as)
    preparation = earlier and earlier.model.preparation
    if not earlier and (table.format != "array" or scale != "none" or named or features.coordinates):
        preparation = learn_preparation(
            features.values,
            features.sources,
            scale=scale,
            log=log,
            angle=angle,
            unit=units,
            coordinates=features.coordinates,
            column_weight=column_weights,
            tame=arguments.tame,
            spellings=features.spellings,
            skip_far_cells=True,
            weights=weights if weights is None or weights.any() else None,
            n_jobs=arguments.threads,
        )
    truth = read_truth(table, truth_name, features)
    if truth and (truth.codes < 0).all():
        raise ValueError(f"The --truth column {truth_name!r} has no values.")
    sparse = is_sparse(preparation, len(features.values), arguments)
    return PreparedTable(
        table=table,
        features=features,
        scale=scale,
        units=units,
        preparation=preparation,
        points=prepared_points(features, preparation, arguments.threads, sparse),
        truth=truth,
        label_columns=label_columns,
        n_rows=table.n_rows,
        row_indices=np.flatnonzero(features.usable),
        weight_column=weight_column,
        weights=weights,
        column_weights=column_weights,
        log=tuple(log),
    )


def _has_limits(arguments: Namespace) -> bool:
    return arguments.balanced or any(size is not None for size in arguments.size)


def is_sparse(preparation: Preparation | None, n_rows: int, arguments: Namespace) -> bool:
    """Whether the rows to fit are best prepared as a sparse matrix."""
    finds_medoids = arguments.medoids or arguments.method in MEDOID_METHODS
    needs_dense = finds_medoids or Need.DENSE in OBJECTIVES[arguments.metric].needs or _has_limits(arguments)
    return preparation is not None and not needs_dense and preparation.is_sparse_for(n_rows)


def model_columns(table: Table, preparation: Preparation, read_as: Sequence[tuple[str, str]]) -> Features:
    pair = list(preparation.place.transform.spellings) if preparation.place else []
    return select_columns(table, preparation.sources, preparation.spellings, read_as, pair)


def _unit_doubts(preparation: Preparation, values: np.ndarray) -> Iterator[str]:
    """Of each column whose middle values are all many times larger, or smaller, than the model's median."""
    sample = values[:: 1 + len(values) // _UNIT_SAMPLE_ROWS]
    for number, raw, _ in preparation.parts:
        if isinstance(number, Number) and number.fill:
            known = sample[~np.isnan(sample[:, raw[0]]), raw[0]]
            if len(known) >= _LEAST_UNIT_ROWS and (median := np.median(known)):
                low, high = np.quantile(known / number.fill, [0.25, 0.75])
                if low > _UNIT_FACTOR or 0 <= low <= high < 1 / _UNIT_FACTOR:
                    yield (
                        f"Column {quoted(number.name)} is typically {figure(median)}, but was "
                        f"{figure(number.fill)} in the model's data. Check that it is in the same unit."
                    )


def saved_columns(saved: SavedModel, table: Table, read_as: Sequence[tuple[str, str]]) -> Features:
    if preparation := saved.model.preparation:
        features = model_columns(table, preparation, read_as)
        return replace(features, warnings=(*features.warnings, *_unit_doubts(preparation, features.values)))
    width = saved.model.centers.shape[1]
    if saved.feature_names is None and len(table.names) != width:
        raise ValueError(
            f"The model takes {counted(width, 'column')} by position, "
            f"but {table.source} has {len(table.names):,}."
        )
    return select_columns(table, saved.feature_names or table.names, (), read_as)


def _earlier_columns(
    earlier: SavedModel, table: Table, ignore: list[str], truth: str | None, arguments: Namespace
) -> Features:
    features = saved_columns(earlier, table, arguments.read_as)
    kinds = dict.fromkeys(map(table.find, ignore), "ignored") | ({truth: "truth"} if truth else {})
    used = {features.headings.get(name, name) for name in features.sources}
    if both := used & {truth, *map(table.find, [*arguments.ignore, *arguments.outcome])}:
        raise ValueError(f"The earlier model clusters on {min(both)!r}, so it cannot be left out.")
    others = (name for name in table.names if name not in used)
    left_out = (LeftOut(name, kinds.get(name, "unnamed"), "not in the earlier model") for name in others)
    return replace(features, left_out=tuple(left_out))


def read_truth(table: Table, column: str | None, features: Features) -> Truth | None:
    if column is None:
        return None
    codes, classes = table.categories(table.find_named(column))
    return Truth(column, codes[features.usable], classes)


def prepared_points(
    features: Features, preparation: Preparation | None, n_jobs: int | None = 1, sparse: bool = False
) -> Any:
    if preparation is None or (preparation.is_identity and not features.missing[features.usable].any()):
        return features.values
    return preparation.apply(features.values, n_jobs, sparse)


def require_rows(table: Table, n: int, asked: int | Sequence[int] | str) -> None:
    k = asked if isinstance(asked, int) else 1 if isinstance(asked, str) else asked[0]
    if k > n:
        raise ValueError(
            f"-k asks for {k:,} clusters, but {table.source} has only {counted(n, 'row')} to cluster."
        )
