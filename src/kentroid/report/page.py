"""The report: one HTML file with no scripts and nothing to fetch."""

from __future__ import annotations

from typing import NamedTuple

import jinja2
import numpy as np

from kentroid import __version__
from kentroid.model.record import OUTLIER_SCORE_LIMIT
from kentroid.report import figures, numbers, style
from kentroid.report.findings import Findings
from kentroid.report.profiles import NOTABLE_DEVIATION, Profile, Split

_FEW_CLUSTERS = 12  # more than this go down the page instead of across it

_SCORE_CAPTIONS = {
    "inertia": "The rows' total cost: it always falls with k, so look for where it stops falling fast.",
    "sharpness": "How much this cluster tightens the fit, against the best further one. Higher is better.",
    "stability": "How much of the least stable cluster stays together when the rows are resampled. "
    "The choice is the largest k that reaches 0.8, or else the highest.",
    "likelihood": "How well so many overlapping groups explain the rows. Higher is better.",
    "elbow": "How far the inertia bends below the straight line between its ends. Higher is better.",
    "silhouette": "How much nearer rows are to their own cluster than to the next. Higher is better.",
    "calinski_harabasz": "Spread between clusters against spread within them. Higher is better.",
    "davies_bouldin": "How much each cluster resembles its nearest neighbour. Lower is better.",
    "gap": "How much tighter the clusters are than in data with no structure. Higher is better.",
}


class Cell(NamedTuple):
    text: str
    background: str = "none"
    mark: str = ""


class Grid(NamedTuple):
    """A shaded table: a value for all rows, and one for each cluster, under each heading."""

    headings: list[str]
    overall: list[str]
    cells: list[list[Cell]]  # by cluster, then heading


def render_report(findings: Findings) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kentroid.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": numbers.percent, "counted": numbers.counted, "shorten": style.shorten}
    environment.globals |= {"style": style}
    shown = min(findings.model.k, style.MAX_CLUSTERS_SHOWN)
    many = shown > _FEW_CLUSTERS
    return environment.get_template("report.html.j2").render(
        findings=findings,
        model=findings.model,
        shown=shown,
        many=many,
        map_figure=figures.map_figure(findings, many),
        silhouette_figure=figures.silhouette_figure(findings, many),
        choice_figures=figures.choice_figures(findings.choice) if findings.choice else {},
        score_captions=_SCORE_CAPTIONS,
        profile_grid=_profile_grid(findings.profile, shown),
        split_grids={split.name: _split_grid(split, shown) for split in findings.splits},
        outlier_limit=OUTLIER_SCORE_LIMIT,
        version=__version__,
    )


def _profile_grid(profile: Profile, shown: int) -> Grid:
    def cell(cluster: int, column: int) -> Cell:
        deviation = profile.deviations[cluster, column]
        colour, mark = (style.HIGH, "▲") if deviation > 0 else (style.LOW, "▼")
        if profile.angle[column]:
            mark = "◆"
        return Cell(
            profile.mean_text(cluster, column),
            _tint(colour, abs(deviation) / style.FULL_SHADE_DEVIATION),
            mark if abs(deviation) >= NOTABLE_DEVIATION else "",
        )

    columns = profile.separating_columns(style.MAX_COLUMNS_SHOWN)
    return Grid(
        [profile.names[column] for column in columns],
        [profile.mean_text(None, column) for column in columns],
        [[cell(cluster, column) for column in columns] for cluster in range(shown)],
    )


def _split_grid(split: Split, shown: int) -> Grid:
    overall = [numbers.percent(count / split.counts.sum()) for count in split.counts.sum(axis=0)]
    cells = [
        [Cell(numbers.percent(share), _tint(style.LOW, share)) for share in row]
        for row in split.shares[:shown]
    ]
    if not split.commonest:
        return Grid(list(split.values), overall, cells)
    cells = [[Cell(text), *row] for text, row in zip(split.commonest, cells, strict=False)]
    return Grid(["Commonest", *split.values], ["", *overall], cells)


def _tint(colour: str, strength: float) -> str:
    return f"{colour}{round(255 * float(np.clip(strength, 0, 1))):02x}"
