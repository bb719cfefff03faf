"""Choosing k: how often `auto` is right, and what it and the silhouette cost."""

from functools import partial

import numpy as np
from sklearn import cluster, datasets, metrics

import kentroid
from benchmarks.data import load_set, mixture, title
from benchmarks.harness import OURS, Settings

KNOWN_K = {
    "s1": 15,
    "s3": 15,
    "a1": 20,
    "a3": 50,
    "unbalance": 8,
    "r15": 15,
    "dim032": 16,
    "fcps_hepta": 7,
    "birch1": 100,
}
TRIED = range(2, 61)
MIXTURES = 100


def separated_mixture(seed: int) -> tuple[np.ndarray, int]:
    """2 to 40 unit Gaussians in 2 to 50 dimensions, sizes up to 10 to 1, the nearest two 8 apart."""
    rng = np.random.default_rng([80, seed])
    k, d = int(rng.integers(2, 41)), int(np.exp(rng.uniform(np.log(2), np.log(51))))
    centers = rng.normal(size=(k, d)) if seed % 2 else rng.random((k, d))
    gaps = np.linalg.norm(centers[:, None] - centers, axis=2)[np.triu_indices(k, 1)]
    sizes = (rng.integers(15, 60) * 10 ** rng.random(k)).astype(int)
    return np.repeat(centers * 8 / gaps.min(), sizes, axis=0) + rng.normal(size=(sizes.sum(), d)), k


def chosen(X: np.ndarray, *k: range, **options: str) -> int:
    return kentroid.choose_k(X, *k, random_state=0, **options).k


def by_silhouette_loop(X: np.ndarray) -> int:
    def silhouette(k: int) -> float:
        return metrics.silhouette_score(X, cluster.KMeans(k, random_state=0).fit_predict(X))

    return max(TRIED, key=silhouette)


def accuracy(settings: Settings) -> None:
    wine = datasets.load_wine().data
    known = {name: (load_set(settings.sets, name), k) for name, k in KNOWN_K.items()}
    known["standardised Wine"] = (wine - wine.mean(axis=0)) / wine.std(axis=0), 3
    rng = np.random.default_rng(0)
    for d in (2, 10, 50):
        known[f"uniform cube, d={d}"] = rng.random((2000, d)), 1
        known[f"one Gaussian, d={d}"] = rng.normal(size=(2000, d)), 1
    for name, (X, k) in known.items():
        if X is not None and settings.wants(f"accuracy {name}"):
            choice = kentroid.choose_k(X, random_state=0)
            print(f"{name:<38} true k {k}, chosen {choice.k} ({choice.structure})")
    if settings.wants("accuracy mixtures"):
        right = sum(chosen(X) == k for X, k in map(separated_mixture, range(MIXTURES)))
        print(f"{'generated mixtures':<38} right on {right} of {MIXTURES}", flush=True)


def run(settings: Settings) -> None:
    accuracy(settings)
    for name in ("s1", "a3"):
        if (X := load_set(settings.sets, name)) is None:
            continue
        if settings.wants(cell := f"{name}, k=2 to 60"):
            contenders = {OURS: partial(chosen, X, TRIED), "scikit-learn": partial(by_silhouette_loop, X)}
            settings.race(cell, contenders, float)
        if settings.wants(cell := f"{name}, k=2 to 60, by silhouette"):
            settings.race(cell, {OURS: partial(chosen, X, TRIED, criterion="silhouette")}, float)

    for parts in (5, 32):
        if settings.wants(cell := f"auto, {title(1_000_000, 16, parts)}"):
            X = mixture(1_000_000, 16, 2 * parts)
            k = chosen(X)
            search = settings.race(cell, {OURS: partial(chosen, X)}, float)
            one = settings.race(
                "  one default fit", {OURS: partial(kentroid.KMeans(k, random_state=0).fit, X)}
            )
            print(f"  the search costs {search.seconds[OURS] / one.seconds[OURS]:.1f} fits")

    scored = {"letter": load_set(settings.sets, "letter"), "500 x 4": mixture(500, 4, 26, "float64")}
    for name, X in scored.items():
        for score in ("silhouette_score", "calinski_harabasz_score", "davies_bouldin_score"):
            if X is not None and settings.wants(cell := f"{score}, {name}"):
                labels = kentroid.KMeans(26, random_state=0).fit_predict(X)
                contenders = {
                    who: partial(getattr(module, score), X, labels)
                    for who, module in ((OURS, kentroid.metrics), ("scikit-learn", metrics))
                }
                settings.race(cell, contenders, float)
