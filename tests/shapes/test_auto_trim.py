import numpy as np
import pytest
from shapes.scenes import blobs, cluttered, rings
from sklearn.metrics import adjusted_rand_score as ari

from kentroid import KMeans, LinkedKMeans

RNG = np.random.default_rng(0)
SHELL = RNG.normal(size=(500, 3))
CLEAN = {
    "blobs": blobs()[0],
    "overlapping blobs": blobs(spread=2.5)[0],
    "rings": rings()[0],
    "bell": RNG.normal(size=(3000, 2)),
    "box": RNG.random((1000, 4)),
    "few on a line": RNG.random((60, 1)),
    "heavy tails": RNG.standard_t(3, (3000, 3)),
    "whole numbers": RNG.normal(0, 4, (5000, 2)).round(),
    "dense beside sparse": np.vstack([RNG.normal(0, 0.3, (2000, 2)), RNG.normal(25, 5, (300, 2))]),
    "core in a shell": np.vstack(
        [RNG.normal(size=(500, 3)), 30 * SHELL / np.linalg.norm(SHELL, axis=1)[:, None]]
    ),
}


@pytest.mark.parametrize("name", CLEAN)
def test_clean_rows_are_kept(name):
    assert (KMeans(3, trim="auto", random_state=0).fit(CLEAN[name]).labels_ < 0).mean() < 0.005


@pytest.mark.parametrize("share", [0.05, 0.3, 0.5])
@pytest.mark.parametrize(
    ("estimator", "scene"), [(KMeans(12), blobs), (KMeans("auto"), blobs), (LinkedKMeans(), rings)]
)
def test_clutter_is_found_without_a_guess(estimator, scene, share):
    X, truth = cluttered(*scene(), share)
    labels = estimator.set_params(trim="auto", random_state=0).fit(X).labels_
    assert (labels < 0).mean() == pytest.approx(share, rel=0.15)  # some lies in the clusters
    assert ari(truth[truth >= 0], labels[truth >= 0]) > 0.98
    assert (estimator.predict(X) == labels).all()


def test_a_few_wild_rows_are_trimmed():
    X = np.vstack([blobs()[0], [[900, 0], [-500, 1e6], [70, -800]]])
    assert np.flatnonzero(KMeans(12, trim="auto").fit(X).labels_ < 0).tolist() == [2400, 2401, 2402]


def test_the_share_is_of_the_weight():
    X, truth = cluttered(*blobs(), 0.3)
    labels = KMeans(12, trim="auto", random_state=0).fit(X, sample_weight=np.where(truth < 0, 1, 3)).labels_
    assert (labels < 0).mean() == pytest.approx(0.3, abs=0.03)
