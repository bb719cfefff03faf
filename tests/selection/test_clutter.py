"""Choosing k when `trim` is only a guess at the share of clutter."""

import numpy as np
import pytest
from selection.groups import around

from kentroid import choose_k
from kentroid.data.dense import DenseData
from kentroid.fitting.clutter import corrected_share

SIZES = [1500, 900, 600, 400, 200, 80, 60, 30, 30]


def scene():
    """Nine unequal clusters, then 5% clutter."""
    rng = np.random.default_rng(0)
    return np.vstack([around(rng.uniform(0, 400, (9, 4)), SIZES), rng.uniform(0, 400, (200, 4))])


def share(X, guess, weights=None):
    return corrected_share(DenseData(X, weights), guess)


@pytest.mark.parametrize(("trim", "n_init"), [(0.02, 2), (0.03, "auto"), (0.08, 2), (0.12, "auto")])
def test_a_wrong_share_finds_the_same_clusters(trim, n_init):
    choice = choose_k(scene(), trim=trim, n_init=n_init, random_state=0)
    assert (choice.k, choice.weak) == (9, False)
    assert "isolated" in choice.reason
    labels = choice.model.labels_
    assert np.mean(labels < 0) == pytest.approx(trim, abs=1e-3)
    found = [set(part) - {-1} for part in np.split(labels, np.cumsum(SIZES))[:-1]]
    assert sorted(map(tuple, found)) == [(label,) for label in range(9)]


@pytest.mark.parametrize("d", [2, 20])
def test_a_loose_cluster_is_not_clutter(d):
    X = np.vstack([around(20 * np.eye(3, d), 600), 10 * around(np.full((1, d), 20 / d**0.5), 240, seed=1)])
    assert choose_k(X, trim=0.05, random_state=0).k == 4


def test_a_good_guess_stands():
    assert share(scene(), 0.05) == 0.05


def test_the_share_is_one_of_weight():
    weights = np.append(np.ones(sum(SIZES)), np.full(200, 2.0))
    assert share(scene(), 0.05, weights) == pytest.approx(400 / 4200, rel=0.06)


@pytest.mark.parametrize("d", [1, 2, 10])
@pytest.mark.parametrize("shape", ["normal", "uniform", "lognormal", "standard_cauchy", "poisson"])
def test_a_tail_is_not_clutter(shape, d):
    X = getattr(np.random.default_rng(0), shape)(size=(2000, d)).astype(float)
    assert share(X, 0.05) == 0.05


@pytest.mark.parametrize("n", [1, 2, 3, 10])
def test_few_rows(n):
    assert share(scene()[-n:], 0.3) == 0.3
