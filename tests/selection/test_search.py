"""Ranges, criteria, options and the result of a search over k."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from selection.groups import around, centers, grid
from sklearn import base, metrics

from kentroid import KMeans, KMedoids, choose_k
from kentroid.selection import CRITERIA

pytestmark = pytest.mark.filterwarnings("error")

FIVE = around(centers(5, 8))
TWELVE = around(grid(4, 3))


def choose(X, *k, **options):
    return choose_k(X, *k, random_state=0, **options)


@pytest.mark.parametrize("X", [TWELVE, around(centers(12, 2)), around(centers(12, 10))])
def test_a_range_without_the_elbow_says_so(X):
    choice = choose(X, range(4, 12))
    assert choice.at_edge
    assert "edge of the range" in choice.reason
    assert "k=12" in choice.reason
    assert choice.scores["k"].tolist() == list(range(4, 12))


@pytest.mark.parametrize(
    ("k", "chosen", "at_edge"),
    [
        (range(4, 12), 11, True),
        (range(14, 20), 14, True),
        (range(2, 13), 12, True),
        (range(20, 1, -1), 12, False),
        ((2, 15), 12, False),
        ([30, 3, 12, 7], 12, False),
        (np.arange(5, 30, 5), 15, False),
        (range(100, 301, 100), 100, True),
        (range(1, 3), 2, True),
    ],
)
def test_ranges(k, chosen, at_edge):
    choice = choose(TWELVE, k)
    assert (choice.k, choice.at_edge, choice.weak) == (chosen, at_edge, chosen != 12)
    assert choice.model.n_clusters_ == chosen
    assert (np.diff(choice.scores["inertia"]) < 0).all()


def test_a_range_ends_at_the_number_of_distinct_rows():
    assert choose(FIVE[::20], range(1, 10**9)).scores["k"].tolist() == list(range(1, 16))


def test_a_range_without_one_splits_noise_and_says_so():
    choice = choose(np.random.default_rng(0).normal(size=(500, 3)), (2, 6))
    assert 2 <= choice.k <= 6
    assert choice.weak
    assert "no clear cluster structure" in choice.reason


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("k", [None, range(1, 11)])
def test_criteria(criterion, k):
    choice = choose(around(10 * np.eye(4)), k, criterion=criterion)
    assert (choice.k, choice.criterion, choice.weak) == (4, criterion, False)
    assert choice.runner_up not in (None, 4)
    assert criterion in ("auto", *choice.scores)
    assert len({len(column) for column in choice.scores.values()}) == 1


def test_the_gap_statistic_finds_no_clusters_in_a_cube():
    assert choose(np.random.default_rng(0).random((300, 5)), range(1, 8), criterion="gap").k == 1


def test_the_table_holds_the_scores_of_the_fits():
    choice = choose(FIVE, (5, 14), criterion="silhouette")
    line = {name: column[0] for name, column in choice.scores.items()}
    assert line["inertia"] == choice.model.inertia_
    for name in ("silhouette", "calinski_harabasz", "davies_bouldin"):
        assert line[name] == pytest.approx(getattr(metrics, f"{name}_score")(FIVE, choice.model.labels_))
    cold = [KMeans(k, random_state=0).fit(FIVE).inertia_ for k in choice.scores["k"]]
    assert choice.scores["inertia"] == pytest.approx(cold, rel=0.02)


@pytest.mark.parametrize("options", [{}, {"trim": 0.05}, {"criterion": "silhouette"}, {"method": "swap"}])
def test_one_seed_gives_one_answer_on_any_threads(options):
    X = around(centers(4, 6), 600 if "method" in options else 5000)
    one, three = (choose(X, n_jobs=n_jobs, **options) for n_jobs in (1, 3))
    assert one.model.cluster_centers_.tobytes() == three.model.cluster_centers_.tobytes()
    assert all(one.scores[name].tobytes() == three.scores[name].tobytes() for name in one.scores)


def test_a_large_input_keeps_a_small_far_cluster_and_is_fitted_whole():
    sizes = [60_000, 40_000, 20]
    X = around([[0, 0], [10, 0], [0, 300]], sizes).astype(np.float32)
    choice = choose(X)
    assert choice.model.cluster_sizes_.tolist() == sizes
    assert choice.scores["inertia"][2] == pytest.approx(choice.model.inertia_, rel=0.05)


def test_weights_count():
    weights = np.repeat([1, 3, 0, 2, 0], 60)
    choice = choose(FIVE, sample_weight=weights)
    assert choice.k == 3
    repeated = choose(np.repeat(FIVE, weights, axis=0))
    assert choice.scores["inertia"][:3] == pytest.approx(repeated.scores["inertia"][:3])


@pytest.mark.parametrize("d", [20, 400])
def test_cosine_sees_directions(d):
    rng = np.random.default_rng(0)
    choice = choose(around(centers(6, d, 40)) * rng.lognormal(size=(360, 1)), metric="cosine")
    assert choice.k == 6
    assert choice.scores["inertia"][5] == choice.model.inertia_
    assert choose(rng.normal(size=(300, d)), metric="cosine").k == 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sparse_topics(metric):
    rng = np.random.default_rng(0)
    topics = np.arange(600) % 4
    words = np.where(
        rng.random((600, 30)) < 0.5,
        50 * topics[:, None] + rng.integers(50, size=(600, 30)),
        rng.integers(5000, size=(600, 30)),
    )
    X = sparse.csr_array((np.ones(words.size), (np.arange(words.size) // 30, words.ravel())))
    choice = choose(X, metric=metric)
    assert metrics.adjusted_rand_score(topics, choice.model.labels_) == 1
    assert choice.scores["inertia"][0] == pytest.approx(KMeans(1, metric=metric).fit(X).inertia_, rel=1e-6)


def test_dask_rows():
    array = pytest.importorskip("dask.array")
    assert KMeans("auto", random_state=0).fit(array.from_array(FIVE, chunks=(100, -1))).n_clusters_ == 5


@pytest.mark.parametrize("method", ["swap", "alternate"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "precomputed"])
def test_medoids(metric, method):
    def given(X):
        return cdist(X, X) if metric == "precomputed" else X

    model = KMedoids("auto", metric=metric, method=method, random_state=0).fit(given(FIVE))
    assert sorted(model.medoid_indices_ // 60) == [0, 1, 2, 3, 4]
    assert model.choice_.scores["inertia"][4] == model.inertia_
    noise = choose(given(np.random.default_rng(0).random((200, 3))), metric=metric, method=method)
    assert isinstance(noise.model, KMedoids)
    assert noise.k == 1


@pytest.mark.parametrize(
    "options",
    [
        {"init": "first"},
        {"init": "random", "n_init": 2},
        {"refine": False},
        {"max_samples": 200},
        {"max_iter": 2},
    ],
)
def test_a_poor_start_or_a_budget_does_not_bend_the_curve(options):
    choice = choose(TWELVE, **options)
    assert choice.model.cluster_sizes_.tolist() == [60] * 12
    assert choice.model.get_params().items() >= options.items()


def test_a_callable_start_is_tried_at_the_chosen_k():
    asked = []

    def start(X, k, random_state):
        asked.append(k)
        return X[:k]

    choose(FIVE, init=start, n_init=1)
    assert asked == [5]


def test_auto_is_a_parameter_like_any_other():
    model = KMeans("auto", random_state=0).fit(FIVE)
    assert (model.n_clusters, model.n_clusters_, model.choice_.k) == ("auto", 5, 5)
    assert (model.labels_ == model.predict(FIVE)).all()
    assert base.clone(model).fit(TWELVE).n_clusters_ == 12
    assert pickle.loads(pickle.dumps(model)).choice_.reason == model.choice_.reason
    assert model.set_params(n_clusters=2).fit(FIVE).choice_ is None


def test_the_result_prints_plots_and_renders():
    from matplotlib.figure import Figure

    choice = choose(FIVE)
    assert base.clone(choice.model).n_clusters == 5
    assert choice.reason in repr(choice)
    ax = choice.plot(Figure().subplots(), score="davies_bouldin")
    assert ax.lines[0].get_ydata() == pytest.approx(choice.scores["davies_bouldin"], nan_ok=True)
    html = choice._repr_html_()
    assert "image/png" in html
    assert html.count("<tr") == len(choice.scores["k"]) + 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 5}, "'k' parameter"),
        ({"k": range(5)}, "'k' parameter"),
        ({"k": (8, 2)}, "'k' parameter"),
        ({"k": [2.5, 3]}, "'k' parameter"),
        ({"k": range(400, 410)}, "n_samples=300"),
        ({"k": range(2, 5), "X": np.ones((9, 2))}, "distinct rows"),
        ({"k": range(2, 700), "X": TWELVE}, "at most 512 values"),
        ({"criterion": "bic"}, "'criterion' parameter"),
        ({"init": FIVE[:5]}, "array as 'init'"),
        ({"n_clusters": 3}, "as 'k'"),
        ({"X": np.where(FIVE > 1e9, 0, np.nan)}, "NaN at row 0"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        choose_k(**{"X": FIVE} | options)


def test_a_pair_is_not_taken_for_two_values_of_k():
    with pytest.raises(ValueError, match=r"choose_k\(X, \(2, 10\)\)"):
        KMeans((2, 10)).fit(FIVE)
