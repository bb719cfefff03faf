"""Give each column its kind of transform, and let that learn from the rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np

from kentroid.kernels.threads import Threads
from kentroid.model.preparation import CYCLES_PER_CELL, Preparation, as_rows
from kentroid.model.spelling import Spelling
from kentroid.model.transforms import Angle, Category, Flag, Log, Number, Place, Tamed, Transform, Vector
from kentroid.model.transforms.number import WITHOUT_FAR_CELLS
from kentroid.model.transforms.skew import has_long_tail

SCALES = ("standard", "robust", "none")
_MOST_ROWS = 1e12  # that one weight stands for; sums of many more could not be told from the next number


def learn_preparation(
    raw: np.ndarray,
    columns: Sequence[str],
    *,
    scale: str = "standard",
    log: Collection[str] = (),
    angle: Collection[str] = (),
    unit: Mapping[str, float] | None = None,
    coordinates: Sequence[str] = (),
    column_weight: Mapping[str, float] | None = None,
    tame: bool = True,
    spellings: Sequence[Spelling | None] = (),
    weights: np.ndarray | None = None,
    skip_far_cells: bool = False,
    n_jobs: int | None = 1,
) -> Preparation:
    """Measure the `raw` rows, ignoring NaN cells, of the `columns` that the other options name.

    `standard` uses the mean and the population standard deviation, and `robust` the median and the
    interquartile range. A `unit` replaces a column's spread: it is in degrees for an angle, in km for
    coordinates, and a relative error (0.05 for 5%) for a `log` column. `spellings` tell categories and
    vectors; a column without one holds numbers that had no unit. `weights` are those of the rows.
    """
    columns, unit, column_weight = tuple(columns), unit or {}, column_weight or {}
    spelled = list(spellings) or [None] * len(columns)
    only_numbers = {"log": log, "angle": angle, "coordinates": coordinates}
    _check_options(dict(zip(columns, spelled, strict=True)), scale, only_numbers, unit, column_weight)
    starts = np.cumsum([0, *((spelling and spelling.length) or 1 for spelling in spelled)])
    raw = as_rows(raw, starts[-1])
    pair = [columns.index(name) for name in coordinates]

    def present(kind: type[Transform], indices: Sequence[int]) -> tuple[np.ndarray, np.ndarray | None]:
        """A copy of the rows that have these columns, and their weights."""
        values = np.column_stack([raw[:, starts[j]] for j in indices]).astype(np.float64, copy=False)
        kind.check(values, [columns[j] for j in indices])
        gaps = np.isnan(values).any(axis=1) | (False if weights is None else weights == 0)
        if gaps.all():
            raise ValueError(f"Column {columns[indices[0]]!r} has no values.")
        kept = ~gaps if gaps.any() else slice(None)
        return values[kept], None if weights is None else _as_counts(weights[kept])

    def learn_place() -> Place:
        values, kept = present(Place, pair)
        read = {columns[j]: spelled[j] or Spelling.of(each) for j, each in zip(pair, values.T, strict=True)}
        return Place.learn(read, values, kept, in_km=scale == "none" or len(columns) == 2)

    def learn_column(j: int) -> Transform:
        name, spelling = columns[j], spelled[j]
        if spelling and spelling.length:
            return Vector(name, 1.0, spelling.length)
        matrix, kept = present(Number, [j])
        values = matrix[:, 0]
        spelling = spelling or Spelling.of(values)
        chooses = scale != "none" and name not in unit
        if spelling.levels:
            return Category.learn(name, values, kept, scale, spelling)
        if name in log and spelling.low == 0:
            return Tamed.learn_log(name, values, kept, scale, spelling)
        kind: type[Number | Angle] = Number
        if name in log:
            (kind := Log).check(raw[:, starts[j], None].astype(np.float64), [name])
        elif name in angle:
            kind = Angle
        elif chooses and Flag.suits(values, spelling):
            kind = Flag
        elif chooses and tame and has_long_tail(values, kept):
            kind = Tamed
        skips = skip_far_cells and scale == "standard" and kind in (Number, Log)
        return kind.learn(name, values, kept, WITHOUT_FAR_CELLS if skips else scale, spelling)

    def learn(j: int) -> Transform:
        transform = learn_place() if j in pair else learn_column(j)
        sizes = [float(unit[name]) for name in transform.spellings if name in unit]
        return replace(transform, scale=sizes[0]) if sizes else transform

    firsts = [j for j in range(len(columns)) if j not in pair[1:]]
    transforms = tuple(Threads(n_jobs).map(learn, firsts, raw.size * CYCLES_PER_CELL))
    in_order = not pair or pair[1] == pair[0] + 1
    return Preparation(transforms, () if in_order else columns).weighted(column_weight)


def _as_counts(weights: np.ndarray) -> np.ndarray:
    """Weights that cannot be numbers of rows, such as shares that sum to 1, are scaled to a mean of 1."""
    relative = weights / weights.max()
    return weights if weights.max() < _MOST_ROWS and weights.mean() >= 1 else relative / relative.mean()


def _check_options(
    spellings: Mapping[str, Spelling | None],
    scale: str,
    only_numbers: Mapping[str, Collection[str]],
    unit: Mapping[str, float],
    column_weight: Mapping[str, float],
) -> None:
    if scale not in SCALES:
        raise ValueError(f"scale must be one of {', '.join(SCALES)}; got {scale!r}.")
    sizes = {"unit": unit, "column_weight": column_weight}
    for option, names in {**only_numbers, **sizes}.items():
        for name in names:
            if name not in spellings:
                known = ", ".join(map(repr, list(spellings)[:20])) + (", ..." if len(spellings) > 20 else "")
                raise ValueError(f"{option} names {name!r}, which is not among the columns in use: {known}.")
    if (pair := only_numbers["coordinates"]) and (len(pair), len(set(pair))) != (2, 2):
        raise ValueError(f"coordinates must be two columns, latitude and then longitude; got {list(pair)}.")
    roles: dict[str, str] = {}
    for option, names in only_numbers.items():
        for name in names:
            if roles.setdefault(name, option) != option:
                raise ValueError(f"Column {name!r} cannot be both {roles[name]} and {option}.")
            if (spelling := spellings[name]) and (spelling.levels or spelling.length):
                raise ValueError(f"{option} names {name!r}, which holds no plain numbers.")
    for option, by_name in sizes.items():
        for name, size in by_name.items():
            if not (isinstance(size, Real) and 0 < float(size) < np.inf):
                raise ValueError(f"The {option} of column {name!r} must be a positive number; got {size!r}.")
