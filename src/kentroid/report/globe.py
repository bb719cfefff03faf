"""The map of a table of places: north is up, and a kilometre is as long across as it is high."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from kentroid.model.transforms.angle import wrap
from kentroid.report.marks import Marks
from kentroid.report.plots import draw_map

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from kentroid.model.transforms import Place

_POLAR_LATITUDE = 60  # rows that all lie beyond it, and go round the pole, are torn by a grid of degrees


def draw_places(
    ax: Axes,
    place: Place,
    points: np.ndarray,
    labels: np.ndarray,
    centers: np.ndarray,
    ids: np.ndarray | None,
) -> Marks:
    """`points` and `centers` are the features of `place`."""
    degrees, middles = place.restore(points), place.restore(centers)
    west, width = _span(degrees[:, 1])
    latitudes = degrees[:, 0] * np.sign(place.fill)
    if width > 180 and latitudes.min() > _POLAR_LATITUDE:
        pole = replace(place, scale=1.0, fill=90.0 * np.sign(place.fill), longitude_fill=0.0)
        names = (
            "km from the pole, towards 90°E",
            f"km from the pole, towards {180 if place.fill > 0 else 0}°",
        )
        marks = draw_map(ax, pole.apply(degrees)[:, :2], labels, pole.apply(middles)[:, :2], names, ids)
        ax.set_aspect("equal", adjustable="datalim")
        return marks

    def flat(places: np.ndarray) -> np.ndarray:
        middle = west + width / 2
        return np.column_stack([middle + wrap(places[:, 1] - middle), places[:, 0]])

    marks = draw_map(ax, flat(degrees), labels, flat(middles), (place.longitude, place.name), ids)
    parallel = np.radians((degrees[:, 0].min() + degrees[:, 0].max()) / 2)
    ax.set_aspect(1 / max(np.cos(parallel), 1e-3), adjustable="datalim")
    ax.xaxis.set_major_formatter(lambda x, _: _degrees((x + 180) % 360 - 180, "E", "W"))
    ax.yaxis.set_major_formatter(lambda y, _: _degrees(y, "N", "S") if abs(y) <= 90 else "")
    return marks


def _span(longitudes: np.ndarray) -> tuple[float, float]:
    """The western edge and the width of the rows, with the globe cut where they leave the widest gap."""
    rising = np.sort(wrap(longitudes))
    gaps = np.diff(rising, prepend=rising[-1] - 360)
    return float(rising[gaps.argmax()]), 360 - float(gaps.max())


def _degrees(value: float, positive: str, negative: str) -> str:
    size = round(abs(value), 6)
    return f"{size:.9g}°{'' if size in (0, 180) else positive if value > 0 else negative}"
