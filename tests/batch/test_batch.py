import tracemalloc

import numpy as np
import pytest
import reference

from kentroid import k_means, k_means_batch

RNG = np.random.default_rng(0)
SMALL = np.stack([reference.blobs(300, 3, 5, seed) for seed in range(4)])
COLUMNS = RNG.standard_t(3, (70, 1000, 1)).astype(np.float32)
CODEBOOKS = RNG.normal(size=(16_000, 27)).astype(np.float32).reshape(-1, 3, 9).transpose(1, 0, 2)


def assert_exact(X, result, weights=1.0):
    for rows, own, *fitted in zip(X, np.broadcast_to(weights, X.shape[:2]), *result, strict=True):
        squared = reference.squared_distances(rows, fitted[0])
        assert np.array_equal(fitted[1], squared.argmin(axis=1))
        assert fitted[2] == pytest.approx(own @ squared.min(axis=1), rel=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("X", "k"), [(SMALL, 5), (COLUMNS, 7), (CODEBOOKS, 64)], ids=["small", "columns", "codebooks"]
)
def test_labels_are_exact_and_threads_change_no_bit(X, k, weighted):
    weights = np.random.default_rng(1).integers(4, size=X.shape[:2]) if weighted else None
    one, three = (k_means_batch(X, k, sample_weight=weights, random_state=0, n_jobs=jobs) for jobs in (1, 3))
    assert [part.shape for part in one] == [(len(X), k, X.shape[2]), X.shape[:2], X.shape[:1]]
    assert all(map(np.array_equal, one, three))
    assert_exact(X, one, weights if weighted else 1.0)


@pytest.mark.parametrize(
    "options", [{}, {"init": "random", "n_init": 2}, {"metric": "cosine"}, {"metric": "manhattan"}]
)
def test_small_problems_get_the_fit_of_k_means(options):
    for rows, *fitted in zip(SMALL, *k_means_batch(SMALL, 5, random_state=3, **options), strict=True):
        assert all(map(np.array_equal, fitted, k_means(rows, 5, random_state=3, **options)))


def test_given_centres_are_where_lloyd_starts():
    centers = k_means_batch(SMALL, 5, init=SMALL[:, :5], tol=0).centers
    for rows, found in zip(SMALL, centers, strict=True):
        assert found == pytest.approx(reference.lloyd(rows, rows[:5])[0])


def test_columns_are_optimal_and_their_centres_rise():
    weights = np.random.default_rng(2).random(1000) * 1e200
    centers, _, inertias = k_means_batch(COLUMNS, 16, sample_weight=weights)
    assert (np.diff(centers[:, :, 0]) > 0).all()
    assert inertias == pytest.approx([k_means(rows, 16, sample_weight=weights)[2] for rows in COLUMNS])


def test_a_column_of_few_values_repeats_its_last_centre():
    X = np.array([[3, 1, 3, 1, 2], [0, 0, 0, 0, 0]], np.int8)[:, :, None]
    centers, labels, inertias = k_means_batch(X, 4, sample_weight=[1, 1, 1, 1, 0])
    assert centers[:, :, 0].tolist() == [[1, 3, 3, 3], [0, 0, 0, 0]]
    assert labels.tolist() == [[1, 0, 1, 0, 0], [0] * 5]
    assert not inertias.any()


@pytest.mark.parametrize("kind", ["shuffled", "sorted", "offset", "weighted", "cosine"])
def test_codebooks_come_close_to_the_full_fit(kind):
    rows, options = CODEBOOKS[0].astype(np.float64), {"random_state": 0}
    if kind == "sorted":
        rows = rows[rows[:, 0].argsort()]
    elif kind == "offset":
        rows += 1e9
    elif kind == "weighted":
        options["sample_weight"] = np.exp(rows[:, 0]) * (rows[:, 1] > 0)
    elif kind == "cosine":
        options["metric"] = "cosine"
    quick, full = (k_means_batch(rows[None], 64, refine=refine, **options) for refine in ("auto", True))
    assert full.inertias[0] == k_means(rows, 64, **options)[2]
    assert quick.inertias[0] < 1.02 * full.inertias[0]
    assert len(set(quick.labels[0])) == 64


def test_a_strided_view_is_not_copied_whole():
    X = np.random.default_rng(3).random((16_000, 1024), np.float32)
    view = X.reshape(-1, 32, 32).transpose(1, 0, 2)
    k_means_batch(view[:1], 64)
    tracemalloc.start()
    k_means_batch(view, 64, n_jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 3


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize(
    ("value", "weight", "message"),
    [
        (np.nan, 1, "problem 2.*NaN at row 4"),
        (1e200, 1, "problem 2.*too large to square"),
        (0, -1, "problem 2.*row 4 has -1"),
        (0, np.nan, "problem 2.*row 4 has nan"),
    ],
)
def test_a_bad_value_is_named_with_its_problem(d, value, weight, message):
    X, weights = SMALL[:, :, :d].copy(), np.ones(SMALL.shape[:2])
    X[2, 4, 0], weights[2, 4] = value, weight
    with pytest.raises(ValueError, match=message):
        k_means_batch(X, 3, sample_weight=weights)


@pytest.mark.parametrize(
    ("X", "k", "options", "message"),
    [
        (SMALL[0], 3, {}, r"X\[:, :, None\]"),
        (COLUMNS, 1001, {}, "should be >= n_clusters"),
        (COLUMNS, "auto", {}, "n_clusters"),
        (COLUMNS, 3, {"sample_weight": np.zeros(1000)}, "non-zero"),
        (SMALL, 3, {"sample_weight": np.ones(4)}, "sample_weight.shape"),
        (SMALL, 3, {"init": SMALL[:, :2]}, "init.shape"),
    ],
)
def test_bad_arguments_are_refused(X, k, options, message):
    with pytest.raises(ValueError, match=message):
        k_means_batch(X, k, **options)


def test_no_problems_give_empty_results():
    assert k_means_batch(SMALL[:0], 2).centers.shape == (0, 2, 3)


@pytest.mark.parametrize("d", [1, 2])
def test_too_many_clusters_are_refused_before_their_memory_is_taken(d):
    with pytest.raises(ValueError, match="n_samples=5 should be >= n_clusters"):
        k_means_batch(np.ones((3, 5, d)), 10**15)
