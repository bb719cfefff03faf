"""`nearest_centers` against a sorted table of distances."""

import tracemalloc
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
import reference
from awkward import KINDS, cases, near_ties
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from kentroid import KMeans, KMedoids, MiniBatchKMeans
from kentroid.assign import elkan
from kentroid.data.sources import as_data

X = reference.blobs(400, 6, 9)


@pytest.fixture(params=[False, True], ids=["int16", "bytes"])
def filter_format(request, monkeypatch):
    monkeypatch.setattr(elkan, "bytes_may_pay", lambda d, k: request.param)


def check_search(rows, centers, count):
    squared = reference.squared_distances(rows, centers)
    indices, costs = as_data(rows).few_nearest(centers, count)
    np.testing.assert_array_equal(indices, squared.argsort(axis=1, kind="stable")[:, :count])
    np.testing.assert_allclose(costs, np.sort(squared, axis=1)[:, :count], rtol=1e-10)


@pytest.mark.parametrize("kind", KINDS)
def test_the_filter_equals_brute_force(filter_format, kind):
    for rows, centers, _ in cases(kind):
        for count in (1, min(16, len(centers))):  # NumPy's order of summing is ours up to 128 columns
            check_search(rows[:, :128], centers[:, :128].copy(), count)


@pytest.mark.parametrize("signs", [False, True])
def test_near_ties_among_wide_rows_fall_as_in_brute_force(filter_format, signs):
    rows, passes = near_ties(768, np.float32, "euclidean", signs)
    for centers in passes:
        for count in (1, 3):
            costs = as_data(rows).few_nearest(centers, count).costs
            expected = np.sort(reference.squared_distances(rows, centers), axis=1)[:, :count]
            np.testing.assert_allclose(costs, expected, rtol=1e-13)


def test_tight_clusters_far_apart_and_more_centres_than_the_filter_takes(filter_format):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1_500, 16)) + 300 * rng.integers(2, size=(1_500, 1))
    check_search(rows, rows[:300].copy(), 4)
    check_search(rows[:50], np.repeat(rows[:150], 2, axis=0), 299)


@pytest.mark.parametrize(
    ("model", "rows"),
    [
        (KMeans(9), X),
        (KMeans(9), X.astype(np.float32)),
        (KMeans(9), csr_array(X * (abs(X) > 2))),
        (KMeans(9, metric="cosine"), np.r_[X, np.zeros((1, 6))]),
        (KMeans(9, metric="cosine"), csr_array(X * (abs(X) > 4))),
        (KMeans(9, metric="manhattan"), X.round()),
        (MiniBatchKMeans(9), X),
        (KMedoids(9), X.round()),
        (KMedoids(9, metric="precomputed"), cdist(X, X).round()),
    ],
)
def test_it_agrees_with_transform_and_predict(model, rows):
    table = model.set_params(random_state=0).fit(rows).transform(rows)
    for n in (1, 4, 9):
        distances, indices = model.nearest_centers(rows, n)
        assert (distances.dtype, indices.dtype) == (table.dtype, np.int32)
        np.testing.assert_array_equal(indices[:, 0], model.predict(rows))
        np.testing.assert_allclose(distances, np.sort(table, axis=1)[:, :n], rtol=1e-6, atol=1e-12)
        np.testing.assert_allclose(distances, np.take_along_axis(table, indices, 1), rtol=1e-6, atol=1e-12)
        assert np.diff(np.sort(indices, axis=1)).all()


def test_trimmed_rows_keep_their_nearest_centre():
    model = KMeans(9, trim=0.1, random_state=0).fit(X)
    assert (model.predict(X) < 0).any()
    np.testing.assert_array_equal(model.nearest_centers(X, 2)[1][:, 0], model.transform(X).argmin(axis=1))


def test_prices_set_the_order_and_leave_the_distances_plain():
    model = KMeans(9, random_state=0).fit(X)
    model.model_ = replace(model.model_, prices=(prices := np.linspace(0, 300, 9)))
    table, (distances, indices) = model.transform(X), model.nearest_centers(X, 3)
    np.testing.assert_array_equal(indices, (table**2 + prices).argsort(axis=1)[:, :3])
    np.testing.assert_array_equal(indices[:, 0], model.predict(X))
    np.testing.assert_allclose(distances, np.take_along_axis(table, indices, 1))


def test_a_cluster_is_as_near_as_its_nearest_subcluster():
    model = KMeans(3, random_state=0).fit(X)
    model.model_ = replace(
        model.model_, subcluster_centers=X[:12].copy(), subcluster_labels=np.arange(12) // 4
    )
    table, (distances, indices) = cdist(X, X[:12]).reshape(-1, 3, 4).min(axis=2), model.nearest_centers(X, 2)
    np.testing.assert_array_equal(indices, table.argsort(axis=1)[:, :2])
    np.testing.assert_allclose(distances, np.sort(table, axis=1)[:, :2])


def test_dask_rows_get_lazy_answers():
    model, rows = KMeans(9, random_state=0).fit(X), X.astype(np.float32)
    answers = model.nearest_centers(da.from_array(rows, chunks=(150, 6)), 3)
    for lazy, expected in zip(answers, model.nearest_centers(rows, 3), strict=True):
        assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_array_equal(lazy.compute(scheduler="sync"), expected)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_no_table_of_all_rows_and_centres_is_made(metric):
    rows = np.random.default_rng(0).random((10_000, 2))
    model = KMeans(1_000, init=rows[:1_000], max_iter=1, metric=metric, n_jobs=1).fit(rows)
    model.nearest_centers(rows[:9], 2)
    tracemalloc.start()
    model.nearest_centers(rows, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000 * 1_000  # an eighth of the table


@pytest.mark.parametrize("n", [0, 10, 2.0, True, None])
def test_a_bad_count_is_refused(n):
    with pytest.raises(ValueError, match="n must be a whole number of at least 1 and at most the 9 centres"):
        KMeans(9).fit(X).nearest_centers(X, n)


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("stored", [np.asarray, csr_array])
def test_a_bad_value_is_refused_by_its_row(filter_format, value, stored):
    rows = X.copy()
    rows[123, 4] = value
    with pytest.raises(ValueError, match="row 123"):
        KMeans(9).fit(X).nearest_centers(stored(rows), 3)
