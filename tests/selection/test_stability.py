"""How well clusters survive resampling."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from selection.groups import around, centers
from sklearn import cluster

import kentroid
from kentroid import KMeans, KMedoids, MiniBatchKMeans, Prepare, choose_k
from kentroid.metrics import stability
from kentroid.metrics.resampling import best_jaccard
from kentroid.selection import rule

pytestmark = pytest.mark.filterwarnings("error")

FOUR = around(centers(4, 5))
# A far group, and a round cloud that three centres can cut in any direction.
MIXED = around([[0, 0], [30, 0]], [600, 50])


def test_jaccard_similarities_are_those_of_sets():
    rng = np.random.default_rng(0)
    (labels, others), weights = rng.integers(4, size=(2, 200)), rng.random(200)
    expected = [
        max(
            weights[(labels == a) & (others == b)].sum() / weights[(labels == a) | (others == b)].sum()
            for b in range(4)
        )
        for a in range(5)
    ]
    assert best_jaccard(labels, others, weights, 5) == pytest.approx(expected)


def test_it_agrees_with_a_plain_bootstrap():
    model, rng, found = KMeans(4, random_state=0).fit(MIXED), np.random.default_rng(0), []
    for seed in range(60):
        drawn = rng.integers(len(MIXED), size=len(MIXED))
        labels, others = model.labels_[drawn], KMeans(4, random_state=seed).fit_predict(MIXED[drawn])
        found.append(best_jaccard(labels, others, np.ones(len(drawn)), 4))
    # Each mirror image gets other draws, and one set of them is as noisy as the tolerance.
    signs = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    mirrored = [KMeans(4, init=model.cluster_centers_ * sign).fit(MIXED * sign) for sign in signs]
    values = np.mean([stability(each, MIXED * sign) for each, sign in zip(mirrored, signs, strict=True)], 0)
    assert values == pytest.approx(np.mean(found, axis=0), abs=0.08)
    assert values[3] == pytest.approx(1)
    assert values[:3].max() < 0.8


@pytest.mark.parametrize(
    ("model", "X"),
    [
        (KMeans(4), FOUR),
        (KMeans(4), sparse.csr_array(FOUR)),
        (KMeans(4), around(centers(4, 5, 1000), [30_000, 20_000, 10_000, 8])),
        (KMeans("auto"), around(centers(4, 50, 15), [600, 600, 600, 15])),
        (KMeans(4, metric="cosine"), FOUR),
        (KMeans(4, metric="manhattan"), FOUR),
        (KMeans(4, init=FOUR[::60]), FOUR),
        (KMeans(4, trim=0.02), np.vstack([FOUR, 1e3 * np.eye(4, 5)])),
        (KMeans("auto"), pd.DataFrame(FOUR, columns=list("abcde"))),
        (KMedoids(4), FOUR),
        (KMedoids(4, metric="precomputed"), cdist(FOUR, FOUR)),
        (MiniBatchKMeans(4), FOUR),
    ],
)
def test_separate_clusters_are_stable(model, X):
    assert stability(model.set_params(random_state=0).fit(X), X) == pytest.approx([1] * 4, abs=0.02)


def test_dask_rows():
    X = pytest.importorskip("dask.array").from_array(MIXED, chunks=(200, -1))
    model = KMeans(4, random_state=0).fit(MIXED)
    assert stability(model, X) == pytest.approx(stability(model, MIXED))


def test_a_saved_model_prepares_the_rows(tmp_path):
    raw = pd.DataFrame(FOUR * [1, 1e3, 1, 1e-3, 1], columns=list("abcde"))
    prepare = Prepare().fit(raw)
    KMeans(4, random_state=0).fit(prepare.transform(raw)).save(tmp_path / "m.npz", prepare=prepare)
    assert stability(kentroid.load(tmp_path / "m.npz"), raw) == pytest.approx([1] * 4, abs=0.02)


def test_a_cluster_without_rows_has_none():
    model = KMeans(4, random_state=0).fit(FOUR)
    assert stability(model, FOUR, sample_weight=1.0 * (model.labels_ != 2)).tolist() == [1, 1, 0, 1]


def test_bad_input_is_named():
    with pytest.raises(TypeError, match="fitted kentroid estimator"):
        stability(cluster.KMeans(4).fit(FOUR), FOUR)
    with pytest.raises(ValueError, match="not fitted"):
        stability(KMeans(4), FOUR)
    with pytest.raises(ValueError, match="expecting 5 features"):
        stability(KMeans(4).fit(FOUR), MIXED)


def test_a_choice_holds_the_stability_of_its_model():
    choice = choose_k(MIXED, [4], random_state=0)
    assert choice.stability == pytest.approx(stability(choice.model, MIXED))
    assert choice.scores["stability"].tolist() == [choice.stability.min()]


def test_the_criterion_takes_the_finest_stable_split():
    X = np.random.default_rng(0).random((1000, 2)) * [3, 2]
    choice = choose_k(X, criterion="stability", random_state=0)
    ks, values = choice.scores["k"], choice.scores["stability"]
    assert choose_k(X, random_state=0).k == 1
    assert (choice.k, choice.structure) == (ks[values >= 0.8].max(), "none")
    assert choice.k >= 6


def test_the_order_of_the_rows_has_no_bearing_on_the_segments():
    rng = np.random.default_rng(0)
    X = rng.random((150, 3))
    first, second = (choose_k(rows, criterion="stability") for rows in (X, rng.permutation(X)))
    assert first.k == second.k
    assert first.scores["stability"] == pytest.approx(second.scores["stability"], nan_ok=True)


@pytest.mark.parametrize(("likeliest", "k"), [(1, 4), (9, 9)])
def test_a_run_of_unstable_splits_ends_the_search_past_the_likeliest_k(monkeypatch, likeliest, k):
    monkeypatch.setattr(rule, "judge", lambda _: rule.Verdict(likeliest, rule.Ground.LIKELIHOOD, "weak"))
    monkeypatch.setattr(rule, "cluster_stability", lambda _, __, k, *rest: np.array([float(k in (2, 4, 9))]))
    assert choose_k(np.random.default_rng(0).random((200, 2)), criterion="stability").k == k
