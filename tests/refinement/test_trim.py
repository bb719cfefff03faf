import numpy as np
import pytest
import reference
from refinement.shapes import around, grid, missed
from scipy import sparse

from kentroid import KMeans
from kentroid.assign.trimmed import Trim, trim_threshold
from kentroid.data.sources import as_data


def cluttered(truth, size, seed):
    """The clusters, and 5% of uniform clutter over a box ten times as wide."""
    X = around(truth, size, seed)
    box = np.random.default_rng(seed).uniform(-5, 5, (len(X) // 20, X.shape[1]))
    return np.vstack([X, X.mean(axis=0) + box * np.ptp(X, axis=0)])


def plain_trimmed_lloyd(X, centers, dropped):
    while True:
        squared = reference.squared_distances(X, centers)
        labels = squared.argmin(axis=1)
        labels[squared.min(axis=1).argsort()[-dropped:]] = -1
        means = np.array([X[labels == j].mean(axis=0) for j in range(len(centers))])
        if np.array_equal(means, centers):
            return centers, labels, squared.min(axis=1)[labels >= 0].sum()
        centers = means


@pytest.mark.parametrize(("n", "d"), [(100, 1), (900, 3), (6_000, 4), (3_000, 40)])
def test_a_run_matches_the_reference(n, d):
    X = reference.blobs(n, d, 4)
    X[-5:] *= 1e9
    model = KMeans(5, init=X[:5], trim=0.29, tol=0).fit(X)
    centers, labels, inertia = plain_trimmed_lloyd(X, X[:5], n * 29 // 100)
    assert np.array_equal(model.labels_, labels)
    assert model.cluster_centers_ == pytest.approx(centers)
    assert model.inertia_ == pytest.approx(inertia, rel=1e-9)


def test_no_centre_is_spent_on_clutter():
    for seed in range(20):
        model = KMeans(25, trim=0.05, random_state=seed).fit(cluttered(grid(5), 80, seed))
        assert missed(model.cluster_centers_, grid(5)) == 0


@pytest.mark.parametrize(("d", "k", "size"), [(2, 9, 6_000), (30, 80, 60)])
def test_nor_on_a_sample_or_among_many_centres(d, k, size):
    truth = grid(3) if d == 2 else 3 * np.random.default_rng(0).normal(size=(k, d))
    model = KMeans(k, trim=0.05, random_state=0).fit(cluttered(truth, size, 0))
    assert missed(model.cluster_centers_, truth) == 0


@pytest.mark.parametrize("init", ["k-means++", "mst", "merge"])
def test_starts_pass_over_clutter_without_refinement(init):
    model = KMeans(9, init=init, refine=False, trim=0.05, random_state=0).fit(cluttered(grid(3), 100, 0))
    assert np.abs(model.cluster_centers_ - 10).max() < 13


def test_refinement_brings_centres_back_from_clutter():
    X = cluttered(grid(4), 80, 0)
    model = KMeans(16, init=X[-16:], refine=True, trim=0.05, random_state=0).fit(X)
    assert missed(model.cluster_centers_, grid(4)) == 0


def test_one_centre_takes_the_larger_cluster():
    X = around(np.array([[0.0], [50]]), [400, 600])
    model = KMeans(1, init=X[:1], refine=True, trim=0.4, random_state=0).fit(X)
    assert model.cluster_centers_[0] == pytest.approx(X[400:].mean())


@pytest.mark.filterwarnings("ignore:Number of distinct clusters")
@pytest.mark.parametrize("seed", range(48))
def test_labels_threshold_and_inertia_agree(seed):
    rng = np.random.default_rng(seed)
    n, share = int(rng.integers(8, 500)), rng.choice([0.001, 0.05, 0.3, 0.9])
    X = reference.blobs(n, 3, 4, seed)
    X = (X / 3).round() if seed % 2 else X.astype(np.float32)
    weights = np.r_[1, rng.integers(4, size=n - 1)] if seed % 3 == 0 else np.ones(n)
    metric = "cosine" if seed % 4 > 1 else "euclidean"
    given = sparse.csr_array(X) if seed % 5 == 0 else X
    sampled = n // 2 if seed % 7 == 0 else None
    model = KMeans(4, trim=share, metric=metric, max_samples=sampled, random_state=seed)
    model.fit(given, sample_weight=weights)

    assert np.array_equal(model.labels_, model.predict(given))
    weights = weights * X.any(axis=1) if metric == "cosine" else weights
    kept, distances = model.labels_ >= 0, model.transform(X.astype(float)).min(axis=1)
    at_threshold = np.isclose(distances, model.trim_threshold_)
    assert weights[~kept].sum() <= share * weights.sum() + 1e-9 < weights[~kept | at_threshold].sum()
    costs = distances if metric == "cosine" else distances**2
    assert model.inertia_ == pytest.approx((weights * costs)[kept].sum(), rel=1e-6, abs=1e-9)
    assert model.cluster_sizes_.sum() == np.count_nonzero(weights[kept])


def test_weights_equal_repeats():
    X, counts = cluttered(grid(2), 50, 0), np.random.default_rng(0).integers(4, size=210)
    weighted = KMeans(4, init=grid(2), trim=0.1, tol=0).fit(X, sample_weight=counts)
    repeated = KMeans(4, init=grid(2), trim=0.1, tol=0).fit(X.repeat(counts, axis=0))
    assert weighted.cluster_centers_ == pytest.approx(repeated.cluster_centers_)
    assert weighted.trim_threshold_ == pytest.approx(repeated.trim_threshold_)


def test_light_far_rows_are_trimmed_by_weight():
    weights = np.r_[np.ones(100), np.full(900, 1e-6)]
    assert trim_threshold(np.arange(1000.0), weights, 0.05) == pytest.approx(95)


def test_rows_whose_distances_round_alike_fall_on_one_side():
    X = np.array([[0, 0], [1, 0], [1, 2.0**-26]])  # the last one's squared length is just above 1
    partition = as_data(X).constrained(Trim(0.34)).partition(1)
    partition.assign(np.zeros((1, 2)))
    assert np.array_equal(partition.labels() < 0, np.linalg.norm(X, axis=1) > 1)


def test_without_trim_no_row_is_too_far():
    model = KMeans(4, random_state=0).fit(around(grid(2), 20))
    assert model.trim_threshold_ == np.inf
    assert model.predict([[1e9, 1e9]])[0] >= 0


def test_the_outlier_score_is_relative_to_each_clusters_spread():
    X = np.array([[-1.0], [1], [90], [110]])
    model = KMeans(2, random_state=0).fit(X)
    assert model.outlier_score([[0], [4], [140]]) == pytest.approx([0, 4, 4])


def test_rows_on_other_machines_are_refused():
    with pytest.raises(ValueError, match="trim needs the rows on one machine"):
        KMeans(2, trim=0.05).fit(pytest.importorskip("dask.array").ones((9, 2)))
