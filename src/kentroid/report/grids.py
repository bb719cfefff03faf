"""The report's shaded tables."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kentroid.report import style
from kentroid.report.numbers import percent
from kentroid.report.profiles import NOTABLE_DEVIATION, Profile, Split

_MAX_LEVELS = 4  # of a category: those that differ most between clusters
_MAX_LINES = 60  # about a printed page


class Cell(NamedTuple):
    text: str
    background: str = ""
    mark: str = ""


class Line(NamedTuple):
    heading: str
    overall: str
    cells: list[Cell]  # by cluster
    separation: float | None = None


def profile_grid(profiles: Sequence[Profile], shown: int) -> list[Line]:
    """A line for each number, and a few for each category. No variable is cut short."""
    lines: list[Line] = []
    for profile in profiles:
        if len(lines) < (_MAX_LINES if shown <= style.FEW_CLUSTERS else style.MAX_COLUMNS_SHOWN):
            lines += _profile_lines(profile, shown)
    return lines


def _profile_lines(profile: Profile, shown: int) -> Iterator[Line]:
    def cell(cluster: int, level: int) -> Cell:
        deviation = profile.deviations[cluster, level]
        colour, mark = (style.HIGH, "▲") if deviation > 0 else (style.LOW, "▼")
        return Cell(
            profile.text(cluster, level),
            _tint(colour, abs(deviation) / style.FULL_SHADE_DEVIATION),
            "" if abs(deviation) < NOTABLE_DEVIATION else "◆" if profile.kind == "angle" else mark,
        )

    levels = [0]
    if profile.levels:
        present = np.flatnonzero(profile.overall)
        ranges = np.fmax.reduce(profile.means[:, present]) - np.fmin.reduce(profile.means[:, present])
        levels = sorted(
            present[np.argsort(-ranges, kind="stable")[: 1 if len(present) == 2 else _MAX_LEVELS]]
        )
    for level in levels:
        heading = style.shorten(profile.name)
        heading += f": {style.shorten(profile.levels[level], 30)}" if profile.levels else ""
        cells = [cell(cluster, level) for cluster in range(shown)]
        yield Line(
            heading, profile.text(None, level), cells, profile.separation if level == levels[0] else None
        )


def split_grid(split: Split, shown: int) -> list[Line]:
    overall = split.counts.sum(axis=0) / split.counts.sum()
    lines = [
        Line(style.shorten(value), percent(share), [Cell(percent(s), _tint(style.LOW, s)) for s in shares])
        for value, share, shares in zip(split.values, overall, split.shares[:shown].T, strict=True)
    ]
    return (
        [Line("Commonest", "", list(map(Cell, split.commonest[:shown]))), *lines]
        if split.commonest
        else lines
    )


def _tint(colour: str, strength: float) -> str:
    return f"{colour}{round(255 * float(np.clip(strength, 0, 1))):02x}"
