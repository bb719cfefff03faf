"""Latitude and longitude, as a point on the globe."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kentroid.model.spelling import Spelling
from kentroid.model.transforms.angle import wrap
from kentroid.model.transforms.base import Transform

EARTH_RADIUS = 6371.0088  # the mean radius, in km
_LIMITS = (90, 360)  # of the size of a latitude and a longitude
_USUAL_NAMES = [
    re.compile(rf"(?<![a-z])({names})(?![a-z])")
    for names in ("lat|latitude|latitud|breitengrad|纬度", "lon|lng|long|longitude|longitud|längengrad|经度")
]
_FILLER = re.compile(r"(?<![a-z])(n|e|x|y|north|east)(?![a-z])|[\W_]")  # as in "Lat (°N)" beside "Lon (°E)"
_MISTYPED_SHARE = 0.05  # so many cells such as -999 are errors in a place, and no sign of another quantity


@dataclass(frozen=True)
class Place(Transform):
    """Kilometres east, north and up from the middle of the data, over `scale`. `name` is the latitude.

    A straight line between two such points orders them as the distance over the ground does.
    """

    longitude: str
    fill: float  # the latitude of the middle, which a row takes if it lacks either coordinate
    longitude_fill: float
    spelling: Spelling
    longitude_spelling: Spelling

    kind = "place"
    suffixes = ("_east", "_north", "_up")
    requirement = "within 90 degrees of 0 for a latitude, which comes first, and 360 for a longitude"

    @classmethod
    def learn(
        cls, spellings: Mapping[str, Spelling], raw: np.ndarray, weights: np.ndarray | None, in_km: bool
    ) -> Self:
        """Unless it is to stay `in_km`, a place gets variance 2, like the two columns that it is made of."""
        (name, spelling), (longitude, longitude_spelling) = spellings.items()
        place = cls(name, 1.0, longitude, 0.0, 0.0, spelling, longitude_spelling)
        points = place.apply(raw)
        mean = np.average(points, axis=0, weights=weights)
        variance = np.average(np.square(points - mean).sum(axis=1), weights=weights)
        scale = 1.0 if in_km or (raw == raw[0]).all() else float(np.sqrt(variance / 2)) or 1.0
        fill, longitude_fill = place.restore(mean[None])[0].tolist()
        return replace(place, scale=scale, fill=fill, longitude_fill=longitude_fill)

    @property
    def spellings(self) -> dict[str, Spelling]:
        return {self.name: self.spelling, self.longitude: self.longitude_spelling}

    def is_missing(self, raw: np.ndarray) -> np.ndarray:
        return np.isnan(raw).any(axis=1)

    @classmethod
    def is_refused(cls, raw: np.ndarray) -> np.ndarray:
        return np.abs(raw) > _LIMITS

    def apply(self, raw: np.ndarray) -> np.ndarray:
        latitude, turn = np.radians(raw - (0, self.longitude_fill)).T
        sine, cosine = np.sin(np.radians(self.fill)), np.cos(np.radians(self.fill))
        height, ring = np.sin(latitude), np.cos(latitude)
        east, out = ring * np.sin(turn), ring * np.cos(turn)
        features = np.column_stack([east, height * cosine - out * sine, height * sine + out * cosine - 1])
        features[self.is_missing(raw)] = 0
        return features * (EARTH_RADIUS / self.scale)

    def restore(self, features: np.ndarray) -> np.ndarray:
        """A mean lies inside the globe, and comes back as the place above it."""
        east, north, up = (features * (self.scale / EARTH_RADIUS) + (0, 0, 1)).T
        sine, cosine = np.sin(np.radians(self.fill)), np.cos(np.radians(self.fill))
        height, out = north * cosine + up * sine, up * cosine - north * sine
        middle = 180 if (self.longitude_spelling.high or 0) > 180 else 0
        longitude = middle + wrap(np.degrees(np.arctan2(east, out)) + self.longitude_fill - middle)
        return np.column_stack([np.degrees(np.arctan2(height, np.hypot(east, out))), longitude])


def ground_distances(places: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Kilometres between the paired rows of two (n, 2) arrays of degrees, by the haversine formula."""
    a, b = np.radians(places), np.radians(others)
    north, east = np.square(np.sin((a - b) / 2)).T
    return 2 * EARTH_RADIUS * np.arcsin(np.sqrt(north + np.cos(a[:, 0]) * np.cos(b[:, 0]) * east).clip(0, 1))


def find_coordinates(columns: Mapping[str, np.ndarray]) -> tuple[str, ...]:
    """The one pair of columns with the names and values of a latitude and a longitude, or none."""
    found: list[dict[str, str]] = [{}, {}]
    for name, values in columns.items():
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).lower()
        for by_rest, usual, limit in zip(found, _USUAL_NAMES, _LIMITS, strict=True):
            if usual.search(words) and (np.abs(values) > limit).mean() <= _MISTYPED_SHARE:
                by_rest[_FILLER.sub("", usual.sub("", words))] = name  # pickup_lat goes with pickup_lon
    pairs = [(name, found[1][rest]) for rest, name in found[0].items() if rest in found[1]]
    return pairs[0] if len(pairs) == 1 else ()
