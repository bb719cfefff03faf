"""A model's numbers as the C header holds them: in which type, and measured from which origin."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kentroid.export.c_columns import Step, steps_of
from kentroid.model.preparation import Preparation
from kentroid.model.record import Model
from kentroid.model.spelling import Spelling
from kentroid.model.transforms import Category, Log, Number, Tamed

PRECISIONS = ("auto", "float", "double")
COARSEST_ROUNDING = 0.05
"""Float is too coarse if rounding a row to it can move the row by this share of its cluster's spread."""
_FARTHEST_UNSHIFTED = 100  # spreads from zero; up to here float resolves a hundred-thousandth of a spread
_SQUARABLE = 1e15  # float holds sums of squares of values between this and its inverse


@dataclass(frozen=True, eq=False)
class Numbers:
    dtype: type[np.floating]
    why_double: str | None  # set if float was not good enough
    steps: Preparation  # the model's own, or one that changes nothing
    origin: np.ndarray  # (c,) in raw units, held exactly by `dtype`: what C measures each column from
    shift: np.ndarray  # (d,) Python's features minus C's
    shifted: bool  # by more than a rounding
    centers: np.ndarray  # the model's measured centres, in C's features

    @cached_property
    def columns(self) -> list[Step]:
        return steps_of(self.steps, self.origin)


def choose_numbers(model: Model, precision: str) -> Numbers:
    if precision not in PRECISIONS:
        raise ValueError(f"precision must be one of {', '.join(PRECISIONS)}; got {precision!r}.")
    if precision == "double":
        return _numbers(model, np.float64)
    with np.errstate(all="ignore"):  # an overflow is one of the answers
        in_float = _numbers(model, np.float32)
        if not _in_float_range(model, in_float):
            if precision == "float":
                raise ValueError("This model's values are too large or too small for float. Use double.")
            return _numbers(model, np.float64, "this model's values are too large or too small for it")
        if precision == "auto" and _too_coarse(model, in_float):
            return _numbers(model, np.float64, "its steps are too coarse for this model's tightest cluster")
    return in_float


def _numbers(model: Model, dtype: type[np.floating], why_double: str | None = None) -> Numbers:
    steps = model.preparation or _no_preparation(model.centers.shape[1])
    origin, log = steps.offset, steps.is_of(Log)
    movable = steps.is_of(Number) & ~steps.is_of(Tamed)
    origin[log] = np.exp(origin[log])
    shift = np.zeros(steps.n_features)
    centers = model.measured_centers()
    if model.objective.unit_rows:  # directions do not survive a shift
        return Numbers(dtype, why_double, steps, origin.astype(dtype), shift, False, centers)

    far = np.abs(centers).max(axis=1) > _FARTHEST_UNSHIFTED * _for_centers(model, model.spreads)
    shifted = np.zeros(len(origin), dtype=bool)
    if dtype is np.float32 and far.any():
        # Of the span of the centres, take the point nearest zero. No row near a centre then grows by
        # the subtraction, so that float loses nothing that the raw row still had.
        raw = steps.restore(centers)
        nearest_zero = np.clip(0, raw.min(axis=0), raw.max(axis=0))
        shifted = movable & (nearest_zero != origin)
        origin[shifted] = nearest_zero[shifted]
    origin = origin.astype(dtype)
    offset = origin.astype(np.float64)
    offset[log] = np.log(offset[log])
    moves = np.where(movable, (offset - steps.offset) / steps.scale, 0)
    for _, raw_columns, features in steps.parts:
        shift[features] = moves[raw_columns[0]]
    return Numbers(dtype, why_double, steps, origin, shift, bool(shifted.any()), centers - shift)


def _for_centers(model: Model, of_clusters: np.ndarray) -> np.ndarray:
    return of_clusters[model.clusters_of(np.arange(len(model.measured_centers())))]


def _no_preparation(width: int) -> Preparation:
    return Preparation((Number("", 1.0, 0.0, 0.0, Spelling()),) * width)


def _in_float_range(model: Model, numbers: Numbers) -> bool:
    steps, spreads = numbers.steps, model.radii
    # Lengths among the features get squared, and so have half the range of the other numbers.
    squared = np.append(spreads[spreads > 0], np.abs(numbers.centers).max() or 1.0)
    knees = [each.knee for each in steps.transforms if isinstance(each, Tamed)]
    divisors = np.r_[steps.scale, numbers.origin[steps.is_of(Log)], knees]
    constants = [value for step in numbers.columns for value in step.constants.values()]
    return bool(
        (np.abs(np.log(squared)) < np.log(_SQUARABLE)).all()
        and (np.abs(np.log(divisors)) < 2 * np.log(_SQUARABLE)).all()
        and (np.abs(constants) < _SQUARABLE**2).all()
    )


def _too_coarse(model: Model, numbers: Numbers) -> bool:
    if model.prices is not None and np.spacing(np.float32(model.prices.max())) > model.radii.min() ** 2 / 1e3:
        return True  # rounding a price would move a border by a thousandth of a radius
    steps = numbers.steps
    raw = steps.restore(numbers.centers + numbers.shift)
    half_step = np.spacing(raw.astype(np.float32)) / 2 * ~steps.is_of(Category)  # a level's number is exact
    rounding = steps.apply(raw - half_step) - steps.apply(raw)
    return not (
        np.linalg.norm(rounding, axis=1) <= COARSEST_ROUNDING * _for_centers(model, model.radii)
    ).all()
