"""A fit that follows an earlier model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from kentroid import KMeans, KMedoids, MiniBatchKMeans, Prepare, load

PLACES = 30.0 * np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 1, 1]])


def groups(sizes, seed=0, drift=0.0):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    return PLACES[truth] + drift + np.random.default_rng(seed).normal(size=(len(truth), 3)), truth


def ids_by_group(model, truth):
    ids = model.cluster_ids_[model.labels_]
    return {group: np.bincount(ids[truth == group]).argmax() for group in np.unique(truth)}


@pytest.fixture
def first():
    """Group g has the number g."""
    model = KMeans(4, random_state=0).fit(groups([200, 150, 100, 50])[0])
    model.cluster_names_ = {0: "big", 3: "small"}
    return model


@pytest.mark.parametrize("kind", [KMeans, KMedoids, MiniBatchKMeans])
def test_numbers_and_names_stay_when_the_sizes_change(first, kind):
    X, truth = groups([50, 100, 150, 200], seed=1, drift=1)
    model = kind(init=first, random_state=0).fit(X)
    assert np.array_equal(model.labels_, truth)
    assert (model.cluster_ids_.tolist(), model.cluster_names_) == ([0, 1, 2, 3], ["big", "", "", "small"])


def test_clusters_appear_and_vanish_and_no_number_is_used_twice(first, tmp_path):
    model = first
    for seed, (sizes, expected) in enumerate(
        [
            ([200, 0, 100, 50, 80], {0: 0, 2: 2, 3: 3, 4: 4}),
            ([200, 0, 100, 50], {0: 0, 2: 2, 3: 3}),
            ([0, 90, 100, 50], {1: 5, 2: 2, 3: 3}),
        ]
    ):
        X, truth = groups(sizes, seed)
        model.save(tmp_path / "model.npz")
        model = KMeans("auto", init=load(tmp_path / "model.npz"), random_state=0).fit(X)
        assert ids_by_group(model, truth) == expected
        assert sorted(set(model.labels_)) == list(range(len(expected))) and model.choice_.k == len(expected)
        assert np.array_equal(model.predict(X), model.labels_)
    assert model.cluster_names_ == ["", "small", ""]


def test_divisions_of_one_cloud_outlast_a_far_newcomer():
    rng = np.random.default_rng(0)
    earlier, cloud = KMeans(4, random_state=0).fit(rng.normal(size=(2000, 3))), rng.normal(size=(2000, 3))
    assert KMeans("auto", init=earlier, random_state=0).fit(cloud).cluster_ids_.tolist() == [0, 1, 2, 3]
    model = KMeans("auto", init=earlier, random_state=0).fit(np.vstack([cloud, cloud[:200] + 40]))
    assert model.cluster_ids_.tolist() == [0, 1, 2, 3, 4] and (model.labels_[2000:] == 4).all()


@pytest.mark.parametrize(
    ("sizes", "expected"), [([99, 0, 99, 99], {0: 0, 2: 2, 3: 3}), ([99] * 5, {0: 0, 1: 1, 2: 2, 3: 3, 4: 4})]
)
def test_another_k_keeps_the_nearest_numbers(first, sizes, expected):
    X, truth = groups(sizes)
    assert ids_by_group(KMeans(len(expected), init=first, random_state=0).fit(X), truth) == expected


def test_the_earlier_preparation_is_kept(tmp_path):
    frames = [
        pd.DataFrame(groups([90, 60, 30], seed)[0] * [1, 100, 1], columns=list("abc")) for seed in (0, 1)
    ]
    prepare = Prepare().fit(frames[0])
    KMeans(3, random_state=0).fit(prepare.transform(frames[0])).save(tmp_path / "m.npz", prepare=prepare)
    later = frames[1][::-1].reset_index(drop=True)[list("cab")]
    later.loc[0] = np.nan
    model = KMeans(init=load(tmp_path / "m.npz")).fit(later)
    assert model.labels_.tolist() == [-1] + [2] * 29 + [1] * 60 + [0] * 90 == model.predict(later).tolist()
    assert model.cluster_centers_[2, 1] == pytest.approx(3000, rel=0.02)
    assert KMeans(init=model).fit_transform(later.assign(note="text")).shape == (180, 3)


def test_partial_fits_follow_too(first):
    model = MiniBatchKMeans(init=first, random_state=0)
    for seed in (1, 2):
        X, truth = groups([50, 100, 150, 200], seed)
        assert ids_by_group(model.partial_fit(X), truth) == {0: 0, 1: 1, 2: 2, 3: 3}
    assert model.cluster_names_ == first.cluster_names_


def test_a_clone_and_a_pickle_still_follow_and_do_not_grow(first):
    X, truth = groups([50, 100, 150, 200], seed=1)
    model, sizes = first, []
    for _ in range(4):
        model = clone(KMeans(init=model)).fit(X)
        sizes.append(len(pickle.dumps(model)))
    assert sizes[-1] == sizes[-2]
    assert np.array_equal(pickle.loads(pickle.dumps(model)).fit_predict(X), truth)


@pytest.mark.parametrize(
    ("options", "columns", "message"),
    [
        ({"metric": "cosine"}, 3, "metric 'euclidean'"),
        ({}, 2, "3 features"),
        ({"refine": True}, 3, "Refinement"),
    ],
)
def test_what_cannot_follow_is_refused(first, options, columns, message):
    with pytest.raises(ValueError, match=message):
        KMeans(init=first, **options).fit(groups([50] * 4)[0][:, :columns])


@pytest.mark.parametrize(("names", "message"), [({7: "x"}, "no cluster 7"), ({0: "a\nb"}, "one line")])
def test_a_bad_name_is_refused(first, names, message):
    with pytest.raises(ValueError, match=message):
        first.cluster_names_ = names
