"""Measurements: as they are, as logarithms, with a long tail tamed, or as flags of 0 and 1."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from kentroid.model.spelling import Spelling, median, quantile
from kentroid.model.transforms.base import LARGEST, Transform

WITHOUT_FAR_CELLS = "standard, without far cells"  # a scaling
FAR_DEVIATIONS, FAR_INFLATION = 8, 4
"""Cells this many deviations out, which are under 1.6% of a column, may multiply its spread by so much."""
_KNEE_QUANTILE = 0.25  # three quarters of a lognormal column then lie where asinh is a logarithm
_LEAST_TAMED_SPREAD = 1.0  # so that in a column of mostly zeros, the few other rows do not lie far out


@dataclass(frozen=True)
class Number(Transform):
    """feature = (bend(x) - offset) / scale, where a gap takes `fill`."""

    fill: float
    offset: float
    spelling: Spelling

    kind = "number"
    least_spread = 0.0

    @classmethod
    def learn(
        cls, name: str, values: np.ndarray, weights: np.ndarray | None, scaling: str, spelling: Spelling
    ) -> Self:
        """`values` have no gaps, and are reordered."""
        unscaled = cls(name, 1.0, 0.0, 0.0, spelling, *cls.learn_bend(values, weights))
        offset, spread = centre_and_spread(unscaled.bend(values), weights, scaling)
        scale = max(spread, cls.least_spread) or 1.0
        return replace(unscaled, scale=scale, fill=median(values, weights), offset=offset)

    @staticmethod
    def learn_bend(values: np.ndarray, weights: np.ndarray | None) -> tuple[float, ...]:
        """The fields that a subclass adds."""
        return ()

    @property
    def spellings(self) -> dict[str, Spelling]:
        return {self.name: self.spelling}

    def bend(self, values: np.ndarray) -> np.ndarray:
        return values

    def unbend(self, values: np.ndarray) -> np.ndarray:
        return values

    def apply(self, raw: np.ndarray) -> np.ndarray:
        features = self.bend(np.where(gaps, self.fill, raw) if (gaps := np.isnan(raw)).any() else raw)
        features = features - self.offset
        features /= self.scale
        return features

    def restore(self, features: np.ndarray) -> np.ndarray:
        return self.unbend(features * self.scale + self.offset)

    @classmethod
    def joined(cls, transforms: Sequence[Self]) -> Self:
        """Each number becomes an array with a value for each column, which the arithmetic broadcasts."""
        names = [field.name for field in fields(cls) if field.type is float]
        arrays: Any = {name: np.array([getattr(each, name) for each in transforms]) for name in names}
        return replace(transforms[0], **arrays)


@dataclass(frozen=True)
class Flag(Number):
    """0 or 1. It is scaled as if both were equally common, so that the rarer one cannot take a cluster."""

    kind = "flag"
    least_spread = 0.5

    @classmethod
    def learn(
        cls, name: str, values: np.ndarray, weights: np.ndarray | None, scaling: str, spelling: Spelling
    ) -> Self:
        return super().learn(name, values, weights, "standard", spelling)

    @staticmethod
    def suits(values: np.ndarray, spelling: Spelling) -> bool:
        return (spelling.low, spelling.high) == (0, 1) and bool(((values == 0) | (values == 1)).all())


@dataclass(frozen=True)
class Log(Number):
    """A zero counts as `zero`. Release 0.1 stored none, so there that is 0, and a zero is refused."""

    zero: float = 0.0

    curve = "log"
    requirement = "above 0 to take its logarithm"

    @staticmethod
    def learn_bend(values: np.ndarray, weights: np.ndarray | None) -> tuple[float]:
        """Half the smallest value, which is where `Tamed.learn_log` would have put a zero."""
        return (float(values.min()) / 2,)

    def stand_ins(self, raw: np.ndarray) -> np.ndarray:
        return raw if raw.all() else np.where(raw == 0, self.zero, raw)

    def bend(self, values: np.ndarray) -> np.ndarray:
        return np.log(self.stand_ins(values))

    def unbend(self, values: np.ndarray) -> np.ndarray:
        return np.exp(values)

    @classmethod
    def is_refused(cls, raw: np.ndarray) -> np.ndarray:
        return (raw <= 0) | (raw > LARGEST)

    def validate(self) -> None:
        super().validate()
        if not self.fill > self.zero >= 0:
            raise ValueError("a log column's fill is not above 0, or its zero is not between them")


@dataclass(frozen=True)
class Tamed(Number):
    """asinh((x - origin) / knee): a straight line within `knee` of `origin`, and a logarithm beyond."""

    origin: float
    knee: float

    curve = "asinh"
    least_spread = _LEAST_TAMED_SPREAD

    @staticmethod
    def learn_bend(values: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
        """The origin is the end that the tail points away from, or 0 if that lies among the lower half."""
        middle = median(values.copy(), weights)
        side = 1.0 if np.average(values, weights=weights) >= middle else -1.0
        values = values * side
        origin = 0.0 if values.min() <= 0 <= middle * side else values.min()
        away = values != origin
        offsets, weights = values[away] - origin, None if weights is None else weights[away]
        # A knee inside a bell that straddles the origin would split the bell in two.
        share = _KNEE_QUANTILE + np.average(offsets < 0, weights=weights)
        return float(origin * side), float(quantile(np.abs(offsets), min(share, 1 - _KNEE_QUANTILE), weights))

    @classmethod
    def learn_log(
        cls, name: str, values: np.ndarray, weights: np.ndarray | None, scaling: str, spelling: Spelling
    ) -> Self:
        """A logarithm for a column with zeros, which lie about one step below its smallest other value."""
        knee = float(values[values > 0].min()) if values.any() else 1.0
        offset, spread = centre_and_spread(np.arcsinh(values / knee), weights, scaling)
        return cls(name, spread or 1.0, median(values, weights), offset, spelling, 0.0, knee)

    def bend(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh((values - self.origin) / self.knee)

    def unbend(self, values: np.ndarray) -> np.ndarray:
        raw = np.sinh(values) * self.knee + self.origin
        # A cluster of zeros comes back as 0, and not as the rounding of its offset.
        return np.where(np.abs(values) < 1e-12, self.origin, raw)

    def validate(self) -> None:
        super().validate()
        if self.knee <= 0:
            raise ValueError("a column's knee is not above 0")


def centre_and_spread(values: np.ndarray, weights: np.ndarray | None, scaling: str) -> tuple[float, float]:
    """The spread is exactly 0 for a constant column."""
    if scaling == "none":
        return 0.0, 1.0
    if scaling == WITHOUT_FAR_CELLS:
        return _without_far_cells(values, weights)
    low, high = values.min(), values.max()
    if low == high:
        return float(low), 0.0
    # Dividing by a power of two is exact, and keeps the squares of huge or tiny values in range.
    size = float(np.ldexp(1.0, np.frexp(max(-low, high))[1] - 1))
    values = values / size
    mean = np.average(values, weights=weights)
    deviation = np.sqrt(np.average(np.square(values - mean), weights=weights))
    if scaling == "standard":
        return float(mean) * size, float(deviation) * size
    lower, middle, upper = quantile(values, [0.25, 0.5, 0.75], weights)
    return float(middle) * size, float(upper - lower or deviation) * size


def _without_far_cells(values: np.ndarray, weights: np.ndarray | None) -> tuple[float, float]:
    """A few cells such as 999999 would set a column's spread, and flatten what the other rows differ in."""
    center, spread = centre_and_spread(values, weights, "standard")
    n = len(values) if weights is None else weights.sum()
    limit = spread * min(FAR_DEVIATIONS, np.sqrt(n / 2))  # no cell of n is beyond sqrt(n)
    if max(values.max() - center, center - values.min()) <= limit:
        return center, spread
    if not (near := np.abs(values - center) <= limit).any():
        return center, spread
    rest = _without_far_cells(values[near], None if weights is None else weights[near])
    return rest if 0 < FAR_INFLATION * rest[1] < spread else (center, spread)
