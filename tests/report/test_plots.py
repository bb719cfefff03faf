import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from kentroid import plots
from kentroid.selection.choice import Choice

LABELS = np.repeat([0, 1, 2], [30, 20, 10])
X = np.random.default_rng(0).normal(size=(60, 5)) + 10 * LABELS[:, None]


@pytest.fixture
def ax():
    return Figure().add_subplot()


def drawn_points(ax):
    return np.concatenate([line.get_xydata() for line in ax.lines])


def test_two_columns_are_drawn_on_true_axes_under_their_names(ax):
    assert plots.plot_clusters(pd.DataFrame(X[:, :2], columns=["age", "pay"]), LABELS, ax=ax) is ax
    np.testing.assert_array_equal(drawn_points(ax), X[:, :2])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "pay")
    np.testing.assert_allclose(ax.texts[2].get_position(), X[50:, :2].mean(axis=0))


def test_more_columns_are_projected_along_with_their_centres(ax):
    plots.plot_clusters(X, LABELS, [X[cluster == LABELS].mean(axis=0) for cluster in range(3)], ax)
    assert ax.get_xlabel().startswith("principal component 1 (99%")
    np.testing.assert_allclose(ax.texts[0].get_position(), drawn_points(ax)[:30].mean(axis=0))


def test_one_column_is_spread_out_by_cluster(ax):
    points = drawn_points(plots.plot_clusters(X[:, :1], LABELS, ax=ax))
    np.testing.assert_array_equal(points[:, 1].round(), LABELS)


def test_trimmed_rows_do_not_widen_the_view(ax):
    plots.plot_clusters(np.r_[X[:, :2], [[1e6, 1e6]]], np.r_[LABELS, -1], ax=ax)
    assert ax.get_xlim()[1] < 30


def test_fifty_clusters_all_differ_in_colour_or_shape(ax):
    plots.plot_clusters(X[:50], np.arange(50), ax=ax)
    assert len({(line.get_color(), line.get_marker()) for line in ax.lines}) == 50


@pytest.mark.parametrize("plot", [plots.plot_clusters, plots.plot_profiles])
def test_dollar_signs_start_no_formula(ax, plot):
    plot(X[:, :2], LABELS, ax=ax, names=[r"$\broken{$", "from $5 to $10"])
    ax.figure.savefig(picture := io.StringIO(), format="svg")
    assert r"$\broken{$" in picture.getvalue()


def test_sizes_and_silhouettes(ax):
    assert [bar.get_height() for bar in plots.plot_sizes(np.r_[LABELS, -1], ax).patches] == [30, 20, 10]
    knives = plots.plot_silhouettes(LABELS / 4, LABELS, Figure().add_subplot())
    assert [knife.get_paths()[0].vertices[:, 1].max() for knife in knives.collections] == [0, 0.25, 0.5]
    assert knives.lines[0].get_ydata()[0] == pytest.approx(LABELS.mean() / 4)


def test_categories_are_shares_of_each_cluster(ax):
    plots.plot_categories(["b"] * 45 + ["a"] * 15, LABELS, ax)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["b", "a"]
    assert [text.get_text() for text in ax.texts] == ["100%", "0%", "75%", "25%", "0%", "100%"]


def test_a_choice_shows_its_criterion_and_marks_k(ax):
    scores = {"k": np.arange(2, 6), "inertia": np.array([9.0, 4, 3, 2]), "gap": np.array([1.0, 3, 2, 2])}
    choice = Choice(3, 4, "gap", scores, "clear", False, "")
    curve, chosen, runner_up = plots.plot_choice(choice, ax).lines
    np.testing.assert_array_equal(curve.get_ydata(), scores["gap"])
    assert (chosen.get_xdata()[0], runner_up.get_xdata()[0]) == (3, 4)
    with pytest.raises(ValueError, match="No score named 'bic'"):
        plots.plot_choice(choice, ax, score="bic")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, LABELS[:5]), "5 labels for 60 rows"),
        ((X[0], LABELS), "shape"),
        ((X, LABELS / 2), "whole numbers"),
        ((X, LABELS, X[:3, :2]), "5 columns"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        plots.plot_clusters(*arguments)
