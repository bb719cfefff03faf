"""The constants with which C prepares each kind of column. templates/columns.h.j2 has the code of each."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from kentroid.model.preparation import Preparation
from kentroid.model.transforms import Angle, Category, Flag, Log, Number, Place, Tamed, Transform, Vector
from kentroid.model.transforms.angle import DEGREES_PER_RADIAN
from kentroid.model.transforms.place import EARTH_RADIUS


class Step(NamedTuple):
    """One line of a kind's table in the header."""

    macro: str  # of the template
    name: str
    constants: dict[str, float]
    sizes: dict[str, int]
    rounded: float = 0.0  # the size, in prepared units, of what C rounds on its way to the features


def _number(number: Number, origin: float) -> Step:
    return Step("number", number.name, {"fill": number.fill, "origin": origin, "scale": number.scale}, {})


def _log(log: Log, origin: float) -> Step:
    constants = {"fill": log.fill, "zero": log.zero, "origin": origin, "scale": log.scale}
    return Step("log", log.name, constants, {}, (1 + abs(log.offset)) / log.scale)


def _tamed(tamed: Tamed, _: float) -> Step:
    constants = {name: getattr(tamed, name) for name in ("fill", "origin", "knee", "offset", "scale")}
    rounded = (1 + abs(tamed.offset) + abs(tamed.origin) / tamed.knee) / tamed.scale
    return Step("tamed", tamed.name, constants, {}, rounded)


def _angle(angle: Angle, _: float) -> Step:
    constants = {"fill": angle.fill, "origin": angle.offset, "radius": DEGREES_PER_RADIAN / angle.scale}
    return Step("angle", angle.name, constants, {})


def _category(category: Category, _: float) -> Step:
    return Step("category", category.name, {"scale": category.scale}, {"levels": len(category.levels)})


def _place(place: Place, _: float) -> Step:
    latitude, radius = np.radians(place.fill), EARTH_RADIUS / place.scale
    constants = {"sine": np.sin(latitude), "cosine": np.cos(latitude), "meridian": place.longitude_fill}
    return Step("place", place.name, constants | {"radius": radius}, {}, radius / 4)


def _vector(vector: Vector, _: float) -> Step:
    return Step("vector", vector.name, {"scale": vector.scale}, {"length": vector.length})


_STEPS: dict[type[Transform], Callable[[Any, float], Step]] = {
    Number: _number,
    Flag: _number,
    Log: _log,
    Tamed: _tamed,
    Angle: _angle,
    Category: _category,
    Place: _place,
    Vector: _vector,
}


def steps_of(preparation: Preparation, origins: np.ndarray) -> list[Step]:
    """`origins` are what C measures the raw columns of numbers and logarithms from."""
    steps = []
    for transform, raw, features in preparation.parts:
        if type(transform) not in _STEPS:
            raise ValueError(f"A C header cannot prepare column {transform.name!r}, a {transform.kind}.")
        step = _STEPS[type(transform)](transform, float(origins[raw[0]]))
        columns = dict(zip(("column", "second"), raw[: len(transform.spellings)].tolist(), strict=False))
        steps.append(step._replace(sizes=columns | {"feature": features.start} | step.sizes))
    return steps
