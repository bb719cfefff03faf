"""Choosing k: what `auto` answers on well-known sets, and what it and the silhouette cost."""

from functools import partial

import numpy as np
import pandas as pd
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
    for name, (X, k) in known.items():
        if X is not None and settings.wants(f"accuracy {name}"):
            choice = kentroid.choose_k(X, random_state=0)
            print(f"{name:<38} true k {k}, chosen {choice.k} ({choice.structure})")


def restarts(settings: Settings) -> None:
    """How often a fit of a customer table comes within 0.01% of the best of 200 restarts, and its time."""
    path = settings.sets and settings.sets.parent / "files" / "marketing.csv"
    if not (path and path.exists() and settings.wants(cell := "marketing, 60 fits of k=4 to 6")):
        return
    table = pd.read_csv(path, sep=";").filter(regex="^Income|home$|^Recency|^Mnt|Purchases$")
    X = table.fillna(table.median()).to_numpy(float)
    X = np.ascontiguousarray((X - X.mean(axis=0)) / X.std(axis=0))
    best = np.array([[kentroid.KMeans(k, n_init=200, random_state=20).fit(X).inertia_] for k in (4, 5, 6)])

    def inertias(make: type, **options: int) -> np.ndarray:
        fits = [[make(k, random_state=seed, **options).fit(X) for seed in range(20)] for k in (4, 5, 6)]
        return np.array([[fit.inertia_ for fit in line] for line in fits])

    peer = partial(inertias, cluster.KMeans, n_init=10)
    contenders = {OURS: partial(inertias, kentroid.KMeans), "scikit-learn, n_init=10": peer}
    settings.race(cell, contenders, lambda found: (found < best * (1 + 1e-4)).sum())


def run(settings: Settings) -> None:
    accuracy(settings)
    restarts(settings)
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
