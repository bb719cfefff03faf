"""The number, colour and shape by which each cluster is told in every picture and table."""

from dataclasses import dataclass

import numpy as np

from kentroid.report.style import COLOURS, MUTED, SHAPES

_MOST_COLOURED = 500  # past this a cluster is a few marks, and its neighbours cannot be made out


@dataclass(frozen=True, eq=False)
class Marks:
    """Each array has a value for each cluster. The label -1 is a grey cross."""

    numbers: np.ndarray
    colours: np.ndarray  # indices into COLOURS
    shapes: np.ndarray  # and into SHAPES

    @classmethod
    def by_number(cls, numbers: np.ndarray) -> "Marks":
        return cls(numbers, numbers % len(COLOURS), numbers % len(SHAPES))

    @classmethod
    def on_map(cls, points: np.ndarray, centers: np.ndarray, numbers: np.ndarray) -> "Marks":
        """Neighbours differ in colour. While no colour repeats, a number keeps its own from fit to fit."""
        plain = cls.by_number(numbers)
        if len(set(plain.colours.tolist())) == len(centers) or len(centers) > _MOST_COLOURED:
            return plain
        # A map's two axes are about equally long, whatever their units.
        origin, span = points.min(axis=0), np.ptp(points, axis=0)
        points, centers = ((each - origin) / np.where(span > 0, span, 1) for each in (points, centers))
        squared = _squared_distances(centers, centers)
        borders = np.zeros_like(squared)
        np.add.at(borders, tuple(_squared_distances(points, centers).argpartition(1, axis=1)[:, :2].T), 1)
        borders[np.arange(len(centers)), squared.argsort(axis=1)[:, 1]] += 1
        borders += borders.T
        colours, shapes = np.full(len(centers), -1), np.zeros(len(centers), int)
        for cluster in _smallest_last(borders > 0):
            has = colours == np.arange(len(COLOURS))[:, None]
            nearest = np.where(has, squared[cluster], np.inf).min(axis=1)
            used = has.sum(axis=1)
            colours[cluster] = colour = np.lexsort((-nearest, used // len(SHAPES), has @ borders[cluster]))[0]
            shapes[cluster] = (colour + used[colour]) % len(SHAPES)
        return cls(numbers, colours, shapes)

    def colour(self, cluster: int) -> str:
        return COLOURS[self.colours[cluster]] if cluster >= 0 else MUTED

    def shape(self, cluster: int) -> str:
        return SHAPES[self.shapes[cluster]] if cluster >= 0 else "x"


def _squared_distances(points: np.ndarray, centers: np.ndarray) -> np.ndarray:
    return np.square(points[:, :1] - centers[:, 0]) + np.square(points[:, 1:] - centers[:, 1])


def _smallest_last(borders: np.ndarray) -> list[int]:
    """Matula and Beck's (1983) order. On a map, each cluster then borders on at most five earlier ones."""
    degrees, order = borders.sum(axis=1).astype(float), []
    for _ in borders:
        order.append(last := int(degrees.argmin()))
        degrees -= borders[last]
        degrees[last] = np.inf
    return order[::-1]
