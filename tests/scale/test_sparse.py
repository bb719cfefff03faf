import pickle
import tracemalloc

import numpy as np
import pytest
import reference
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from kentroid import KMeans
from kentroid.data.sources import as_data
from kentroid.metrics.accuracy import matched_accuracy


def scattered(n, d, density=0.3, seed=0):
    rng = np.random.default_rng(seed)
    return reference.blobs(n, d, 5, seed) * (rng.random((n, d)) < density)


def documents(n, d, topics, seed=0):
    """Counts of 40 words, half of them from the 60 of the document's topic."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(topics, size=n)
    words = np.hstack([60 * truth[:, None] + rng.integers(60, size=(n, 20)), rng.integers(d, size=(n, 20))])
    entries = (np.ones(words.size), (np.repeat(np.arange(n), 40), words.ravel()))
    return sparse.csr_array(entries, shape=(n, d)), truth


@pytest.mark.parametrize("seed", range(12))
def test_a_run_matches_the_reference(seed):
    rng = np.random.default_rng(seed)
    n, d, k = rng.integers(50, 400), rng.integers(3, 70), rng.integers(1, 20)
    X = scattered(n, d, seed=seed) * 10.0 ** rng.choice([-100, 0, 100])
    weights = rng.integers(0, 4, n) * rng.random(n) if seed % 2 else None
    start = X[:k] + X.std() * rng.normal(size=(k, d))
    centers, labels, inertia = reference.lloyd(X, start, weights)
    model = KMeans(k, init=start, tol=0).fit(sparse.csr_array(X), sample_weight=weights)
    assert np.array_equal(model.labels_, labels)
    np.testing.assert_allclose(model.cluster_centers_, centers, rtol=0, atol=1e-12 * X.std())
    assert model.inertia_ == pytest.approx(inertia, rel=1e-9, abs=0)


@pytest.mark.parametrize("options", [{}, {"metric": "cosine"}, {"trim": 0.1}, {"max_samples": 100}])
@pytest.mark.parametrize("dtype", ["float64", "float32", "uint8", "int64", "bool"])
def test_every_method_agrees_with_dense(options, dtype):
    X = np.abs(3 * scattered(300, 40)).astype(dtype)
    X[7] = 0
    S, weights = sparse.csr_matrix(X), np.arange(300) % 3 + 0.5
    start = np.random.default_rng(0).random((4, 40))
    ours, dense = (
        KMeans(4, init=start, random_state=0, **options).fit(data, sample_weight=weights) for data in (S, X)
    )
    assert np.array_equal(ours.labels_, dense.labels_)
    assert np.array_equal(ours.labels_, ours.predict(S))
    np.testing.assert_allclose(ours.cluster_centers_, dense.cluster_centers_, atol=1e-12)
    np.testing.assert_allclose(ours.cluster_inertia_, dense.cluster_inertia_, rtol=1e-9)
    np.testing.assert_allclose(ours.transform(S), dense.transform(X), rtol=1e-6, strict=True)
    np.testing.assert_allclose(ours.outlier_score(S), dense.outlier_score(X), rtol=1e-9)
    assert ours.score(S, sample_weight=weights) == pytest.approx(-ours.inertia_, rel=1e-9)


@pytest.mark.parametrize("offset", [5e6, 1.7e9, 1e14])
def test_a_large_offset_in_one_column_costs_no_precision(offset):
    X = scattered(400, 12)
    X[:, 3] += offset
    S = sparse.csr_array(X)
    model = KMeans(6, random_state=0).fit(S)
    squared = reference.squared_distances(X, model.cluster_centers_)
    for labels in (model.labels_, model.predict(S), model.transform(S).argmin(axis=1)):
        assert np.array_equal(labels, squared.argmin(axis=1))
    np.testing.assert_allclose(model.transform(S) ** 2, squared, rtol=1e-9)
    assert -model.score(S) == pytest.approx(squared.min(axis=1).sum(), rel=1e-9)
    assert model.inertia_ == pytest.approx(squared.min(axis=1).sum(), rel=1e-9)


def test_ties_go_to_the_lowest_centre():
    X = np.random.default_rng(0).integers(0, 2, (500, 9)).astype(np.float32)
    rows, centers = as_data(sparse.csr_array(X)), X[:20].astype(float)
    assert np.array_equal(rows.nearest(centers), reference.nearest(X, centers))
    assert np.array_equal(rows.lengths(centers).argmin(axis=1), reference.nearest(X, centers))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_few_distinct_rows_stop_at_once(metric):
    X = sparse.csr_array(np.repeat(scattered(5, 30), 100, axis=0))
    with pytest.warns(ConvergenceWarning, match="distinct"):
        model = KMeans(8, metric=metric, random_state=0).fit(X)
    assert model.cluster_sizes_.tolist() == [100] * 5 + [0] * 3
    assert model.inertia_ < 1e-25
    assert model.n_iter_ <= 2


def test_a_matrix_of_zeros_has_one_cluster():
    with pytest.warns(ConvergenceWarning, match="distinct"):
        assert KMeans(2).fit(sparse.csr_array((10, 4))).cluster_sizes_.tolist() == [10, 0]


def test_any_format_index_type_and_order_gives_one_result_and_is_left_alone():
    X = scattered(200, 30)
    plain = sparse.csr_array(X)
    halves = sparse.csr_array((np.repeat(plain.data / 2, 2), np.repeat(plain.indices, 2), 2 * plain.indptr))
    wide = plain.copy()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    unsorted = sparse.csr_array(X[:, ::-1])
    unsorted = sparse.csr_array((unsorted.data, 29 - unsorted.indices, unsorted.indptr))
    expected = reference.lloyd(X, X[:4])[1]
    for S in (plain.tocsc(), plain.tocoo(), sparse.lil_matrix(X), halves, wide, unsorted):
        before = pickle.dumps((S.data, getattr(S, "indices", None)))
        assert np.array_equal(KMeans(4, init=X[:4], tol=0).fit(S).labels_, expected)
        assert pickle.dumps((S.data, getattr(S, "indices", None))) == before


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity"), (1e200, "too large")])
def test_a_bad_value_is_named_with_its_place(metric, value, word):
    X = scattered(100, 20)
    model = KMeans(3, metric=metric).fit(sparse.csr_array(X))
    X[40], X[41, :7], X[41, 7] = 0, 0, value
    for method in (model.predict, model.transform, model.score, model.fit):
        with pytest.raises(ValueError, match=f"{word}.* row 41, column 7"):
            method(sparse.csr_array(X))


def test_a_column_outside_the_matrix_is_refused():
    S = sparse.csr_array(np.eye(4))
    S.indices[2] = 9
    with pytest.raises(ValueError, match="column outside"):
        KMeans(2).fit(S)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_default_finds_the_topics_without_a_dense_copy(metric):
    KMeans(3, metric=metric).fit(documents(100, 1000, 3)[0])  # compiling takes memory of its own
    X, truth = documents(3000, 40_000, 12)
    tracemalloc.start()
    model = KMeans(12, metric=metric, random_state=0).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert matched_accuracy(truth, model.labels_) > 0.99
    assert peak < X.shape[0] * X.shape[1] * 8 / 10


@pytest.mark.parametrize("seed", range(5))
def test_refinement_finds_every_blob_of_a_grid(seed):
    truth = np.repeat(np.arange(49), 30)
    X = 10.0 * np.column_stack(divmod(truth, 7)) + np.random.default_rng(seed).normal(size=(len(truth), 2))
    assert matched_accuracy(truth, KMeans(49, random_state=seed).fit_predict(sparse.csr_array(X))) > 0.995


def test_k_is_chosen_for_documents():
    X, truth = documents(1200, 5000, 6)
    assert matched_accuracy(truth, KMeans("auto", metric="cosine", random_state=0).fit_predict(X)) > 0.99


def test_threads_change_no_bit():
    X, _ = documents(6000, 3000, 10)
    one, five = (KMeans(17, n_jobs=n_jobs, random_state=0).fit(X) for n_jobs in (1, 5))
    assert np.array_equal(one.cluster_centers_, five.cluster_centers_)
    assert one.inertia_ == five.inertia_


def test_bounds_spare_rows_once_the_centres_settle():
    X = reference.blobs(2000, 10, 5)
    partition = as_data(sparse.csr_array(X)).partition(5)
    centers = reference.lloyd(X, X[:5])[0]
    partition.assign(centers)
    partition.assign(centers + 1e-4)
    assert partition.assigner.scored < 1.05 * 2000 * 5
