"""From columns in the user's own units to the space in which distances are measured, and back."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real

import numpy as np

from kentroid.kernels.threads import Threads

SCALES = ("standard", "robust", "none")
DEGREES_PER_RADIAN = 180 / np.pi
_LARGEST = 1e307  # sums and differences of two cells must not overflow
_BLOCK_CELLS = 1 << 16  # temporaries of this size stay in the CPU's cache
_FAR_DEVIATIONS, _FAR_INFLATION = 8, 4
"""Cells this many deviations out, which are under 1.6% of a column, may multiply its spread by so much."""
_CYCLES_PER_CELL = 20  # a rough cost, which decides how many threads are worth starting
_SIZE_SAMPLE = 1000  # cells; plenty to tell sizes that differ a hundredfold


@dataclass(frozen=True)
class Spelling:
    """How the training data wrote a column, so that new cells are read alike. None means not known."""

    unit: str | None = None  # of its values, such as "kg"; "" if they were written without one
    decimal: str | None = None  # "." or ","
    low: float | None = None  # its smallest and largest value
    high: float | None = None
    typical: float | None = None  # the median size of its values other than 0

    @classmethod
    def of(cls, values: np.ndarray, unit: str = "", decimal: str | None = None) -> Spelling:
        """For a column of `values`, in which NaN is a gap."""
        if not (low := float(np.fmin.reduce(values))) <= (high := float(np.fmax.reduce(values))):
            return cls(unit, decimal)
        return cls(unit, decimal, low, high, typical_size(values))


def typical_size(values: np.ndarray) -> float | None:
    sizes = np.abs(values[:: len(values) // _SIZE_SAMPLE + 1].astype(np.float64))
    return float(_median(sizes)) if len(sizes := sizes[sizes > 0]) else None


@dataclass(frozen=True, eq=False)
class Preparation:
    """One step for each raw column. For a cell x:

        x = fill if x is NaN
        t = (ln x if log else x) - offset
        feature = t / scale

    An angle gives two adjacent features instead, (cos t, sin t) * DEGREES_PER_RADIAN / scale with t in
    degrees: a circle on which a small turn of `scale` degrees is a step of length 1.
    """

    columns: tuple[str, ...]
    fill: np.ndarray  # (c,) float64, in raw units
    offset: np.ndarray  # (c,) float64; for an angle, the middle of its range: 0 or 180
    scale: np.ndarray  # (c,) float64, positive
    log: np.ndarray  # (c,) bool
    angle: np.ndarray  # (c,) bool
    spellings: tuple[Spelling, ...] = ()  # one for each column, or none; a pickle from 0.1.0 has none

    def __post_init__(self) -> None:
        if not (np.isfinite([self.fill, self.offset, self.scale]).all() and (self.scale > 0).all()):
            raise ValueError("A preparation's numbers must be finite, and its scales positive.")

    @cached_property
    def first_feature(self) -> np.ndarray:
        """For each raw column, the index of its (first) prepared feature."""
        return np.arange(len(self.columns)) + np.cumsum(self.angle) - self.angle

    @property
    def n_features(self) -> int:
        return len(self.columns) + int(self.angle.sum())

    @property
    def is_identity(self) -> bool:
        """Whether rows without missing cells are already prepared, so that no copy is needed."""
        return not (self.log.any() or self.angle.any() or self.offset.any() or (self.scale != 1).any())

    def apply(self, raw: np.ndarray, n_jobs: int | None = 1) -> np.ndarray:
        """Raw (n, c) rows, with NaN for a missing cell, as new C-ordered (n, n_features) float64 rows."""
        raw = _as_matrix(raw, len(self.columns))
        prepared = np.empty((len(raw), self.n_features))
        first, angle = self.first_feature, self.angle
        step = max(1, _BLOCK_CELLS // self.n_features)

        def prepare_block(start: int) -> None:
            block = raw[start : start + step].astype(np.float64)
            out = prepared[start : start + step]
            np.copyto(block, self.fill, where=np.isnan(block))
            _check_cells(block, self.columns, self.log, start)
            block[:, self.log] = np.log(block[:, self.log])
            block -= self.offset
            if angle.any():
                out[:, first] = block / self.scale
                turn, radius = np.radians(block[:, angle]), DEGREES_PER_RADIAN / self.scale[angle]
                out[:, first[angle]] = np.cos(turn) * radius
                out[:, first[angle] + 1] = np.sin(turn) * radius
            else:
                np.divide(block, self.scale, out=out)

        Threads(n_jobs).map(prepare_block, range(0, len(raw), step), raw.size * _CYCLES_PER_CELL)
        return prepared

    def restore(self, prepared: np.ndarray) -> np.ndarray:
        """Prepared rows or centres in raw units. A mean comes back geometric or circular where it should."""
        prepared = _as_matrix(prepared, self.n_features)
        raw = prepared[:, self.first_feature] * self.scale
        cosines = self.first_feature[self.angle]
        raw[:, self.angle] = np.degrees(np.arctan2(prepared[:, cosines + 1], prepared[:, cosines]))
        raw += self.offset
        raw[:, self.log] = np.exp(raw[:, self.log])
        return raw

    def moments(self, raw: np.ndarray) -> np.ndarray:
        """(3, c): the count, sum and sum of squares of the prepared cells, without the missing ones."""
        present = ~np.isnan(raw)
        cells = self.apply(raw)[:, self.first_feature] * present
        return np.array([present.sum(axis=0), cells.sum(axis=0), np.einsum("ij,ij->j", cells, cells)])

    def restandardised(self, moments: np.ndarray, keep: Collection[str] = ()) -> Preparation:
        """This preparation of a sample, standardised by the summed `moments` of all parts of the data.

        Fills and angles stay as they are, and so do the scales of the columns in `keep`.
        """
        counts, sums, squares = moments
        means = np.where(self.angle, 0, sums / counts)
        # The sample's mean is already subtracted, so this difference loses no digits.
        deviations = np.sqrt(np.maximum(squares / counts - means**2, 0))
        deviations[self.angle | np.isin(self.columns, list(keep)) | (deviations == 0)] = 1
        return replace(self, offset=self.offset + self.scale * means, scale=self.scale * deviations)


def feature_names(columns: Sequence[str], angle: np.ndarray) -> tuple[str, ...]:
    return tuple(
        name + suffix
        for name, is_angle in zip(columns, angle, strict=True)
        for suffix in (("_cos", "_sin") if is_angle else ("",))
    )


def learn_preparation(
    raw: np.ndarray,
    columns: Sequence[str],
    *,
    scale: str = "standard",
    log: Collection[str] = (),
    angle: Collection[str] = (),
    unit: Mapping[str, float] | None = None,
    spellings: Sequence[Spelling] = (),
    skip_far_cells: bool = False,
    n_jobs: int | None = 1,
) -> Preparation:
    """Measure the (n, c) `raw` rows, ignoring NaN cells, whose `columns` the other options name.

    `standard` uses the mean and the population standard deviation, and `robust` the median and the
    interquartile range. A `unit` replaces a column's spread: it is in degrees for an angle, and a
    relative error (0.05 for 5%) for a `log` column. Without `spellings`, the numbers had no units.
    """
    columns, unit = tuple(columns), unit or {}
    _check_options(columns, scale, log, angle, unit)
    raw = _as_matrix(raw, len(columns))
    is_log, is_angle = (np.array([name in names for name in columns], dtype=bool) for names in (log, angle))
    fills, offsets, scales = np.empty((3, len(columns)))

    def measure_column(j: int) -> Spelling:
        name, values = columns[j], raw[:, j].astype(np.float64)
        _check_cells(values[:, None], (name,), is_log[j : j + 1], 0)
        if (missing := np.isnan(values)).any():
            values = values[~missing]
        if not len(values):
            raise ValueError(f"Column {name!r} has no values.")
        spelling = spellings[j] if spellings else Spelling.of(values)
        if is_angle[j]:
            fills[j], offsets[j], spread = _measure_angles(values, scale)
        else:
            measure = _measure_without_far_cells if skip_far_cells else _measure
            offsets[j], spread = measure(np.log(values) if is_log[j] else values, scale)
            fills[j] = _median(values)
        scales[j] = unit.get(name, spread or 1.0)
        return spelling

    spelled = Threads(n_jobs).map(measure_column, range(len(columns)), raw.size * _CYCLES_PER_CELL)
    return Preparation(columns, fills, offsets, scales, is_log, is_angle, tuple(spelled))


def _median(values: np.ndarray) -> float:
    """Reorders `values`. NumPy selects one rank with SIMD, and is far slower at the several of np.median."""
    half = len(values) // 2
    values.partition(half)
    return values[half] if len(values) % 2 else (values[:half].max() + values[half]) / 2


def _measure(values: np.ndarray, scale: str) -> tuple[float, float]:
    """The centre and spread of a column; the spread is exactly 0 for a constant one."""
    if scale == "none":
        return 0.0, 1.0
    low, high = values.min(), values.max()
    if low == high:
        return low, 0.0
    # Dividing by a power of two is exact, and keeps the squares of huge or tiny values in range.
    size = np.ldexp(1.0, np.frexp(max(-low, high))[1] - 1)
    values = values / size
    if scale == "standard":
        return values.mean() * size, values.std() * size
    lower, median, upper = np.percentile(values, [25, 50, 75])
    return median * size, (upper - lower or values.std()) * size


def _measure_without_far_cells(values: np.ndarray, scale: str) -> tuple[float, float]:
    """A few cells such as 999999 would set a column's spread, and flatten what the other rows differ in."""
    center, spread = _measure(values, scale)
    limit = spread * min(_FAR_DEVIATIONS, np.sqrt(len(values) / 2))  # no cell of n is beyond sqrt(n)
    if scale != "standard" or max(values.max() - center, center - values.min()) <= limit:
        return center, spread
    rest = _measure_without_far_cells(values[np.abs(values - center) <= limit], scale)
    return rest if 0 < _FAR_INFLATION * rest[1] < spread else (center, spread)


def _measure_angles(degrees: np.ndarray, scale: str) -> tuple[float, float, float]:
    """The circular median, the middle of the user's range, and the spread in degrees."""
    middle = 0.0 if degrees.min() < 0 else 180.0
    mean = np.angle(np.exp(1j * np.radians(degrees)).mean(), deg=True)
    turns = _wrap(_wrap(degrees) - mean)
    median = middle + _wrap(mean + np.median(turns) - middle)
    spread = _measure(turns, scale)[1]
    if spread and scale == "standard":  # the two features together get variance 1, like any other column
        spread = np.exp(1j * np.radians(turns)).std() * DEGREES_PER_RADIAN
    return float(median), middle, spread


def _wrap(degrees: np.ndarray) -> np.ndarray:
    return (degrees + 180) % 360 - 180


def _as_matrix(rows: np.ndarray, width: int) -> np.ndarray:
    rows = np.asarray(rows)
    if rows.ndim != 2 or rows.shape[1] != width:
        raise ValueError(f"Expected rows of {width} columns, but got an array of shape {rows.shape}.")
    return rows


def _check_cells(block: np.ndarray, columns: Sequence[str], log: np.ndarray, first_row: int) -> None:
    bad = np.abs(block) > _LARGEST
    bad[:, log] |= block[:, log] <= 0
    if bad.any():
        i, j = np.argwhere(bad)[0]
        huge = abs(block[i, j]) > _LARGEST
        need = f"finite, and at most {_LARGEST:g} in size" if huge else "above 0 to take its logarithm"
        raise ValueError(
            f"Column {columns[j]!r} holds {block[i, j]:g} in row {first_row + i + 1} (counting from 1), "
            f"but a value must be {need}."
        )


def _check_options(
    columns: Sequence[str],
    scale: str,
    log: Collection[str],
    angle: Collection[str],
    unit: Mapping[str, float],
) -> None:
    if scale not in SCALES:
        raise ValueError(f"scale must be one of {', '.join(SCALES)}; got {scale!r}.")
    for option, names in (("log", log), ("angle", angle), ("unit", unit)):
        for name in names:
            if name not in columns:
                known = ", ".join(map(repr, columns[:20])) + (", ..." if len(columns) > 20 else "")
                raise ValueError(f"{option} names {name!r}, which is not among the columns in use: {known}.")
    for name in log:
        if name in angle:
            raise ValueError(f"Column {name!r} cannot be both log and angle.")
    for name, size in unit.items():
        if not (isinstance(size, Real) and 0 < float(size) < np.inf):
            raise ValueError(f"The unit of column {name!r} must be a positive number; got {size!r}.")
