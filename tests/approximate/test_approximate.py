import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from kentroid import KMeans, load
from kentroid.cli import main
from kentroid.data.dense import DenseData
from kentroid.data.sources import as_data
from kentroid.kernels.solvers import bisection, nearby
from kentroid.solvers.nearby import Clustering


def approximate(k, **options):
    return KMeans(k, **{"algorithm": "approximate", "random_state": 0} | options)


def squared(X, centers):
    return ((X[:, None].astype(float) - centers) ** 2).sum(axis=2)


def inputs():
    rng = np.random.default_rng(0)
    normal, group = rng.normal(size=(3000, 37)), rng.integers(12, size=3000)
    return {
        "wide": normal.astype(np.float32),
        "plane": rng.random((3000, 2)),
        "skewed": np.exp(3 * normal[:, :3]),
        "offset": normal[:, :5] + 1e9,
        "far apart": normal[:, :3] + 1e10 * rng.normal(size=(12, 3))[group],
        "huge": 1e140 * normal[:, :4],
        "small": 1e-140 * normal[:, :4],
        "one far row": np.vstack([np.full(4, 1e30), normal[:, :4]]),
        "bytes": rng.integers(256, size=(3000, 9), dtype=np.uint8),
        "halves": normal[:, :20].astype(np.float16),
        "mostly copies": np.vstack([np.zeros((2700, 6)), normal[:300, :6]]),
        "sorted": np.sort(normal[:, :2], axis=0),
    }


@pytest.mark.parametrize("name", inputs())
def test_labels_are_exact_and_the_inertia_is_near_that_of_lloyd(name):
    X, k = inputs()[name], 150
    model = approximate(k).fit(X)
    costs = squared(X, model.cluster_centers_)
    assert np.array_equal(model.labels_, costs.argmin(axis=1))
    assert model.inertia_ == pytest.approx(costs.min(axis=1).sum(), rel=1e-9)
    assert model.cluster_sizes_.min() > 0
    assert model.inertia_ < 1.08 * KMeans(k, refine=False, random_state=0).fit(X).inertia_


@pytest.mark.parametrize(("n", "k"), [(1, 1), (2, 2), (5, 1), (5, 3), (40, 39), (40, 40), (300, 200)])
def test_tiny_inputs_fill_every_cluster(n, k):
    X = np.random.default_rng(n).normal(size=(n, 3))
    model = approximate(k).fit(X)
    assert len(set(model.labels_)) == k
    assert np.array_equal(model.labels_, model.predict(X))


def test_too_few_different_rows_each_get_a_centre():
    X = np.random.default_rng(0).normal(size=(7, 3))[np.arange(2000) % 7]
    with pytest.warns(ConvergenceWarning):
        model = approximate(40).fit(X)
    assert model.inertia_ == 0


def test_a_few_far_rows_among_many_get_centres():
    X = np.random.default_rng(0).normal(size=(200_000, 2))
    X[[5, 70_000, 150_000]] += [[1e4, 0], [0, 1e4], [-1e4, 0]]
    assert approximate(20).fit(X).cluster_sizes_[-3:].tolist() == [1, 1, 1]


def test_threads_change_no_bit():
    X = np.random.default_rng(0).normal(size=(20_000, 48)).astype(np.float32)
    one, *others = (approximate(300, n_jobs=jobs).fit(X) for jobs in (1, 2, 7))
    for other in others:
        assert np.array_equal(one.cluster_centers_, other.cluster_centers_)
        assert np.array_equal(one.labels_, other.labels_)


def test_weights_draw_the_centres():
    X = np.random.default_rng(0).random((6000, 2))
    weights = np.select([X[:, 0] < 0.4, X[:, 0] < 0.8], [100.0, 1.0], 0.0)
    model = approximate(100).fit(X, sample_weight=weights)
    assert model.cluster_centers_[:, 0].max() < 0.8
    assert (
        model.inertia_
        < 1.08 * KMeans(100, refine=False, random_state=0).fit(X, sample_weight=weights).inertia_
    )


def test_cosine_ignores_lengths_and_rows_of_zeros():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 10)).astype(np.float32)
    X[:3] = 0
    model = approximate(80, metric="cosine").fit(X)
    stretched = approximate(80, metric="cosine").fit(X * 2.0 ** rng.integers(-9, 9, (3000, 1)))
    assert np.array_equal(model.labels_, stretched.labels_)
    assert np.allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
    assert np.array_equal(model.labels_, (X @ model.cluster_centers_.T).argmax(axis=1))
    assert model.inertia_ < 1.05 * KMeans(80, metric="cosine", refine=False, random_state=0).fit(X).inertia_


def test_a_memory_map_with_max_samples_labels_every_row(tmp_path):
    X = inputs()["wide"]
    np.save(tmp_path / "rows.npy", X)
    mapped = approximate(50, max_samples=1000).fit(np.load(tmp_path / "rows.npy", mmap_mode="r"))
    assert np.array_equal(mapped.labels_, approximate(50, max_samples=1000).fit(X).predict(X))


def test_trimmed_rows_get_no_centres():
    rng = np.random.default_rng(0)
    X = np.vstack([rng.normal(size=(3000, 3)), 1000 * rng.normal(size=(30, 3))])
    model = approximate(40, trim=0.02).fit(X)
    assert (model.labels_[3000:] == -1).all()
    assert np.abs(model.cluster_centers_).max() < 5


def test_given_centres_are_improved_in_their_order():
    X = inputs()["plane"]
    model = approximate(60, init=X[:60]).fit(X)
    assert model.inertia_ < 0.7 * squared(X, X[:60]).min(axis=1).sum()
    assert np.linalg.norm(model.cluster_centers_ - X[:60], axis=1).mean() < 0.1


@pytest.mark.parametrize("start", [np.zeros((30, 2)), 100 + np.arange(60).reshape(30, 2)])
def test_centres_that_start_without_rows_are_trained_too(start):
    X = inputs()["plane"]
    assert approximate(30, init=start).fit(X).inertia_ < 1.3 * approximate(30).fit(X).inertia_


@pytest.mark.parametrize("name", ["plane", "skewed", "far apart", "mostly copies"])
def test_very_many_centres_seek_neighbours_in_nearby_cells(name, monkeypatch):
    X, searched, search = inputs()[name], [], DenseData.few_nearest

    def counted(rows, centers, count):
        searched.append(len(centers))
        return search(rows, centers, count)

    monkeypatch.setattr("kentroid.solvers.nearby._CELL", 32)
    monkeypatch.setattr("kentroid.solvers.nearby._POOL", 512)
    monkeypatch.setattr(DenseData, "few_nearest", counted)
    indices, costs = Clustering(as_data(X), np.arange(len(X), dtype=np.int32), X).neighbours
    assert max(searched) == 512
    assert np.allclose(costs, ((X[:, None] - X[indices]) ** 2).sum(axis=2))
    assert np.isclose(costs[::10, :5], np.sort(squared(X[::10], X))[:, :5]).mean() > 0.9


def test_an_iteration_follows_hartigans_rule_among_the_neighbours():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(2000, 45)), rng.uniform(1, 2, 2000)
    labels = (X @ rng.choice([-1, 1], (45, 100))).argmax(axis=1).astype(np.int32)
    clustering = Clustering(as_data(X, weights), labels, X[:100])
    costs, neighbours = squared(X, clustering.centers), clustering.neighbours.indices
    masses, own = np.bincount(labels, weights), np.eye(100, dtype=bool)[labels]
    costs *= masses / (masses + np.where(own, -1, 1) * weights[:, None])
    met = own.copy()
    np.put_along_axis(met, neighbours[labels].astype(int), True, axis=1)
    assert clustering.move_rows() > 0
    assert np.array_equal(clustering.labels, np.where(met, costs, np.inf).argmin(axis=1))
    assert clustering.inertia == pytest.approx(
        clustering.weights @ ((X - clustering.centers[clustering.labels]) ** 2).sum(axis=1)
    )


def test_what_it_cannot_do_is_refused():
    X = inputs()["plane"]
    with pytest.raises(ValueError, match="approximate algorithm needs a dense array"):
        approximate(3).fit(sparse.csr_array(X))
    with pytest.raises(ValueError, match="approximate algorithm needs a metric whose centres are means"):
        approximate(3, metric="manhattan").fit(X)


def test_the_command_gives_the_estimators_centres(tmp_path):
    X = inputs()["wide"]
    np.save(tmp_path / "rows.npy", X)
    options = ["-k", "50", "--algorithm", "approximate", "--scale", "none", "--seed", "0", "--no-report"]
    assert main(["fit", str(tmp_path / "rows.npy"), "-o", str(tmp_path / "out"), *options]) == 0
    loaded = load(tmp_path / "out" / "model.npz")
    assert loaded.algorithm == "approximate"
    assert np.array_equal(loaded.predict(X), approximate(50).fit(X).labels_)


def separate_groups(k, d):
    """Rows, and the inertia of their true groups."""
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(k, 20, d))
    rows = noise + 10 * rng.normal(size=(k, 1, d))
    return rng.permutation(rows.reshape(-1, d)), noise.var(axis=1).sum() * 20


def test_separate_groups_each_get_a_centre():
    X, best = separate_groups(400, 16)
    assert approximate(400).fit(X).inertia_ == pytest.approx(best, rel=0.01)


def test_refining_lowers_the_inertia():
    X = inputs()["bytes"]
    assert approximate(200, refine=True).fit(X).inertia_ < 0.99 * approximate(200).fit(X).inertia_


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_default_fit_at_a_large_k_ends_where_lloyd_stops(metric, monkeypatch):
    X = np.random.default_rng(0).normal(size=(5000, 80)) * 0.9 ** np.arange(80)
    plain = KMeans(500, metric=metric, refine=False, random_state=0).fit(X)
    monkeypatch.setattr("kentroid.init.plus_plus.plus_plus_indices", None)  # too slow at this k
    model, threaded = (KMeans(500, metric=metric, tol=0, random_state=0, n_jobs=n).fit(X) for n in (1, 3))
    again = KMeans(500, metric=metric, init=model.cluster_centers_, tol=0).fit(X)
    assert np.array_equal(again.labels_, model.labels_)
    assert np.array_equal(threaded.cluster_centers_, model.cluster_centers_)
    assert model.inertia_ < plain.inertia_


def test_the_default_fit_at_a_large_k_with_few_different_rows():
    X = np.random.default_rng(0).normal(size=(550, 80)).repeat(3, axis=0)
    assert KMeans(500, random_state=0).fit(X).cluster_sizes_.min() == 3
    assert KMeans(550, random_state=0).fit(X).inertia_ == 0
    with pytest.warns(ConvergenceWarning):
        assert KMeans(600, random_state=0).fit(X).inertia_ == 0


def test_no_step_is_too_long_for_ctrl_c(monkeypatch):
    """The work of each call of a kernel is counted, since a clock is unreliable."""
    X, largest = np.random.default_rng(0).normal(size=(20_000, 16)), []
    monkeypatch.setattr("kentroid.kernels.threads.LONGEST_TASK", 1_000_000)
    move_rows, cut_clusters = nearby.move_rows, bisection.cut_clusters
    monkeypatch.setattr(nearby, "move_rows", lambda *a: (largest.append(a[4] - a[3]), move_rows(*a)))
    monkeypatch.setattr(
        bisection, "cut_clusters", lambda *a: (largest.append(np.diff(a[3][:, :2]).sum()), cut_clusters(*a))
    )
    approximate(200, n_jobs=1).fit(X)
    assert 0 < max(largest) < len(X)
