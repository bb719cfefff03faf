"""Degrees that wrap."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kentroid.model.spelling import Spelling, median
from kentroid.model.transforms.base import Transform
from kentroid.model.transforms.number import centre_and_spread

DEGREES_PER_RADIAN = 180 / np.pi


@dataclass(frozen=True)
class Angle(Transform):
    """A point on a circle, on which a small turn of `scale` degrees is a step of length 1."""

    fill: float  # the circular median
    offset: float  # the middle of the user's range: 0 or 180
    spelling: Spelling

    kind = "angle"
    suffixes = ("_cos", "_sin")

    @classmethod
    def learn(
        cls, name: str, degrees: np.ndarray, weights: np.ndarray | None, scaling: str, spelling: Spelling
    ) -> Self:
        middle = 0.0 if degrees.min() < 0 else 180.0
        mean = np.angle(np.average(np.exp(1j * np.radians(degrees)), weights=weights), deg=True)
        turns = wrap(wrap(degrees) - mean)
        spread = centre_and_spread(turns, weights, scaling)[1]
        if spread and scaling == "standard":  # the two features together get variance 1, like any column
            points = np.exp(1j * np.radians(turns))
            squares = np.abs(points - np.average(points, weights=weights)) ** 2
            spread = float(np.sqrt(np.average(squares, weights=weights))) * DEGREES_PER_RADIAN
        return cls(
            name,
            spread or 1.0,
            float(middle + wrap(mean + median(turns, weights) - middle)),
            middle,
            spelling,
        )

    @property
    def spellings(self) -> dict[str, Spelling]:
        return {self.name: self.spelling}

    def apply(self, raw: np.ndarray) -> np.ndarray:
        turn = np.radians(np.where(np.isnan(raw), self.fill, raw) - self.offset)
        return np.hstack([np.cos(turn), np.sin(turn)]) * (DEGREES_PER_RADIAN / self.scale)

    def restore(self, features: np.ndarray) -> np.ndarray:
        return np.degrees(np.arctan2(features[:, 1:], features[:, :1])) + self.offset


def wrap(degrees: np.ndarray) -> np.ndarray:
    return (degrees + 180) % 360 - 180
