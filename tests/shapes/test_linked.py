import pickle

import duckdb
import numpy as np
import pandas as pd
import pytest
from export.c_program import Program, needs
from scipy import sparse
from scipy.spatial.distance import cdist
from shapes.scenes import blobs, cluttered, rings
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score as ari
from sklearn.utils.estimator_checks import parametrize_with_checks

from kentroid import KMeans, LinkedKMeans, load, metrics

X, TRUTH = rings()


def fitted(rows=X, k="auto", weights=None, **options):
    return LinkedKMeans(k, random_state=0, **options).fit(rows, sample_weight=weights)


@pytest.mark.parametrize("k", [3, "auto", range(2, 9)])
@pytest.mark.parametrize("n", [600, 50_000])
def test_rings_and_streaks_are_found(k, n):
    rows, truth = rings(n)
    model = fitted(rows, k)
    assert ari(truth, model.labels_) == 1
    assert ari(TRUTH, model.predict(X)) == 1


def test_the_attributes_and_answers_follow_from_the_subclusters():
    weights = np.random.default_rng(0).integers(1, 4, len(X))
    model = fitted(weights=weights)
    to_all, clusters = cdist(X, model.subcluster_centers_), model.subcluster_labels_
    labels, distances = clusters[to_all.argmin(axis=1)], to_all.min(axis=1)
    assert (model.labels_ == labels).all()
    assert (model.cluster_sizes_ == np.bincount(labels)).all()
    totals = np.bincount(labels, weights)
    assert (np.diff(totals) <= 0).all()
    np.testing.assert_allclose(model.cluster_inertia_, np.bincount(labels, weights * distances**2))
    np.testing.assert_allclose(model.score(X, sample_weight=weights), -model.inertia_)
    np.testing.assert_allclose(
        model.outlier_score(X), distances / np.sqrt(model.cluster_inertia_ / totals)[labels]
    )
    for j in range(3):
        mean = np.average(X, axis=0, weights=weights * (labels == j))
        np.testing.assert_allclose(model.cluster_centers_[j], mean, atol=1e-9)
        np.testing.assert_allclose(model.transform(X)[:, j], to_all[:, clusters == j].min(axis=1))
    assert model.outlier_score([[0, 0]])[0] > 10  # the mean of both rings lies on neither
    assert metrics.stability(model, X).min() > 0.9


@pytest.mark.parametrize("k", [12, "auto"])
@pytest.mark.parametrize("spread", [1.0, 2.0, 2.6])
def test_round_clusters_that_overlap_are_found_as_well_as_by_k_means(k, spread):
    rows, truth = blobs(spread=spread)
    assert (
        ari(truth, fitted(rows, k).labels_) > ari(truth, KMeans(12, random_state=0).fit(rows).labels_) - 0.01
    )


@pytest.mark.parametrize("n", [300, 5000])
@pytest.mark.parametrize("d", [1, 2, 10])
@pytest.mark.parametrize("law", ["normal", "uniform", "lognormal"])
def test_one_cloud_is_one_cluster(law, d, n):
    model = fitted(getattr(np.random.default_rng(0), law)(size=(n, d)))
    assert (model.n_clusters_, model.choice_.structure) == (1, "none")


def test_two_bells_that_overlap_heavily_are_two():
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.normal(0, 1, (2000, 2)), rng.normal([2.8, 0], 1, (2000, 2))])
    assert fitted(rows).n_clusters_ == KMeans("auto").fit(rows).n_clusters_ == 2


def test_the_arms_of_a_sparse_spiral_are_followed():
    turns, arms = np.tile(np.linspace(2, 8, 100), 3), np.arange(300) // 100
    points = turns * np.exp(1j * (turns + 2 * np.pi * arms / 3))
    assert ari(arms, fitted(np.column_stack([points.real, points.imag]), 3).labels_) == 1


def test_one_ring_is_one_cluster():
    assert fitted(X[TRUTH == 0]).n_clusters_ == 1


def test_a_range_that_misses_the_groups_gives_its_nearest_end():
    choice = fitted(k=range(5, 8)).choice_
    assert (choice.k, choice.weak, choice.at_edge) == (5, True, True)


def test_weights_equal_repeats_in_any_order():
    rng = np.random.default_rng(0)
    weights = rng.integers(0, 4, len(X))
    weighted, repeated = fitted(weights=weights), fitted(rng.permutation(X.repeat(weights, axis=0)))
    np.testing.assert_allclose(weighted.subcluster_centers_, repeated.subcluster_centers_)


def test_weights_alone_can_draw_the_shapes():
    grid = np.mgrid[-24:25, -24:25].reshape(2, -1).T.astype(float)
    radii = np.hypot(*grid.T)
    weights = 0.01 + np.exp(-(np.minimum(abs(radii - 8), abs(radii - 19)) ** 2) / 4)
    heavy = weights > 0.3
    assert ari(radii[heavy] > 13, fitted(grid, 2, weights).labels_[heavy]) == 1


@pytest.mark.parametrize("seed", range(4))
def test_uneven_weights_make_no_valleys(seed):
    rng = np.random.default_rng(seed)
    weights = rng.lognormal(0, 2, len(X))
    assert ari(TRUTH, fitted(weights=weights).labels_) == 1
    assert fitted(rng.random(X.shape), weights=weights).choice_.structure != "clear"


def test_cosine_sees_only_directions():
    rows = np.column_stack([X, np.full(len(X), 60)]) * np.random.default_rng(0).lognormal(size=(len(X), 1))
    model = fitted(np.vstack([rows, [0, 0, 0]]), metric="cosine")
    assert ari(TRUTH, model.labels_[:-1]) == 1
    np.testing.assert_allclose(np.linalg.norm(model.subcluster_centers_, axis=1), 1)


@pytest.mark.parametrize(
    "change", [lambda x: x * 1e-90, lambda x: x * 1e90, lambda x: x + 1e9, np.float32, np.round]
)
def test_units_and_rounding_do_not_matter(change):
    assert ari(TRUTH, fitted(change(X)).labels_) == 1


def test_a_wild_row_joins_a_cluster():
    assert ari(TRUTH, fitted(np.vstack([X, [1e12, 0]]), 3).labels_[:-1]) == 1


def test_sparse_rows_with_unused_columns_equal_dense_ones():
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((len(X), 100_000))], format="csr")
    model = fitted(wide, n_centers=80)
    assert ari(TRUTH, model.labels_) == 1
    assert (model.predict(wide) == model.labels_).all()


def test_dask_rows_are_linked_on_a_sample():
    array = pytest.importorskip("dask.array")
    rows, truth = rings(30_000)
    model = fitted(array.from_array(rows, chunks=(8000, 2)))
    assert ari(truth, labels := model.labels_.compute()) == 1
    assert (labels == model.predict(rows)).all()


def test_threads_do_not_change_the_model():
    rows = rings(30_000)[0]
    assert (fitted(rows, n_jobs=1).subcluster_centers_ == fitted(rows, n_jobs=2).subcluster_centers_).all()


@pytest.mark.parametrize("trim", [0.0, 0.3, "auto"])
@pytest.mark.parametrize("n", [1, 2, 3, 7, 40])
def test_few_rows_and_ties(n, trim):
    rows = np.column_stack([np.arange(n) % 5, np.arange(n) // 5])
    for k in {1, (n + 1) // 2, n} if trim != 0.3 else {1}:
        model = fitted(rows, k, trim=trim)
        assert set(model.labels_) - {-1} == set(range(k))
        assert (model.predict(rows) == model.labels_).all()
    assert fitted(rows, trim=trim).n_clusters_ == 1


def test_copies_of_a_few_points():
    rows = np.repeat([[0.0, 0], [1, 5], [9, 2]], 50, axis=0)
    assert fitted(rows).n_clusters_ == 3
    assert fitted(rows[:50]).n_clusters_ == 1
    with pytest.warns(ConvergenceWarning, match="distinct"):
        assert fitted(rows, 5).cluster_sizes_.tolist() == [50, 50, 50, 0, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_centers": 2001}, "from 1 to 2000"),
        ({"k": 9, "n_centers": 8}, "at most 8 centres"),
        ({"metric": "manhattan"}, "centres are means"),
        ({"trim": "most"}, "'trim' parameter"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fitted(**options)


def test_it_is_saved_and_pickled_whole(tmp_path):
    rows = cluttered(X, TRUTH, 0.1)[0]
    model = fitted(rows, trim="auto", n_centers=150)
    model.save(tmp_path / "m.npz")
    for same in (load(tmp_path / "m.npz"), pickle.loads(pickle.dumps(model))):
        assert same.get_params() == model.get_params()
        assert (same.predict(rows) == model.labels_).all()


def test_the_query_gives_the_same_labels():
    rows = pd.DataFrame(cluttered(X, TRUTH, 0.2)[0], columns=["x", "y"])
    model = fitted(rows, trim="auto", n_centers=60)
    with duckdb.connect() as database:
        database.register("pulses", rows.assign(place=range(len(rows))))
        found = database.sql(model.to_sql("pulses")).df().sort_values("place")
    assert (found["cluster"] == model.labels_).all()


@needs("gcc")
def test_the_header_gives_the_same_labels(tmp_path):
    rows = cluttered(X, TRUTH, 0.2)[0].astype(np.float32)
    model = fitted(rows, trim="auto")
    assert (Program(model.model_, tmp_path).predict(rows).labels == model.labels_).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([LinkedKMeans(), LinkedKMeans(3, trim="auto")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)
