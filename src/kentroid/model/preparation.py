"""From columns in the user's own units to the space in which distances are measured, and back."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from kentroid.kernels.threads import Threads
from kentroid.model.spelling import Spelling
from kentroid.model.transforms import Angle, Category, Log, Number, Place, Transform, Vector
from kentroid.model.transforms.number import FAR_DEVIATIONS, FAR_INFLATION

CYCLES_PER_CELL = 20  # a rough cost, which decides how many threads are worth starting
_BLOCK_CELLS = 1 << 16  # temporaries of this size stay in the CPU's cache
_LEAST_BLOCK_ROWS = 1 << 10  # for each of many transforms, so that the calls cost less than their work
_LARGEST_DENSE_CELLS = 1 << 25  # 256 MB
_FEATURES_PER_ENTRY = 3  # from here a sparse matrix takes half the memory


class Part(NamedTuple):
    transform: Transform
    raw: np.ndarray  # the indices of its raw columns
    features: slice


@dataclass(frozen=True, eq=False)
class Preparation:
    """A transform for each column of a table. The features are theirs, side by side.

    Raw rows are one matrix of numbers, with NaN for a gap. In it a category is the number of its level,
    and a vector takes a column for each of its numbers.
    """

    transforms: tuple[Transform, ...]
    order: tuple[str, ...] = ()  # of the table's columns, where it is not that of the transforms

    def __post_init__(self) -> None:
        for transform in self.transforms:
            transform.validate()
        if self.order and sorted(self.order) != sorted({n for t in self.transforms for n in t.spellings}):
            raise ValueError("A preparation's order must name each of its columns once.")

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of release 0.1 holds five arrays."""
        if "transforms" not in state:
            parts = ("columns", "fill", "offset", "scale", "log", "angle")
            state = vars(self.from_arrays(*(state[part] for part in parts)))
        vars(self).update(state)

    @classmethod
    def from_arrays(cls, columns: Sequence[str], *arrays: np.ndarray) -> Preparation:
        """As release 0.1 stored it: each column's fill, offset and scale, and whether it is log or angle."""
        return cls(
            tuple(
                (Angle if angle else Log if log else Number)(name, scale, fill, offset, Spelling())
                for name, fill, offset, scale, log, angle in zip(
                    columns, *(array.tolist() for array in arrays), strict=True
                )
            )
        )

    @cached_property
    def _read(self) -> list[tuple[str, Spelling]]:
        read = [pair for transform in self.transforms for pair in transform.spellings.items()]
        return list((dict.fromkeys(self.order, Spelling()) | dict(read)).items()) if self.order else read

    @property
    def sources(self) -> tuple[str, ...]:
        """The columns that are read from a table."""
        return tuple(name for name, _ in self._read)

    @property
    def spellings(self) -> tuple[Spelling, ...]:
        """Of the `sources`."""
        return tuple(spelling for _, spelling in self._read)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns of the raw matrix. Without vectors, these are the `sources`."""
        return tuple(raw for name, spelling in self._read for raw in spelling.raw_names(name))

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        positions = {name: j for j, name in enumerate(self.columns)}
        parts, column, feature = [], 0, 0
        for transform in self.transforms:
            names = [
                raw for name, spelling in transform.spellings.items() for raw in spelling.raw_names(name)
            ]
            raw = [positions[name] for name in names] if self.order else range(column, column + len(names))
            parts.append(Part(transform, np.array(raw), slice(feature, feature + len(transform.suffixes))))
            column, feature = column + len(names), parts[-1].features.stop
        return tuple(parts)

    @cached_property
    def _batches(self) -> list[tuple[Transform, Any, Any]]:
        """Like `parts`, with the columns of one kind joined, so that a wide table takes few calls."""
        by_kind: dict[type[Transform], list[Part]] = {}
        for part in self.parts:
            by_kind.setdefault(type(part.transform), []).append(part)
        batches = []
        for kind, parts in by_kind.items():
            if joined := kind.joined([part.transform for part in parts]):
                raw, features = np.transpose([(part.raw[0], part.features.start) for part in parts])
                batches.append((joined, _as_slice(raw), _as_slice(features)))
            else:
                batches += [(transform, _as_slice(raw), features) for transform, raw, features in parts]
        return batches

    @property
    def n_features(self) -> int:
        return self.parts[-1].features.stop if self.parts else 0

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        """Of each column of categories."""
        return {each.name: each.levels for each in self.transforms if isinstance(each, Category)}

    @property
    def place(self) -> Part | None:
        return next((part for part in self.parts if isinstance(part.transform, Place)), None)

    def is_of(self, *kinds: type[Transform]) -> np.ndarray:
        """For each raw column, whether its transform is of one of these kinds."""
        return self._by_column(lambda transform: isinstance(transform, kinds)).astype(bool)

    @property
    def fill(self) -> np.ndarray:
        """For each raw column, as are `offset` and `scale`. NaN where a gap takes no single value."""
        return self._by_column(lambda each: each.fill if isinstance(each, Number | Angle) else np.nan)

    @property
    def offset(self) -> np.ndarray:
        return self._by_column(lambda each: each.offset if isinstance(each, Number | Angle) else 0)

    @property
    def scale(self) -> np.ndarray:
        return self._by_column(lambda each: each.scale)

    def _by_column(self, value: Callable[[Transform], float]) -> np.ndarray:
        values = np.empty(len(self.columns))
        for transform, raw, _ in self.parts:
            values[raw] = value(transform)
        return values

    @cached_property
    def is_identity(self) -> bool:
        """Whether rows without missing cells are already prepared, so that no copy is needed."""
        is_plain = all(type(each) in (Number, Vector) for each in self.transforms)
        return is_plain and not (self.offset.any() or (self.scale != 1).any())

    def is_sparse_for(self, n_rows: int) -> bool:
        """Whether so many prepared rows are large, and mostly the zeros of categories."""
        is_large = n_rows * self.n_features > _LARGEST_DENSE_CELLS
        return is_large and self.n_features >= _FEATURES_PER_ENTRY * len(self.columns)

    def is_empty(self, raw: np.ndarray) -> np.ndarray:
        """Whether each raw row says nothing at all, and so can have no cluster."""
        return np.logical_and.reduce([each.is_missing(raw[:, at]) for each, at, _ in self._batches])

    def apply(self, raw: np.ndarray, n_jobs: int | None = 1, sparse: bool = False) -> Any:
        """Raw (n, c) rows as new (n, n_features) float64 rows: C-ordered, or CSR if `sparse`."""
        raw = as_rows(raw, len(self.columns))
        if sparse:
            return self._sparse(raw, n_jobs)
        prepared = np.empty((len(raw), self.n_features))

        def prepare(rows: slice, block: np.ndarray) -> None:
            for transform, columns, features in self._batches:
                prepared[rows, features] = transform.apply(block[:, columns])

        self._map_blocks(prepare, raw, self.n_features, n_jobs)
        return prepared

    def _sparse(self, raw: np.ndarray, n_jobs: int | None) -> Any:
        from scipy.sparse import csr_array

        ends = np.cumsum(
            [part.transform.entries(np.ones((0, len(part.raw))))[1].shape[1] for part in self.parts]
        )
        shape = (len(raw), int(ends[-1]))
        index = np.int32 if shape[0] * shape[1] < 1 << 31 else np.int64
        indices, values = np.empty(shape, index), np.empty(shape)

        def prepare(rows: slice, block: np.ndarray) -> None:
            for (transform, columns, features), start, end in zip(self.parts, (0, *ends), ends, strict=False):
                positions, values[rows, start:end] = transform.entries(block[:, columns])
                indices[rows, start:end] = features.start + positions

        self._map_blocks(prepare, raw, shape[1], n_jobs)
        starts = np.arange(0, values.size + 1, shape[1], dtype=index)
        return csr_array((values.ravel(), indices.ravel(), starts), shape=(len(raw), self.n_features))

    def _map_blocks(
        self, prepare: Callable[[slice, np.ndarray], None], raw: np.ndarray, width: int, n_jobs: int | None
    ) -> None:
        """Call `prepare` with each block of rows, checked and as float64."""
        step = max(_LEAST_BLOCK_ROWS if len(self._batches) > 1 else 1, _BLOCK_CELLS // width)
        names = np.array(self.columns, dtype=object)

        def run(start: int) -> None:
            block = raw[start : start + step].astype(np.float64, copy=False)
            for transform, columns, _ in self._batches:
                transform.check(transform.stand_ins(block[:, columns]), names[columns], start)
            prepare(slice(start, start + step), block)

        Threads(n_jobs).map(run, range(0, len(raw), step), raw.size * CYCLES_PER_CELL)

    def restore(self, prepared: np.ndarray) -> np.ndarray:
        """Prepared rows or centres as raw ones. A mean comes back geometric or circular where it should."""
        prepared = as_rows(prepared, self.n_features)
        raw = np.empty((len(prepared), len(self.columns)))
        for transform, columns, features in self._batches:
            raw[:, columns] = transform.restore(prepared[:, features])
        return raw

    def with_levels(self, raw: np.ndarray) -> np.ndarray:
        """Raw rows with each level as its text, or None. They are objects only if there are categories."""
        cells = raw.astype(object) if self.levels else raw
        for transform, columns, _ in self.parts:
            if isinstance(transform, Category):
                numbers = np.nan_to_num(raw[:, columns], nan=-1).astype(np.intp)
                cells[:, columns] = np.array([*transform.levels, None], dtype=object)[numbers]
        return cells

    def weighted(self, column_weight: Mapping[str, float]) -> Preparation:
        """A column of weight 2 counts as if the table had it twice."""

        def weigh(transform: Transform) -> Transform:
            weight = next((column_weight[name] for name in transform.spellings if name in column_weight), 1)
            return (
                transform if weight == 1 else replace(transform, scale=transform.scale / float(weight) ** 0.5)
            )

        return replace(self, transforms=tuple(map(weigh, self.transforms))) if column_weight else self

    def moments(self, raw: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """(2, 3, c): the count, sum and sum of squares of the prepared numbers, and of those not far out."""
        moments = np.zeros((2, 3, len(self.columns)))
        for transform, columns, _ in self._batches:
            if isinstance(transform, Number):
                cells = transform.stand_ins(raw[:, columns])
                transform.check(cells, np.array(self.columns, dtype=object)[columns])
                counts = ~np.isnan(cells) * (1.0 if weights is None else weights[:, None])
                features = transform.apply(cells)
                near = counts * (np.abs(features) <= FAR_DEVIATIONS * FAR_INFLATION)
                for sums, kept in zip(moments, (counts, near), strict=True):
                    sums[:, columns] = [(kept * features**power).sum(axis=0) for power in range(3)]
        return moments

    def restandardised(self, moments: np.ndarray, keep: Collection[str] = ()) -> Preparation:
        """This preparation of a sample, with its numbers standardised by the summed `moments` of all rows.

        Fills and other kinds of column stay as they are, and so do the scales of the columns in `keep`.
        """

        def standardise(part: Part) -> Transform:
            if not isinstance(number := part.transform, Number):
                return number
            counts, totals, squares = moments[:, :, part.raw[0]].T
            means, squares = np.array([totals, squares]) / np.where(counts, counts, 1)
            # The sample's mean is already subtracted, so this difference loses no digits.
            spreads = np.sqrt((squares - means**2).clip(0))
            # Far cells set no scale, as in one file.
            chosen = int(0 < FAR_INFLATION * spreads[1] < spreads[0])
            mean, spread = float(means[chosen]) * number.scale, float(spreads[chosen]) * number.scale
            scale = number.scale if number.name in keep else max(spread, number.least_spread) or number.scale
            return replace(number, offset=number.offset + mean, scale=scale)

        return replace(self, transforms=tuple(map(standardise, self.parts)))


def _as_slice(indices: np.ndarray) -> np.ndarray | slice:
    """A slice if they are consecutive, since that needs no copy."""
    return slice(indices[0], indices[-1] + 1) if (np.diff(indices) == 1).all() else indices


def as_rows(rows: np.ndarray, width: int) -> np.ndarray:
    rows = np.asarray(rows)
    if rows.ndim != 2 or rows.shape[1] != width:
        raise ValueError(f"Expected rows of {width} columns, but got an array of shape {rows.shape}.")
    return rows
