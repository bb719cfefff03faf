"""Inputs that are valid but unusual: the result is the usual one, or a stated limit."""

import tracemalloc
import warnings

import numpy as np
import pytest
import reference
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from kentroid import KMeans, KMedoids, MiniBatchKMeans, choose_k

X = reference.blobs(600, 3, 6, spread=12)
every_estimator = pytest.mark.parametrize("kind", [KMeans, KMedoids, MiniBatchKMeans])


def same_clusters(one, other):
    return len(set(zip(one, other, strict=True))) == len(set(one)) == len(set(other))


@pytest.mark.parametrize(
    "model",
    [
        *(KMeans(3, init=init) for init in ("k-means++", "random", "first", "mst", [[1, 0], [0, 1], [0, 0]])),
        *(KMedoids(3, method=method) for method in ("swap", "alternate")),
        KMedoids(3, init=[0, 1, 2]),
        MiniBatchKMeans(3),
    ],
    ids=repr,
)
def test_under_cosine_no_centre_is_zero(model):
    with pytest.warns(ConvergenceWarning):
        model.set_params(metric="cosine").fit([[1, 0], [0, 1], [0, 0], [0, 0]])
    np.testing.assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
    assert model.cluster_sizes_[model.predict([[-1, -0.2], [-0.2, -1]])].all()


def test_a_stream_of_opposite_rows_keeps_a_direction():
    model = MiniBatchKMeans(1, metric="cosine").partial_fit([[2.0, 0], [-3, 0]])
    assert np.linalg.norm(model.cluster_centers_) == 1


@pytest.mark.parametrize("seed", range(5))
def test_trimming_settles_where_most_rows_are_their_own_centres(seed):
    rows = np.random.default_rng(seed).normal(size=(66, 8))
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = KMeans(64, metric="cosine", trim=0.1, tol=0, random_state=seed).fit(rows)
    assert model.converged_ and model.n_iter_ < 10
    assert np.array_equal(model.labels_, model.predict(rows))


@every_estimator
@pytest.mark.parametrize("scale", [1e-145, 1e-149, 1e145])
def test_the_scale_of_the_values_changes_no_cluster(kind, scale):
    usual, scaled = (kind(6, random_state=0).fit(X * factor) for factor in (1, scale))
    assert same_clusters(usual.labels_, scaled.labels_)


@every_estimator
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_values_too_small_to_square_are_refused(kind, store):
    with pytest.raises(ValueError, match=r"too small to square|dense array"):
        kind(6).fit(store(X * 1e-170))


@pytest.mark.parametrize("unit", [1e-300, 1e300])
@pytest.mark.parametrize(
    "model",
    [KMeans(6), KMeans(6, trim=0.05), KMeans(6, max_samples=200), KMedoids(6), MiniBatchKMeans(6)],
    ids=repr,
)
def test_the_scale_of_the_weights_changes_no_cluster(model, unit):
    rows, weights = X * 1e-9, np.random.default_rng(0).uniform(1, 2, len(X))
    labels = model.set_params(random_state=0).fit_predict(rows, sample_weight=weights)
    inertia = model.inertia_
    assert same_clusters(labels, model.fit_predict(rows, sample_weight=weights * unit))
    assert model.model_.weights.sum() == pytest.approx((weights * unit)[labels >= 0].sum())
    if unit > 1:  # otherwise the inertia itself underflows
        assert model.inertia_ == pytest.approx(inertia * unit, rel=1e-2)
        assert model.score(rows, sample_weight=weights * unit) == pytest.approx(-model.inertia_)


def test_k_is_chosen_under_any_scale_of_weights():
    for unit in (1e-300, 1e280):
        choice = choose_k(X, sample_weight=np.full(len(X), unit), random_state=0)
        assert choice.k == choose_k(X, random_state=0).k


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_unused_sparse_columns_take_no_memory_beyond_the_centres(kind, metric):
    rng = np.random.default_rng(0)
    narrow = sparse.random_array((500, 300), density=0.05, format="csr", rng=rng)
    places = np.sort(rng.choice(1 << 18, 300, replace=False))
    wide = sparse.csr_array((narrow.data, places[narrow.indices], narrow.indptr), shape=(500, 1 << 18))
    expected = kind(16, init=narrow[:16].toarray(), metric=metric, random_state=0).fit(narrow)
    model = kind(16, init=wide[:16].toarray(), metric=metric, random_state=0).fit(wide)
    assert np.array_equal(model.labels_, expected.labels_)
    np.testing.assert_allclose(model.cluster_centers_[:, places], expected.cluster_centers_)

    tracemalloc.start()
    model = kind(16, metric=metric, random_state=0).fit(wide)
    assert np.array_equal(model.predict(wide), model.labels_)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * model.cluster_centers_.nbytes


@every_estimator
def test_numbers_as_text_are_read_as_scikit_learn_reads_them(kind):
    text = X.astype(str).tolist()
    model = kind(6, random_state=0).fit(text)
    assert np.array_equal(model.labels_, kind(6, random_state=0).fit_predict(X))
    assert np.array_equal(model.predict(text), model.labels_)
    with pytest.raises(ValueError, match="'many'"):
        model.predict([["1", "2", "many"]])


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
def test_restarts_from_given_centres_are_warned_of(kind):
    with pytest.warns(RuntimeWarning, match="only one init"):
        kind(6, init=X[:6], n_init=5).fit(X)


def test_a_masked_weight_is_a_gap():
    with pytest.raises(ValueError, match="row 3 has nan"):
        KMeans(2).fit(X, sample_weight=np.ma.masked_equal(np.arange(len(X)), 3))


def test_tiny_weights_on_tiny_values_are_refined_like_any():
    rows, model = reference.blobs(600, 2, 6, spread=30) * 1e-100, KMeans(6, trim=0.05, random_state=0)
    usual = model.fit_predict(rows, sample_weight=np.ones(600))
    assert np.array_equal(model.fit_predict(rows, sample_weight=np.full(600, 2.0**-996)), usual)


@pytest.mark.parametrize("trim", [0, 0.05])
def test_an_inertia_beyond_float64_is_refused(trim):
    with pytest.raises(ValueError, match="too large for float64"):
        KMeans(6, trim=trim).fit(X * 1e100, sample_weight=np.full(len(X), 1e300))
