"""One transform for each kind of column."""

from kentroid.model.transforms.angle import Angle
from kentroid.model.transforms.base import Transform
from kentroid.model.transforms.category import Category
from kentroid.model.transforms.number import Flag, Log, Number, Tamed
from kentroid.model.transforms.place import Place
from kentroid.model.transforms.vector import Vector

TRANSFORMS: tuple[type[Transform], ...] = (Number, Log, Tamed, Flag, Angle, Category, Place, Vector)

__all__ = [
    "TRANSFORMS",
    "Angle",
    "Category",
    "Flag",
    "Log",
    "Number",
    "Place",
    "Tamed",
    "Transform",
    "Vector",
]
