import numpy as np
import pytest

from kentroid.report.numbers import figure, percent
from kentroid.report.profiles import profile_clusters, split_categories
from kentroid.report.projection import principal_plane
from kentroid.report.traits import find_traits
from kentroid.report.variables import Variable, numeric


@pytest.mark.parametrize("d", [3, 17, 200])
def test_the_plane_is_that_of_the_singular_value_decomposition(d):
    points = 1e6 + np.random.default_rng(d).normal(size=(300, d)) * np.r_[9, 5, np.ones(d - 2)]
    _, axes, shares = principal_plane(points)
    _, singular, directions = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    np.testing.assert_allclose(np.abs(directions[:2] @ axes), np.eye(2), atol=1e-3)
    np.testing.assert_allclose(shares, singular[:2] ** 2 / np.square(singular).sum(), rtol=1e-4)


def test_a_profile_is_in_raw_units_and_standard_deviations():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, -1], [60, 30, 10])
    raw = rng.normal(size=(100, 3)) + np.outer(labels, [0, 50, -4]) + 100
    variables = list(map(numeric, "abc", raw.T))
    profiles = profile_clusters(variables, labels, 2)
    means = np.array([raw[:60].mean(axis=0), raw[60:90].mean(axis=0)])
    np.testing.assert_allclose(np.hstack([each.means for each in profiles]), means)
    deviations = np.hstack([each.deviations for each in profiles])
    np.testing.assert_allclose(deviations, (means - raw[:90].mean(axis=0)) / raw[:90].std(axis=0))
    separation = np.average(deviations**2, axis=0, weights=[60, 30])
    np.testing.assert_allclose([each.separation for each in profiles], separation)
    traits = find_traits(variables, profiles, labels, np.ones(100))
    assert [trait[:2] for trait in traits[1]] == [("high", "b"), ("low", "c")]


def test_an_angle_has_a_circular_mean_and_is_neither_high_nor_low():
    raw, labels = np.array([[179.0], [-177], [10], [20]]), np.array([0, 0, 1, 1])
    variables = [Variable("aoa", "angle", raw[:, 0])]
    traits = find_traits(variables, profile_clusters(variables, labels, 2), labels, np.ones(4))
    assert traits[0] == [("around", "aoa", "-179")]


def test_a_split_pools_rare_values_and_skips_trimmed_rows():
    codes = np.r_[np.arange(12), -1, 0]
    split = split_categories("town", codes, list("abcdefghijkl"), np.r_[np.zeros(12, int), 1, -1], 2)
    assert split.values == (*"abcdefgh", "(4 others)", "(empty)")
    assert split.counts.tolist() == [[1] * 8 + [4, 0], [0] * 9 + [1]]
    assert split.commonest == ("a (8%)", "")


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (1100.23, 300, "1,100"),
        (0.99671, 0.002, "0.9967"),
        (1.07e-6, 0, "1.07e-06"),
        (1e-17, 1, "0"),
        (14_996_038_284, 2e6, "1.49960e+10"),
        (-2.5, 1, "-2.50"),
    ],
)
def test_figures_keep_the_digits_that_tell_clusters_apart(value, spread, text):
    assert figure(value, spread) == text


def test_a_percentage_never_rounds_to_none_or_all():
    assert [percent(share) for share in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
