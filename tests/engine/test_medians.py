"""K-medians, against a plain reference."""

import numpy as np
import pytest
import reference
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.utils.estimator_checks import parametrize_with_checks

from kentroid import KMeans, load


def plain_medians(X, centers):
    labels = None
    while not np.array_equal(labels, labels := cdist(X, centers, "cityblock").argmin(axis=1)):
        centers = np.array([np.median(X[labels == j], axis=0) for j in range(len(centers))])
    return centers, labels


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8])
@pytest.mark.parametrize(("n", "d", "k"), [(40, 1, 3), (500, 3, 7), (3000, 19, 12)])
def test_a_run_matches_the_reference(n, d, k, dtype):
    X = (100 + 4 * reference.blobs(n, d, k, spread=2)).astype(dtype)  # uint8 has many ties
    start = np.unique(X, axis=0)[:: len(np.unique(X, axis=0)) // k][:k].astype(float)
    centers, labels = plain_medians(X.astype(float), start)
    model = KMeans(k, metric="manhattan", init=start, tol=0).fit(X)
    distances = cdist(X, centers, "cityblock")
    assert np.array_equal(model.cluster_centers_, centers)
    assert np.array_equal(model.labels_, labels)
    assert np.array_equal(model.predict(X), labels)
    np.testing.assert_allclose(model.transform(X), distances, rtol=1e-6)
    assert model.inertia_ == pytest.approx(distances.min(axis=1).sum()) == -model.score(X)


def test_weights_equal_repeats():
    X, repeats = reference.blobs(200, 4, 5), np.r_[np.ones(5, int), np.arange(195) % 4]
    model = KMeans(5, metric="manhattan", init=X[:5], tol=0)
    expected = model.fit(X.repeat(repeats, axis=0)).cluster_centers_
    for unit in (1, 0.1):
        assert np.array_equal(model.fit(X, sample_weight=repeats * unit).cluster_centers_, expected)


def test_the_default_fit_escapes_local_optima_on_any_threads():
    grid = 10.0 * np.indices((6, 6)).reshape(2, -1).T
    X = grid.repeat(30, axis=0) + np.random.default_rng(0).laplace(0, 0.5, (36 * 30, 2))
    for seed in range(3):
        one, three = (KMeans(36, metric="manhattan", random_state=seed, n_jobs=n).fit(X) for n in (1, 3))
        assert cdist(grid, one.cluster_centers_).min(axis=1).max() < 1
        assert np.array_equal(one.cluster_centers_, three.cluster_centers_)


@pytest.mark.parametrize(
    "options", [{"trim": 0.05}, {"max_samples": 100}, {"n_clusters": "auto"}, {"init": "mst"}]
)
def test_it_goes_with_the_other_options_and_the_model_file(options, tmp_path):
    X = reference.blobs(600, 3, 4, spread=20)
    model = KMeans(4, metric="manhattan", random_state=0).set_params(**options).fit(X)
    model.save(tmp_path / "model.npz")
    loaded = load(tmp_path / "model.npz")
    assert (type(loaded), loaded.metric, loaded.n_clusters_) == (KMeans, "manhattan", 4)
    assert np.array_equal(loaded.predict(X), model.labels_)


def test_sparse_rows_are_refused_by_name():
    with pytest.raises(ValueError, match=r"'manhattan' needs a dense array.*sparse"):
        KMeans(2, metric="manhattan").fit(sparse.eye_array(5))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [KMeans(metric="manhattan")],
    expected_failed_checks=lambda _: {"check_sample_weight_equivalence_on_dense_data": "other random starts"},
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
