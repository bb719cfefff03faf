"""The report: one HTML file with no scripts and nothing to fetch."""

import jinja2
from markupsafe import escape

from kentroid import __version__
from kentroid.model.record import OUTLIER_SCORE_LIMIT
from kentroid.report import figures, numbers, style
from kentroid.report.alternatives import flow_diagram, new_parts
from kentroid.report.changes import in_words
from kentroid.report.findings import Examples, Findings
from kentroid.report.grids import profile_grid, split_grid
from kentroid.report.profiles import most_separating
from kentroid.selection import STABLE
from kentroid.wording import counted

# With everything else at its limit, these keep the page under 3 MB:
_MAX_OUTCOME_ROWS = 500
_MAX_LABEL_BYTES = 300_000
_FLOW_PIXELS, _FLOW_PIXELS_PER_CLUSTER, _FLOW_GAP_PIXELS = 160, 24, 6

_SCORE_CAPTIONS = {
    "inertia": "The rows' total cost: it always falls with k, so look for where it stops falling fast.",
    "sharpness": "How much this cluster tightens the fit, against the best further one. Higher is better.",
    "stability": "How much of the least stable cluster stays together when the rows are resampled. "
    "The choice is the largest k that reaches 0.8, or else the highest.",
    "likelihood": "How well so many overlapping groups explain the rows. Higher is better.",
    "normalised_cut": "How strongly clusters are tied to each other. It jumps once one is cut in two.",
    "elbow": "How far the inertia bends below the straight line between its ends. Higher is better.",
    "silhouette": "How much nearer rows are to their own cluster than to the next. Higher is better.",
    "calinski_harabasz": "Spread between clusters against spread within them. Higher is better.",
    "davies_bouldin": "How much each cluster resembles its nearest neighbour. Lower is better.",
    "gap": "How much tighter the clusters are than in data with no structure. Higher is better.",
}


def render_report(findings: Findings) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kentroid.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        each.__name__: each for each in (numbers.percent, counted, numbers.stability, style.shorten, in_words)
    }
    shown, (_, labels, weights, _) = min(findings.model.k, style.MAX_CLUSTERS_SHOWN), findings.sample
    many = shown > style.FEW_CLUSTERS
    map_figure, marks = figures.map_figure(findings, many)
    profiles = [findings.profiles[j] for j in most_separating(findings.profiles, style.MAX_COLUMNS_SHOWN)]
    # The templates' macros see only what is global.
    environment.globals |= {
        "style": style,
        "findings": findings,
        "model": findings.model,
        "marks": marks,
        "shown": shown,
        "many": many,
        "label_length": _label_length(findings.examples),
    }
    most = max((each.k for each in findings.alternatives), default=0)
    height = _FLOW_PIXELS + _FLOW_PIXELS_PER_CLUSTER * most
    return environment.get_template("report.html.j2").render(
        map_figure=map_figure,
        silhouette_figure=figures.silhouette_figure(findings, many, marks),
        choice_figures=figures.choice_figures(findings.choice) if findings.choice else {},
        score_captions=_SCORE_CAPTIONS,
        outcomes=findings.outcomes[: _MAX_OUTCOME_ROWS // shown],
        profile_grid=profile_grid(profiles, shown),
        split_grids={split.name: split_grid(split, shown) for split in findings.splits},
        flow=most and flow_diagram(findings.alternatives, labels, weights, _FLOW_GAP_PIXELS * most / height),
        flow_height=height,
        parts={each.k: new_parts(each, labels, weights) for each in findings.alternatives},
        stable=STABLE,
        outlier_limit=OUTLIER_SCORE_LIMIT,
        version=__version__,
    )


def _label_length(examples: Examples) -> int:
    """The characters shown of a cell of --label: all, unless the page would grow too large."""
    cells = [
        cell for each in (*examples.typical, *examples.unusual) for cell in each.cells[: examples.n_labels]
    ]
    length = min(max(map(len, cells), default=1), _MAX_LABEL_BYTES)
    while (
        length > 1
        and sum(len(escape(cell[:length]).encode(errors="replace")) for cell in cells) > _MAX_LABEL_BYTES
    ):
        length = length * 3 // 4
    return max(1, length)
