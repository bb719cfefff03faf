"""Greedy k-means++ alone. In brackets: the inertia of the seeds."""

import numpy as np
from sklearn.cluster import kmeans_plusplus

from benchmarks.data import SHAPES, inertia, mixture, title
from benchmarks.harness import OURS, Settings
from kentroid.data.sources import as_data
from kentroid.init.plus_plus import plus_plus


def ours(X: np.ndarray, k: int, seed: int) -> np.ndarray:
    rows = as_data(X)
    rows.check()
    return plus_plus(rows, k, np.random.default_rng(seed))


def theirs(X: np.ndarray, k: int, seed: int) -> np.ndarray:
    return kmeans_plusplus(X, k, random_state=seed)[0]


def race(settings: Settings, X: np.ndarray, k: int) -> None:
    contenders = {OURS: lambda: ours(X, k, 0), "scikit-learn": lambda: theirs(X, k, 0)}
    cell = settings.race(title(*X.shape, k), contenders, lambda centers: inertia(X, centers))
    seeds = range(10 if cell.seconds["scikit-learn"] < 5 else 3)
    mine, peer = (np.mean([inertia(X, start(X, k, s)) for s in seeds]) for start in (ours, theirs))
    print(f"    mean inertia over {len(seeds)} seeds: {mine / peer:.4f} of scikit-learn's")


def run(settings: Settings) -> None:
    for n, d, k in (*SHAPES, (100_000, 2, 32), (100_000, 16, 32), (100_000, 128, 32)):
        if n >= 100_000 and k >= 32 and settings.wants(title(n, d, k)):
            race(settings, mixture(n, d, k), k)
