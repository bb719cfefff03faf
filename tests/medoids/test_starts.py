import numpy as np
import pytest
from reference import blobs
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.stats import norm

from kentroid import KMeans, KMedoids
from kentroid.data.sources import as_data
from kentroid.init import STARTS, linking
from kentroid.init.mst import spanning_tree
from kentroid.kernels.threads import Threads

NAMES = ("first", "gaussian", "mst", "merge")


def start(name, X, k, weights=None, seed=0, **options):
    return STARTS[name](as_data(X, weights, **options), k, np.random.default_rng(seed))


def in_order(points):
    return points[np.lexsort(points.T)]


def replayed(X, k, method):
    """The centres after SciPy's first n - k merges. Cutting by height would be wrong for median linkage."""
    nodes = {at: (point, 1) for at, point in enumerate(X.astype(float))}
    for at, (a, b, _, _) in enumerate(linkage(X, method)[: len(X) - k], len(X)):
        (p, m), (q, n) = nodes.pop(a), nodes.pop(b)
        nodes[at] = ((p + q) / 2 if method == "median" else (m * p + n * q) / (m + n), m + n)
    return np.array([point for point, _ in nodes.values()])


def scattered(kind, n, d, rng):
    X = rng.normal(size=(n, d))
    if kind == "blobs":
        return X + 30 * rng.normal(size=(12, d))[rng.integers(12, size=n)]
    if kind == "beyond float32":
        return X + 1e9 * rng.normal(size=(3, d))[rng.integers(3, size=n)]
    if kind == "outlier":
        X[0] = 1e40
    return X * {"tiny": 1e-100, "huge": 1e100}.get(kind, 1)


@pytest.mark.parametrize(("name", "method"), [("mst", "single"), ("merge", "median")])
@pytest.mark.parametrize("kind", ["noise", "blobs", "beyond float32", "outlier", "tiny", "huge"])
@pytest.mark.parametrize(("n", "d", "k"), [(2, 3, 1), (9, 1, 4), (65, 2, 7), (700, 3, 20), (600, 37, 5)])
def test_linking_starts_agree_with_scipy(name, method, kind, n, d, k):
    X = scattered(kind, n, d, np.random.default_rng(n))
    np.testing.assert_allclose(in_order(start(name, X, k)), in_order(replayed(X, k, method)), rtol=1e-9)


@pytest.mark.parametrize(("values", "d"), [(1, 2), (3, 2), (30, 2), (2, 12)])
def test_the_tree_is_minimal_among_ties_and_copies(values, d):
    X = np.random.default_rng(d).integers(values, size=(900, d)).astype(float)
    edges, squared = spanning_tree(X, Threads())
    np.testing.assert_array_equal(squared, ((X[edges[:, 0]] - X[edges[:, 1]]) ** 2).sum(axis=1))
    np.testing.assert_allclose(np.sqrt(np.sort(squared)), linkage(X, "single")[:, 2])


@pytest.mark.parametrize("name", ["mst", "merge"])
def test_linking_treats_weights_as_repeats(name):
    X, counts = blobs(300, 3, 5), np.random.default_rng(0).integers(12, size=300)
    repeated = start(name, X.repeat(counts, axis=0), 6)
    np.testing.assert_allclose(in_order(start(name, X, 6, counts)), in_order(repeated))


@pytest.mark.parametrize("name", ["mst", "merge"])
def test_large_inputs_are_linked_on_a_seeded_sample(name, monkeypatch):
    monkeypatch.setattr(linking, "EXACT_ROWS", 200)
    X = blobs(3000, 2, 4, spread=100)
    assert np.array_equal(start(name, X, 4), start(name, X, 4))
    assert not np.array_equal(start(name, X, 4), start(name, X, 4, seed=1))
    np.testing.assert_allclose(in_order(start(name, X, 4)), in_order(replayed(X, 4, "single")), atol=3)


@pytest.mark.parametrize("name", ["mst", "merge"])
def test_threads_do_not_change_a_bit(name):
    X = blobs(2500, 24, 6).round()
    assert np.array_equal(start(name, X, 9, n_jobs=1), start(name, X, 9, n_jobs=5))


@pytest.mark.parametrize("name", ["mst", "merge"])
def test_a_wide_sparse_matrix_is_not_unpacked(name):
    with pytest.raises(ValueError, match="20,000 x 50,000 sparse values"):
        start(name, sparse.eye_array(20_000, 50_000, format="csr"), 3)


def test_first_takes_the_first_rows():
    X = blobs(20, 3, 2)
    assert np.array_equal(start("first", X, 4), X[:4])


def test_gaussian_follows_the_normal_density():
    X = np.arange(4.0)[:, None]
    drawn = [start("gaussian", X, 1, seed=seed)[0, 0] for seed in range(4000)]
    odds = np.diff(norm.cdf(np.linspace(0, 1, 5)))
    np.testing.assert_allclose(np.bincount(np.int64(drawn)) / 4000, odds / odds.sum(), atol=0.02)
    assert sorted(start("gaussian", X, 4)[:, 0]) == [0, 1, 2, 3]


@pytest.mark.parametrize("name", NAMES)
def test_rows_of_no_weight_play_no_part(name):
    X, weights = blobs(60, 2, 3), np.arange(60) % 3
    np.testing.assert_allclose(
        start(name, X, 5, weights), start(name, X[weights > 0], 5, weights[weights > 0])
    )
    assert start(name, X, 5, np.arange(60) < 2).shape == (5, 2)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("estimator", [KMeans, KMedoids])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_every_start_fills_every_cluster(name, estimator, metric):
    X = blobs(40, 3, 4).repeat(8, axis=0).astype(np.float32)
    model = estimator(6, init=name, metric=metric, max_iter=1, random_state=0).fit(X)
    assert model.cluster_sizes_.all()
    assert np.array_equal(model.labels_, model.predict(X))
