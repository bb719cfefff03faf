import pickle

import numpy as np
import pytest
from medoids import plain_medoids as plain
from reference import blobs
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from kentroid import KMedoids, load
from kentroid.data.sources import as_data
from kentroid.fit import fit
from kentroid.fitting.options import Options
from kentroid.solvers.medoids.solvers import Swap

every_metric = pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "precomputed"])
both_methods = pytest.mark.parametrize("method", ["swap", "alternate"])


def problem(n, d, metric, seed=0):
    """The input for a metric, and its matrix. The precomputed one is not even symmetric."""
    X = blobs(n, d, 5, seed, spread=2)
    if metric != "precomputed":
        return X, plain.distances(X, X, metric)
    D = plain.distances(X, X, "chebyshev") * np.random.default_rng(seed).uniform(1, 2, (n, n))
    return D, D


@every_metric
@pytest.mark.parametrize(("n", "d", "k"), [(5, 2, 1), (30, 3, 2), (200, 11, 17), (700, 2, 35)])
def test_no_swap_improves_on_the_result(metric, n, d, k):
    (X, D), weights = problem(n, d, metric), np.random.default_rng(k).uniform(0.1, 5, n)
    model = KMedoids(k, metric=metric, init="random", random_state=0).fit(X, sample_weight=weights)
    assert model.converged_
    assert model.inertia_ == pytest.approx(plain.cost(D, model.medoid_indices_, weights), rel=1e-9)
    assert plain.cost_after_best_swap(D, model.medoid_indices_, weights) >= model.inertia_ * (1 - 1e-6)


@every_metric
@pytest.mark.parametrize(("n", "d", "k"), [(40, 3, 4), (1300, 9, 1), (900, 2, 12)])
def test_alternate_matches_the_textbook(metric, n, d, k):
    (X, D), weights = problem(n, d, metric), np.random.default_rng(k).uniform(0.1, 5, n)
    model = KMedoids(k, metric=metric, method="alternate", init=np.arange(k)).fit(X, sample_weight=weights)
    assert model.medoid_indices_.tolist() == plain.alternate(D, np.arange(k), weights)


@every_metric
@both_methods
def test_attributes_and_methods_agree(metric, method, tmp_path):
    X, D = problem(150, 10, metric)
    model = KMedoids(4, metric=metric, method=method, random_state=0).fit(X)
    table = D[:, model.medoid_indices_]
    assert np.array_equal(model.cluster_centers_, X[model.medoid_indices_])
    assert np.array_equal(model.labels_, table.argmin(axis=1))
    assert model.cluster_sizes_.tolist() == sorted(np.bincount(model.labels_), reverse=True)
    np.testing.assert_allclose(model.cluster_inertia_, np.bincount(model.labels_, table.min(axis=1)))
    model.save(tmp_path / "model.npz")
    for copy in (model, pickle.loads(pickle.dumps(model)), load(tmp_path / "model.npz")):
        assert np.array_equal(copy.medoid_indices_, model.medoid_indices_)
        assert np.array_equal(copy.predict(X[:50]), model.labels_[:50])
        np.testing.assert_allclose(copy.transform(X[:50]), table[:50], atol=1e-12)
        assert copy.score(X) == pytest.approx(-model.inertia_)


@both_methods
@pytest.mark.parametrize("init", ["k-means++", "first", "random", "gaussian"])
def test_a_precomputed_matrix_gives_the_same_medoids(method, init):
    X, D = problem(300, 4, "euclidean")
    fits = (
        KMedoids(5, metric=metric, method=method, init=init, random_state=1).fit(data)
        for data, metric in ((X, "euclidean"), (D, "precomputed"))
    )
    assert len({tuple(model.medoid_indices_) for model in fits}) == 1


@both_methods
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float32, np.int64])
def test_ties_go_to_the_lowest_label_in_any_dtype(method, metric, dtype):
    X = np.random.default_rng(0).integers(5, size=(400, 3))
    estimator = KMedoids(9, metric=metric, method=method, random_state=0)
    labels = estimator.fit_predict(np.asfortranarray(X, dtype))
    assert np.array_equal(labels, plain.distances(X, estimator.cluster_centers_, metric).argmin(axis=1))
    assert np.array_equal(labels, estimator.fit_predict(X.astype(float)))


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("case", ["offset", "tiny", "huge", "far groups", "outlier"])
def test_swaps_see_past_float32(metric, case):
    X = blobs(300, 3, 6)
    X = {
        "offset": X + 1e12,
        "tiny": X * 1e-140,
        "huge": X * 1e140,
        "far groups": X + 1e10 * (np.arange(300) % 2)[:, None],
        "outlier": np.vstack([X, np.full(3, 1e60)]),
    }[case]
    model = KMedoids(8, metric=metric, random_state=0).fit(X)
    best = plain.cost_after_best_swap(plain.distances(X, X, metric), model.medoid_indices_, np.ones(len(X)))
    assert best >= model.inertia_ * (1 - 1e-6)


@both_methods
def test_a_row_of_no_weight_is_as_good_as_absent(method):
    X, weights = blobs(200, 2, 4), np.arange(200) % 4
    X[weights == 0] *= 1e6
    estimator = KMedoids(5, method=method, random_state=0)
    without = estimator.fit(X[weights > 0], sample_weight=weights[weights > 0]).cluster_centers_
    assert np.array_equal(estimator.fit(X, sample_weight=weights).cluster_centers_, without)


@every_metric
@both_methods
def test_threads_do_not_change_a_bit(metric, method):
    X, _ = problem(1500, 8, metric)
    one, five = (KMedoids(7, metric=metric, method=method, n_jobs=n, random_state=3).fit(X) for n in (1, 5))
    assert np.array_equal(one.medoid_indices_, five.medoid_indices_)
    assert one.inertia_ == five.inertia_


@every_metric
@both_methods
@pytest.mark.parametrize("init", ["k-means++", "first"])
def test_copies_of_rows(metric, method, init):
    X = blobs(5, 3, 5).repeat(40, axis=0)
    X = plain.distances(X, X, "euclidean") if metric == "precomputed" else X
    estimator = KMedoids(5, metric=metric, method=method, init=init, max_iter=1, random_state=0)
    assert estimator.fit(X).cluster_sizes_.tolist() == [40] * 5
    with pytest.warns(ConvergenceWarning, match="distinct clusters"):
        estimator.set_params(n_clusters=8, max_iter=300).fit(X)
    assert estimator.inertia_ == 0 and estimator.n_iter_ <= 3
    assert len(set(estimator.medoid_indices_)) == 8


@both_methods
def test_fewer_rows_of_weight_than_clusters(method):
    with pytest.warns(ConvergenceWarning, match="distinct clusters"):
        model = KMedoids(4, method=method).fit(blobs(30, 2, 3), sample_weight=np.arange(30) > 27)
    assert sorted(model.medoid_indices_[:2]) == [28, 29]


@both_methods
def test_given_centres_keep_their_order(method):
    X = np.array([[0.0], [1], [2], [3], [4], [100], [101], [102]])
    assert KMedoids(2, method=method, init=[[90.0], [9.0]]).fit(X).medoid_indices_.tolist() == [6, 2]
    assert KMedoids(2, method=method, init=[7, 0]).fit(X).medoid_indices_.tolist() == [6, 2]


def test_the_default_start_escapes_optima_that_plain_swaps_end_in():
    rows = as_data(np.random.default_rng(0).random((1500, 6)))
    plain_costs, refined_costs = (
        [fit(rows, Options(8, Swap(), refine=refine, seed=seed)).model.inertia for seed in range(12)]
        for refine in (False, "auto")
    )
    assert np.mean(refined_costs) < 0.999 * np.mean(plain_costs)


def test_a_cosine_header_holds_the_medoids_at_unit_length(tmp_path):
    KMedoids(2, metric="cosine").fit([[3.0, 4.0], [-50.0, 0.0]]).to_c(tmp_path / "m.h", precision="double")
    header = (tmp_path / "m.h").read_text()
    assert "0.8" in header and "-50" not in header


def test_max_iter_is_reported():
    model = KMedoids(30, init="first", max_iter=1).fit(blobs(2000, 4, 9))
    assert (model.n_iter_, model.converged_) == (1, False)


X6, D6 = problem(6, 2, "euclidean")


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (X6, {"method": "lloyd"}, "'method' parameter"),
        (X6, {"metric": "hamming"}, "'metric' parameter.*'manhattan'"),
        (X6, {"init": [1, 1]}, "2 different row numbers"),
        (X6, {"init": [1, 6]}, "from 0 to 5"),
        (X6, {"metric": "precomputed"}, "square matrix"),
        (-D6, {"metric": "precomputed"}, "Negative values"),
        (np.exp(-D6), {"metric": "precomputed"}, "0 on the diagonal"),
        (D6, {"metric": "precomputed", "init": "mst"}, "needs rows with coordinates.*precomputed"),
        (D6, {"metric": "precomputed", "init": "merge"}, "needs rows with coordinates.*precomputed"),
    ],
)
def test_bad_input_is_refused(X, options, message):
    with pytest.raises(ValueError, match=message):
        KMedoids(2, **options).fit(X)


def test_sparse_rows_are_refused():
    with pytest.raises((TypeError, ValueError), match=r"[Ss]parse"):
        KMedoids(2).fit(sparse.csr_array(X6))


@every_metric
def test_new_rows_are_checked(metric):
    X, _ = problem(20, 3, metric)
    model = KMedoids(2, metric=metric).fit(X)
    X[4, 1] = np.nan
    for method in (model.predict, model.transform, model.fit):
        with pytest.raises(ValueError, match="NaN at row 4, column 1"):
            method(X)


def test_rounding_in_a_precomputed_matrix_is_accepted():
    noisy = D6 + np.diag([1e-9, -1e-16, 0, 0, 0, 0])
    assert KMedoids(6, metric="precomputed").fit(noisy).inertia_ == pytest.approx(1e-9)


def _expected_failures(_):
    reason = "a random start sees a weighted row and its repeats differently"
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [KMedoids(), KMedoids(2, method="alternate", metric="manhattan")],
    expected_failed_checks=_expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)
