import numpy as np
import pytest
from reference import blobs
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics as peer

from kentroid import metrics
from kentroid.data.sources import as_data
from kentroid.metrics import silhouette
from kentroid.metrics.strata import stratified_sample

SCIPY_NAMES = {"euclidean": "euclidean", "manhattan": "cityblock", "cosine": "cosine"}


def plain_silhouettes(distances, labels, weights):
    values = np.zeros(len(labels))
    for row, own in enumerate(labels):
        others = weights * (np.arange(len(labels)) != row)
        means = {
            j: np.average(distances[row], weights=w)
            for j in set(labels)
            if (w := others * (labels == j)).any()
        }
        if own in means:
            a, b = means.pop(own), min(means.values())
            values[row] = (b - a) / max(a, b) if max(a, b) else 0
    return values


def labelled(n, d, k, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.append(rng.integers(k - 1, size=n - 1), k - 1)  # the last cluster has one row
    return 3 * rng.normal(size=(k, d))[labels] + rng.normal(size=(n, d)), labels


@pytest.mark.parametrize("metric", SCIPY_NAMES)
@pytest.mark.parametrize(("n", "d", "k"), [(5, 2, 3), (131, 3, 4), (300, 37, 90), (700, 9, 5)])
def test_silhouettes_agree_with_scikit_learn(metric, n, d, k):
    X, labels = labelled(n, d, k)
    expected = peer.silhouette_samples(X, labels, metric=metric)
    assert metrics.silhouette_samples(X, labels, metric=metric) == pytest.approx(expected, abs=1e-6)
    assert metrics.silhouette_score(X, labels, metric=metric) == pytest.approx(expected.mean(), abs=1e-6)
    distances = cdist(X, X, SCIPY_NAMES[metric])
    assert metrics.silhouette_samples(distances, labels, metric="precomputed") == pytest.approx(
        expected, abs=1e-9
    )


@pytest.mark.parametrize("metric", SCIPY_NAMES)
@pytest.mark.parametrize("gap", [1e2, 1e4, 1e20])
def test_silhouettes_keep_their_digits_beside_a_far_cluster(metric, gap):
    X, labels = labelled(120, 3, 5)
    X[labels < 2] += min(gap, 1e4) if metric == "cosine" else gap
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    distances = cdist(unit, unit, "sqeuclidean") if metric == "cosine" else cdist(X, X, SCIPY_NAMES[metric])
    expected = plain_silhouettes(distances, labels, np.ones(len(X)))
    assert metrics.silhouette_samples(X, labels, metric=metric) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_scores_do_not_depend_on_the_unit(scale):
    X, labels = labelled(200, 4, 4)
    for score in (metrics.silhouette_score, metrics.calinski_harabasz_score, metrics.davies_bouldin_score):
        assert score(X * scale, labels) == pytest.approx(score(X, labels), rel=1e-6)


def test_weighted_silhouettes_leave_out_rows_that_do_not_count():
    X, labels = labelled(150, 4, 4)
    weights = np.random.default_rng(1).integers(4, size=150).astype(float)
    labels[:7] = -1
    counted = (weights > 0) & (labels >= 0)
    values = silhouette.silhouette_samples(as_data(X, weights), labels)
    assert np.isnan(values[~counted]).all()
    expected = plain_silhouettes(cdist(X[counted], X[counted]), labels[counted], weights[counted])
    assert values[counted] == pytest.approx(expected, abs=1e-6)


def test_silhouettes_do_not_depend_on_the_threads():
    X, labels = labelled(3000, 6, 7)
    one, three = (metrics.silhouette_samples(X, labels, n_jobs=n_jobs) for n_jobs in (1, 3))
    assert one.tobytes() == three.tobytes()


@pytest.mark.parametrize("name", ["calinski_harabasz_score", "davies_bouldin_score", "silhouette_score"])
@pytest.mark.parametrize(("n", "d", "k"), [(6, 1, 3), (500, 5, 8), (900, 70, 200)])
def test_scores_agree_with_scikit_learn(name, n, d, k):
    X, labels = labelled(n, d, k)
    ours, expected = getattr(metrics, name), pytest.approx(getattr(peer, name)(X, labels), rel=1e-6, abs=1e-6)
    assert ours(X, labels) == expected
    assert ours(X + 1e6, labels - 1) == expected
    assert ours(X.tolist(), [f"class {label}" for label in labels]) == expected
    assert ours(sparse.csr_matrix(X), labels) == expected


@pytest.mark.parametrize("name", ["calinski_harabasz_score", "davies_bouldin_score", "silhouette_score"])
@pytest.mark.parametrize("X", [np.ones((10, 2)), np.repeat([[1.0, 1], [3, 3]], 5, axis=0)])
def test_clusters_without_spread_score_as_in_scikit_learn(name, X):
    labels = np.repeat([0, 1], 5)
    assert getattr(metrics, name)(X, labels) == getattr(peer, name)(X, labels)


def test_sparse_cosine_silhouettes_equal_dense_ones():
    X, labels = labelled(200, 30, 4)
    X[np.abs(X) < 2] = 0
    expected = pytest.approx(metrics.silhouette_samples(X, labels, metric="cosine"), abs=1e-6)
    assert metrics.silhouette_samples(sparse.csr_array(X), labels, metric="cosine") == expected


def test_a_sampled_score_keeps_a_cluster_of_ten_beside_fifty_thousand():
    labels = np.repeat([0, 1], [50_000, 10])
    X = np.random.default_rng(0).normal(size=(len(labels), 2)) + 10 * labels[:, None]
    exact = 1 - np.sqrt(np.pi) / np.hypot(10, 10)  # nearly: two normal rows are sqrt(pi) apart on average
    for seed in range(20):
        estimate = metrics.silhouette_score(X, labels, sample_size=1000, random_state=seed)
        assert estimate == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_stratified_sample_stands_for_every_cluster(weighted):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat([0, 1, 2, 3], [9000, 1000, 40, 1]))
    weights = rng.lognormal(size=len(labels)) if weighted else None
    picked, shares = stratified_sample(labels, 500, rng, weights)
    assert 500 <= len(np.unique(picked)) == len(picked) < 540
    assert np.bincount(labels[picked])[2:].tolist() == [30, 1]
    assert np.bincount(labels[picked], shares) == pytest.approx(np.bincount(labels, weights))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": [0] * 20}, "Number of labels is 1"),
        ({"labels": range(20)}, "Number of labels is 20"),
        ({"labels": ["a", None] * 10}, "none missing"),
        ({"labels": [0, 1]}, "X has 20 rows"),
        ({"labels": [0, 1, np.nan, 1] * 5}, "NaN at row 2"),
        ({"X": np.full((20, 2), np.nan)}, "NaN at row 0, column 0"),
        ({"metric": "chebyshev"}, "'metric' parameter"),
        ({"metric": "precomputed"}, "square"),
        ({"X": np.ones((20, 20)), "metric": "precomputed"}, "diagonal"),
        ({"sample_size": 0}, "'sample_size' parameter"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        metrics.silhouette_score(**{"X": blobs(20, 2, 2), "labels": [0, 1] * 10} | change)
