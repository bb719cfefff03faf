import inspect
import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import cluster
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from kentroid import BisectingKMeans, load
from kentroid.solvers import hierarchy

RANDOM = "weights and repeats make different random draws, as in scikit-learn's own"
X = np.random.default_rng(0).normal(size=(3000, 20)) * np.linspace(3, 0.2, 20)
STORAGES = pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])


@parametrize_with_checks(
    [BisectingKMeans()],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": RANDOM for kind in ("dense", "sparse")
    },
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_has_scikit_learns_parameters_and_defaults():
    assert cluster.BisectingKMeans().get_params().items() <= BisectingKMeans().get_params().items()
    assert next(iter(inspect.signature(BisectingKMeans).parameters)) == "n_clusters"


@STORAGES
@pytest.mark.parametrize("strategy", ["biggest_inertia", "largest_cluster"])
@pytest.mark.parametrize("init", ["random", "k-means++"])
def test_labels_are_the_nearest_centres_and_beat_scikit_learns(store, strategy, init):
    options = {"init": init, "bisecting_strategy": strategy, "random_state": 0}
    model = BisectingKMeans(30, **options).fit(store(X))
    assert np.array_equal(model.labels_, model.predict(store(X)))
    assert np.array_equal(model.labels_, model.transform(X).argmin(axis=1))
    assert model.inertia_ == pytest.approx(-model.score(X))
    assert model.inertia_ < cluster.BisectingKMeans(30, **options).fit(X).inertia_


@STORAGES
@pytest.mark.parametrize(("strategy", "in_wide"), [("biggest_inertia", 2), ("largest_cluster", 1)])
def test_the_strategy_picks_the_cluster_to_cut(store, strategy, in_wide):
    rows = np.vstack([X[:100] + 1000, X[100:] / 100])
    model = BisectingKMeans(3, bisecting_strategy=strategy, random_state=0).fit(store(rows))
    assert len(set(model.labels_[:100])) == in_wide


def test_one_more_cluster_replaces_one_centre_by_two():
    fewer, more = (BisectingKMeans(k, random_state=0).fit(X).cluster_centers_ for k in (40, 41))
    assert np.isclose(fewer[:, None], more).all(axis=2).sum() == 39


@pytest.mark.parametrize("gap", [1e4, 1e10, 1e14])
def test_groups_beyond_float32s_precision_are_both_cut(gap):
    labels = BisectingKMeans(16, random_state=0).fit_predict(np.vstack([X[:1500], X[1500:] + gap]))
    assert min(len(set(half)) for half in np.split(labels, 2)) >= 6


@pytest.mark.parametrize("at", [0, 1234])
def test_a_far_row_leaves_the_others_their_clusters(at):
    model = BisectingKMeans(41, random_state=0).fit(np.insert(X, at, 1e40, axis=0))
    assert model.inertia_ < 1.03 * BisectingKMeans(40, random_state=0).fit(X).inertia_


@STORAGES
def test_copies_and_rows_without_weight_get_no_more_clusters(store):
    rows, weights = np.vstack([X[:4].repeat(300, axis=0), X[4:9]]), np.repeat([1.0, 0.0], [1200, 5])
    with pytest.warns(ConvergenceWarning):
        model = BisectingKMeans(6, random_state=0).fit(store(rows), sample_weight=weights)
    assert model.cluster_sizes_.tolist() == [300] * 4 + [0, 0]


def test_a_function_starts_each_try_of_each_cut():
    seen = []

    def first_rows(rows, k, random_state):
        seen.append(len(rows))
        return rows[:k]

    BisectingKMeans(2, init=first_rows, n_init=3).fit(X)
    assert seen == [3000] * 3
    BisectingKMeans(3, init=first_rows).fit(X)
    assert 1000 < seen[-1] < 2000


def test_clusters_too_large_for_the_kernel_are_cut_as_well(monkeypatch):
    usual = BisectingKMeans(30, random_state=0).fit(X).inertia_
    monkeypatch.setattr(hierarchy, "_KERNEL_CELLS", 10_000)
    assert BisectingKMeans(30, random_state=0).fit(X).inertia_ == pytest.approx(usual, rel=0.03)


def test_threads_change_no_bit():
    rows = np.random.default_rng(0).normal(size=(30_000, 24))
    one, many = (BisectingKMeans(100, random_state=0, n_jobs=jobs).fit(rows) for jobs in (1, 5))
    assert np.array_equal(one.cluster_centers_, many.cluster_centers_)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_it_is_saved_and_pickled(tmp_path, metric):
    model = BisectingKMeans(9, bisecting_strategy="largest_cluster", n_init=2, metric=metric).fit(X)
    model.save(tmp_path / "model.npz")
    for copy in (load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        assert type(copy) is BisectingKMeans
        assert copy.get_params() == model.get_params()
        assert np.array_equal(copy.predict(X), model.labels_)


@pytest.mark.parametrize(
    "bad",
    [{"n_clusters": "auto"}, {"init": X[:8]}, {"n_init": 0}, {"bisecting_strategy": "any"}, {"tol": -1}],
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(ValueError, match=f"'{next(iter(bad))}' parameter"):
        BisectingKMeans(**bad).fit(X)


def test_max_iter_may_be_any_size():
    X = np.random.default_rng(0).normal(size=(100, 2))
    huge, usual = (BisectingKMeans(3, max_iter=n, random_state=0).fit(X) for n in (10**30, 300))
    assert huge.inertia_ == usual.inertia_
