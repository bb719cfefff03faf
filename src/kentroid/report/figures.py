"""The report's plots as inline SVG, whose text the browser sets in its own fonts."""

from __future__ import annotations

import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, cast

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from kentroid.model.transforms import Log, Place
from kentroid.report.findings import Findings
from kentroid.report.globe import draw_places
from kentroid.report.marks import Marks
from kentroid.report.plots import MAX_POINTS, draw_map, draw_silhouettes, plot_choice
from kentroid.report.profiles import cluster_means
from kentroid.report.style import INK, MUTED, tidy_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from kentroid.selection.choice import Choice

_SETTINGS = {
    "svg.fonttype": "none",
    "axes.labelcolor": INK,
    "text.color": INK,
    "xtick.labelcolor": MUTED,
    "ytick.labelcolor": MUTED,
    "axes.formatter.limits": (-4, 7),
}


def map_figure(findings: Findings, wide: bool) -> tuple[Markup, Marks]:
    """The map, and the marks that it gives the clusters."""
    model, preparation = findings.model, findings.model.preparation
    points, labels = findings.sample.points, findings.sample.labels
    if len(points) > 2 * MAX_POINTS:  # thousands of clusters, with a few rows each
        stride = len(points) // MAX_POINTS
        points, labels = points[::stride], labels[::stride]
    centers, log, marks = model.centers, np.zeros(2, dtype=bool), []
    place = preparation.place if preparation else None
    if place:
        points = points[:, place.features]
        centers = (
            cluster_means(points, labels, model.k)
            if model.objective.unit_rows
            else centers[:, place.features]
        )
    elif findings.axes:
        if preparation is not None:
            points, centers, log = (
                preparation.restore(points),
                preparation.restore(centers),
                preparation.is_of(Log),
            )
        if model.objective.unit_rows:  # its centres are directions, with no place among the rows
            centers = cluster_means(points, labels, model.k)
    elif model.objective.unit_rows:
        points, centers = _directions(points), _directions(centers)

    def draw(ax: Axes) -> None:
        if place:
            marks.append(draw_places(ax, cast(Place, place.transform), points, labels, centers, model.ids))
            return
        for set_scale, is_log, axis in zip(
            (ax.set_xscale, ax.set_yscale), log, (ax.xaxis, ax.yaxis), strict=False
        ):
            if is_log:
                set_scale("log")
                axis.set_major_formatter("{x:g}")
        marks.append(draw_map(ax, points, labels, centers, findings.axes, model.ids))

    return _svg("Map of the rows and centres", (10.5, 7) if wide else (6.4, 4.7), draw), marks[0]


def _directions(rows: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.divide(rows, lengths, out=np.zeros_like(rows), where=lengths > 0)


def silhouette_figure(findings: Findings, wide: bool, marks: Marks) -> Markup | None:
    _, labels, _, values = findings.sample
    if values is None:
        return None
    draw = partial(draw_silhouettes, values=values, labels=labels, mean=findings.silhouette, marks=marks)
    return _svg("Silhouettes by cluster", (10.5, 2.8) if wide else (4.1, 4.7), draw)


def choice_figures(choice: Choice) -> dict[str, Markup]:
    """The inertia and the deciding score. The others would each point to a k of their own."""
    return {
        score: _svg(f"{score} against k", (5, 2.9), partial(plot_choice, choice, score=score))
        for score in ("inertia", choice.deciding_score)
        if np.isfinite(choice.scores.get(score, np.nan)).any()
    }


def _svg(title: str, inches: tuple[float, float], draw: Callable[[Axes], object]) -> Markup:
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()  # the user's own Matplotlib style is no part of the report
        matplotlib.rcParams.update(_SETTINGS | {"svg.hashsalt": title})  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # the browser has its own
        figure = Figure(figsize=inches, layout="constrained")
        draw(tidy_axes(figure.add_subplot()))
        file = io.StringIO()
        figure.savefig(file, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    # Matplotlib has escaped all text. Its group ids would repeat from one figure to the next.
    body = file.getvalue().split("<svg ", 1)[1].split(">", 1)[1]
    body = re.sub(r'<g id="\w+"', "<g", re.sub(r"\s*\n\s*", " ", body))
    opening = Markup('<svg role="img" aria-label="{}" viewBox="0 0 {:g} {:g}">')
    return opening.format(title, 72 * inches[0], 72 * inches[1]) + Markup(body)
