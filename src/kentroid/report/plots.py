"""Matplotlib plots of a clustering. Each draws on `ax`, or on a new figure, and returns the axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from kentroid.metrics.strata import members_by_cluster, stratified_sample
from kentroid.report.marks import Marks
from kentroid.report.numbers import percent
from kentroid.report.profiles import cluster_means, most_separating, profile_clusters, split_categories
from kentroid.report.projection import principal_plane
from kentroid.report.style import (
    COLOURS,
    FULL_SHADE_DEVIATION,
    HIGH,
    INK,
    LOW,
    MAX_CLUSTERS_SHOWN,
    MAX_COLUMNS_SHOWN,
    MUTED,
    RULE,
    SHAPES,
    as_typed,
    shorten,
    tidy_axes,
)
from kentroid.report.variables import numeric

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from numpy.typing import ArrayLike

    from kentroid.selection.choice import Choice

MAX_POINTS = 5000  # more marks only hide each other, and make the SVG large
_SILHOUETTE_QUANTILES = 40  # that outline one cluster's silhouettes
_FEW_CENTERS = 16  # up to this many get large numbers
_SCORE_NAMES = {
    "normalised_cut": "normalised cut",
    "calinski_harabasz": "Calinski-Harabasz",
    "davies_bouldin": "Davies-Bouldin",
}


def plot_choice(choice: Choice, ax: Axes | None = None, *, score: str | None = None) -> Axes:
    """One column of `choice.scores` against k, with the chosen k and the runner-up marked.

    The default is the deciding criterion where it has a column of its own, and otherwise the inertia.
    """
    if score is None:
        score = choice.criterion if choice.criterion in choice.scores else "inertia"
    if score not in choice.scores:
        raise ValueError(f"No score named {score!r}. There are: {', '.join(choice.scores)}.")
    ax = tidy_axes(ax)
    ks, values = choice.scores["k"], np.asarray(choice.scores[score], dtype=float)
    ax.plot(ks, values, color=COLOURS[0], marker="o", markersize=4 if len(ks) <= 40 else 2)
    ax.axvline(choice.k, color=COLOURS[5], label=f"chosen: {choice.k}", zorder=1)
    if choice.runner_up is not None:
        label = f"runner-up: {choice.runner_up}"
        ax.axvline(choice.runner_up, color=MUTED, linestyle=":", label=label, zorder=1)
    if score == "inertia" and values.max() > 30 * values.min() > 0:
        ax.set_yscale("log")
        ax.yaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    ax.grid(axis="y", color=RULE)
    ax.set(xlabel="number of clusters, k", ylabel=_SCORE_NAMES.get(score, score))
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
    return ax


def plot_clusters(
    X: ArrayLike,
    labels: ArrayLike,
    centers: ArrayLike | None = None,
    ax: Axes | None = None,
    *,
    names: Sequence[str] | None = None,
) -> Axes:
    """The rows and numbered centres: on true axes for one or two columns, else on principal components.

    Large inputs are sampled. Rows labelled -1 are grey crosses and do not widen the view.
    """
    ax = tidy_axes(ax)
    draw_map(ax, X, labels, centers, names)
    return ax


def draw_map(
    ax: Axes,
    X: ArrayLike,
    labels: ArrayLike,
    centers: ArrayLike | None,
    names: Sequence[str] | None,
    numbers: np.ndarray | None = None,
) -> Marks:
    """`plot_clusters`, with the `numbers` that users know the clusters by. Returns the marks it chose."""
    rows, labels, names = _checked(X, labels, names)
    picked = stratified_sample(labels, MAX_POINTS, np.random.default_rng(0))[0]
    points, labels = np.asarray(rows[picked], dtype=float), labels[picked]
    centers = cluster_means(points, labels, labels.max() + 1) if centers is None else np.asarray(centers)
    if centers.ndim != 2 or centers.shape[1] != len(names):
        raise ValueError(f"centers must have the {len(names)} columns of X, but has shape {centers.shape}.")
    if len(centers) <= labels.max():
        raise ValueError(f"There are {len(centers)} centers, but labels go up to {labels.max()}.")
    numbers = np.arange(len(centers)) if numbers is None else numbers
    titles = [shorten(name, 60) for name in names[:2]]
    if len(names) == 1:
        jitter = np.random.default_rng(0).uniform(-0.3, 0.3, len(points))
        points, centers = np.c_[points, np.r_[numbers, -1][labels] + jitter], np.c_[centers, numbers]
        titles.append("cluster")
        ax.locator_params(axis="y", integer=True, min_n_ticks=1)
    elif len(names) > 2:
        mean, plane, shares = principal_plane(points[labels >= 0])
        points, centers = (points - mean) @ plane, (centers - mean) @ plane
        titles = [f"principal component {i + 1} ({shares[i]:.0%} of the variance)" for i in range(2)]
    marks = Marks.on_map(points[labels >= 0], centers, numbers)
    _draw_rows(ax, points, labels, marks)
    _draw_centers(ax, centers[:MAX_CLUSTERS_SHOWN], marks)
    ax.set_xlabel(titles[0], **as_typed())
    ax.set_ylabel(titles[1], **as_typed())
    return marks


def _draw_rows(ax: Axes, points: np.ndarray, labels: np.ndarray, marks: Marks) -> None:
    from matplotlib.lines import Line2D

    size = float(np.clip(80 / np.sqrt(len(points)), 2.6 if labels.max() < _FEW_CENTERS else 3.6, 6))
    # Clusters of the same colour and shape share one line.
    styles = np.where(labels < 0, -1, (marks.colours * len(SHAPES) + marks.shapes)[labels])
    for style, members in members_by_cluster(styles).items():
        cluster = labels[members[0]]
        dots = Line2D(*points[members].T, linestyle="", marker=marks.shape(cluster), markersize=size)
        dots.set(color=marks.colour(cluster), alpha=0.75, markeredgewidth=0.8 if style < 0 else 0)
        (ax.add_artist if style < 0 else ax.add_line)(dots)
    ax.autoscale_view()


def _draw_centers(ax: Axes, centers: np.ndarray, marks: Marks) -> None:
    few = len(centers) <= _FEW_CENTERS
    for cluster, (x, y) in enumerate(centers):
        ring = {"boxstyle": "circle,pad=0.25", "facecolor": "white", "edgecolor": marks.colour(cluster)}
        ring_weight = {"linewidth": 2, "alpha": 0.85} if few else {"linewidth": 1, "alpha": 0.75}
        number = ax.text(x, y, str(marks.numbers[cluster]), bbox=ring | ring_weight)
        number.set(ha="center", va="center_baseline")
        number.set(
            color=INK,
            fontweight="bold",
            fontsize=11 if few else 9.5 if len(centers) <= 3 * _FEW_CENTERS else 7.5,
            in_layout=False,
        )


def plot_sizes(labels: ArrayLike, ax: Axes | None = None) -> Axes:
    """The number of rows in each cluster."""
    labels = _checked_labels(labels)
    sizes = np.bincount(labels[labels >= 0])
    ax = tidy_axes(ax)
    ax.bar(range(len(sizes)), sizes, color=COLOURS)
    ax.set_ylabel("rows")
    ax.grid(axis="y", color=RULE)
    return _number_clusters(ax, np.arange(len(sizes)))


def plot_silhouettes(
    silhouettes: ArrayLike, labels: ArrayLike, ax: Axes | None = None, *, mean: float | None = None
) -> Axes:
    """Each cluster's silhouette values in falling order, and a line at their `mean`.

    Every cluster gets the same width, so that small ones can be read.
    """
    values = np.asarray(silhouettes, dtype=float)
    labels = _checked_labels(labels, len(values))
    return draw_silhouettes(tidy_axes(ax), values, labels, mean, Marks.by_number(np.arange(labels.max() + 1)))


def draw_silhouettes(
    ax: Axes, values: np.ndarray, labels: np.ndarray, mean: float | None, marks: Marks
) -> Axes:
    steps = np.linspace(0, 1, _SILHOUETTE_QUANTILES)
    for cluster, members in members_by_cluster(labels).items():
        if 0 <= cluster < MAX_CLUSTERS_SHOWN:
            heights = np.quantile(values[members], 1 - steps)
            ax.fill_between(cluster + 0.86 * (steps - 0.5), heights, color=marks.colour(cluster), lw=0)
    mean = float(values[labels >= 0].mean()) if mean is None else mean
    ax.axhline(mean, color=INK, linestyle="--", linewidth=1, label=f"mean: {mean:.2f}")
    lowest, highest = values[labels >= 0].min(), values[labels >= 0].max()
    ax.set(ylabel="silhouette", ylim=(min(-0.1, lowest - 0.02), float(np.clip(2 * highest, 0.2, 1))))
    ax.grid(axis="y", color=RULE)
    ax.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)
    return _number_clusters(ax, marks.numbers[:MAX_CLUSTERS_SHOWN])


def plot_profiles(
    X: ArrayLike, labels: ArrayLike, ax: Axes | None = None, *, names: Sequence[str] | None = None
) -> Axes:
    """Each cluster's means in the units of X, shaded by their distance from the mean of all rows."""
    rows, labels, names = _checked(X, labels, names)
    profiles = profile_clusters(list(map(numeric, names, rows.T)), labels, labels.max() + 1)
    shown = [profiles[j] for j in most_separating(profiles, MAX_COLUMNS_SHOWN)]
    shades = np.hstack([profile.deviations for profile in shown]) / FULL_SHADE_DEVIATION
    return _draw_grid(ax, shades, [each.name for each in shown], lambda cluster, j: shown[j].text(cluster))


def plot_categories(values: ArrayLike, labels: ArrayLike, ax: Axes | None = None) -> Axes:
    """The share of each cluster that has each value of a text column."""
    texts, codes, counts = np.unique(np.asarray(values, dtype=str), return_inverse=True, return_counts=True)
    labels = _checked_labels(labels, len(codes))
    commonest = np.argsort(-counts, kind="stable")
    split = split_categories(
        "", np.argsort(commonest)[codes], list(texts[commonest]), labels, labels.max() + 1
    )
    shares = split.shares
    return _draw_grid(ax, -shares, split.values, lambda cluster, j: percent(shares[cluster, j]))


def _draw_grid(
    ax: Axes | None, shades: np.ndarray, headings: Sequence[str], text_of: Callable[[int, int], str]
) -> Axes:
    """A table of (k, len(headings)) `shades` from -1 to 1, with the clusters across."""
    from matplotlib.colors import LinearSegmentedColormap

    ax = tidy_axes(ax)
    colours = LinearSegmentedColormap.from_list("low to high", [LOW, "white", HIGH])
    ax.imshow(shades.T, cmap=colours, vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    ax.set_yticks(range(len(headings)), [shorten(heading) for heading in headings], **as_typed())
    if len(shades) <= 12:
        for cluster, j in np.ndindex(shades.shape):
            ax.text(cluster, j, text_of(cluster, j), ha="center", va="center", color=INK, fontsize="small")
    return _number_clusters(ax, np.arange(len(shades)))


def _number_clusters(ax: Axes, numbers: np.ndarray) -> Axes:
    k, width_in_points = len(numbers), ax.bbox.width * 72 / ax.figure.dpi
    ticks = np.arange(0, k, int(np.ceil(k * 11 / width_in_points)))
    ax.set_xticks(ticks, [str(number) for number in numbers[ticks]])
    ax.tick_params(axis="x", labelsize="medium" if k <= _FEW_CENTERS else "x-small")
    ax.set(xlabel="cluster", xlim=(-0.55, k - 0.45))
    return ax


def _checked(
    X: Any, labels: ArrayLike, names: Sequence[str] | None
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    rows = np.asarray(X)
    if rows.ndim != 2:
        raise ValueError(f"X must be a dense table of rows and columns, but has shape {rows.shape}.")
    if names is None:
        names = getattr(X, "columns", [f"column_{j + 1}" for j in range(rows.shape[1])])
    if len(names) != rows.shape[1]:
        raise ValueError(f"There are {len(names)} names for the {rows.shape[1]} columns of X.")
    return rows, _checked_labels(labels, len(rows)), [str(name) for name in names]


def _checked_labels(labels: ArrayLike, n_rows: int | None = None) -> np.ndarray:
    labels = np.asarray(labels)
    if labels.ndim != 1 or labels.dtype.kind not in "iu" or not (labels >= 0).any():
        raise ValueError("labels must be a list of whole numbers, with at least one that is 0 or more.")
    if n_rows not in (None, len(labels)):
        raise ValueError(f"There are {len(labels):,} labels for {n_rows:,} rows.")
    return labels.astype(np.int64)
