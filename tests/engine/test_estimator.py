"""KMeans as scikit-learn's programs use it."""

import pickle

import numpy as np
import pandas as pd
import pytest
import reference
import sklearn.cluster
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from kentroid import KMeans
from kentroid.data.sources import as_data
from kentroid.init.plus_plus import plus_plus

X = reference.blobs(200, 3, 4)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learns_checks():
    failed = {
        result["check_name"]
        for result in check_estimator(KMeans(), on_fail=None)
        if result["status"] == "failed"
    }
    assert failed <= {f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")}


def test_the_same_start_gives_scikit_learns_result():
    ours, theirs = (kind(6, init=X[:6], n_init=1, tol=0).fit(X) for kind in (KMeans, sklearn.cluster.KMeans))
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.transform(X), theirs.transform(X))
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.score(X[:50], sample_weight=np.arange(50)) == pytest.approx(
        theirs.score(X[:50], None, np.arange(50))
    )


def test_converged_says_whether_max_iter_cut_the_run_short():
    assert KMeans(9, init=X[:9]).fit(X).converged_
    assert not KMeans(9, init=X[:9], max_iter=1).fit(X).converged_


def test_data_frames_keep_their_names():
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    model = KMeans(2, random_state=0).set_output(transform="pandas").fit(frame)
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    assert model.transform(frame).columns.tolist() == ["kmeans0", "kmeans1"]
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[["b", "a", "c"]])
    assert not hasattr(model.fit(X), "feature_names_in_")


def test_pipelines_searches_clones_and_pickles():
    pipeline = make_pipeline(StandardScaler(), KMeans(random_state=0, algorithm="elkan", copy_x=False))
    search = GridSearchCV(pipeline, {"kmeans__n_clusters": [2, 4]}, cv=2).fit(X)
    assert search.best_params_ == {"kmeans__n_clusters": 4}
    for twin in (pickle.loads(pickle.dumps(search.best_estimator_)), clone(search.best_estimator_).fit(X)):
        np.testing.assert_array_equal(twin.predict(X), search.predict(X))


def test_predict_follows_replaced_centres():
    model = KMeans(4, random_state=0).fit(X)
    model.cluster_centers_ = model.cluster_centers_[::-1]
    np.testing.assert_array_equal(model.predict(X), 3 - model.labels_)


def test_a_callable_start_is_called_ten_times():
    calls = []

    def init(data, k, random_state):
        calls.append(k)
        return data[random_state.choice(len(data), k, replace=False)]

    KMeans(4, init=init).fit(X)
    assert calls == [4] * 10


def test_verbose_shows_a_bar_on_standard_error(capsys):
    KMeans(4, verbose=1).fit(X)
    captured = capsys.readouterr()
    assert "100%" in captured.err
    assert not captured.out


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e200, "too large")])
@pytest.mark.parametrize(("n", "d"), [(9, 3), (900, 3), (60_000, 3), (3_000, 70)])
def test_a_bad_value_is_located(value, word, n, d):
    data = reference.blobs(n, d, 4)
    model = KMeans(4, init=data[:4], max_iter=1).fit(data)
    data[n - 2, 1] = value
    for method in (model.predict, model.transform, model.score, clone(model).fit):
        with pytest.raises(ValueError, match=f"{word}.* at row {n - 2}, column 1"):
            method(data)


@pytest.mark.parametrize(
    "parameters",
    [
        *({"n_clusters": k} for k in (0, 2.5, True, "many", 201)),
        *({"init": init} for init in ("best", X[:3], X[:8, :2], np.full((8, 3), np.nan), None)),
        *({"n_init": 0}, {"max_iter": 0}, {"tol": -1}, {"tol": np.nan}, {"metric": "l1"}, {"refine": "yes"}),
        *({"n_jobs": 0}, {"random_state": -1}, {"algorithm": "full"}, {"copy_x": 3}, {"trim": 1}),
    ],
    ids=lambda parameters: next(iter(parameters)),
)
def test_a_bad_parameter_is_named(parameters):
    with pytest.raises(ValueError, match=next(iter(parameters))):
        KMeans(**parameters).fit(X)


@pytest.mark.parametrize(
    ("weights", "message"), [([1, 2], "one weight for each"), (-np.arange(200), "row 1 has"), (0, "non-zero")]
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=message):
        KMeans().fit(X, sample_weight=weights)


def test_predict_needs_a_fit_of_the_same_width():
    with pytest.raises(NotFittedError):
        KMeans().predict(X)
    with pytest.raises(ValueError, match="X has 2 features, but KMeans is expecting 3"):
        KMeans().fit(X).predict(X[:, :2])


@pytest.mark.parametrize("n", [3_000, 40_000])
def test_plus_plus_is_as_good_as_scikit_learns(n):
    data = reference.blobs(n, 4, 12, spread=2.0)

    def mean_cost(start):
        return np.mean(
            [reference.squared_distances(data, start(seed)).min(axis=1).sum() for seed in range(15)]
        )

    ours = mean_cost(lambda seed: plus_plus(as_data(data), 24, np.random.default_rng(seed)))
    assert ours < 1.02 * mean_cost(
        lambda seed: sklearn.cluster.kmeans_plusplus(data, 24, random_state=seed)[0]
    )


def test_plus_plus_finds_a_tiny_far_cluster_among_many_rows():
    data = reference.blobs(200_000, 2, 5)
    data[:3] += 2_000
    for seed in range(5):
        assert plus_plus(as_data(data), 8, np.random.default_rng(seed)).max() > 1_000


def test_a_failed_fit_leaves_the_earlier_model_whole():
    X = np.random.default_rng(0).random((50, 3))
    model = KMeans(3).fit(X)
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.full((9, 5), np.nan))
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    with pytest.raises(ValueError, match="expecting 3 features"):
        model.predict(np.zeros((2, 5)))


@pytest.mark.parametrize("X", [[[1, 2], [3, None], [4, 5]], np.ma.masked_equal([[1, 2], [3, 0], [4, 5]], 0)])
def test_other_spellings_of_a_gap_are_refused_by_place(X):
    with pytest.raises(ValueError, match="NaN at row 1, column 1"):
        KMeans(2).fit(X)


@pytest.mark.parametrize("centers", [np.empty((0, 2)), np.full((2, 2), np.nan), np.eye(3, 2)])
def test_unusable_replacements_of_the_centres_are_refused(centers):
    model = KMeans(2).fit(np.eye(4, 2))
    model.cluster_centers_ = centers
    with pytest.raises(ValueError, match="cluster_centers_"):
        model.outlier_score(np.eye(4, 2))
