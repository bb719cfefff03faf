"""The whole default fit beside scikit-learn's default and breathing k-means. In brackets: the inertia.

With --sets it also counts the seeds on which every true cluster is found, and takes the gaps to the optima
in best_known.csv (dataset, k, inertia, proven_optimal), if that lies in the folder or beside it.
"""

import csv
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from bkmeans import BKMeans
from scipy.spatial.distance import cdist
from sklearn import cluster

from benchmarks.data import SHAPES, inertia, load_set, mixture, title
from benchmarks.engine import IntelKMeans
from benchmarks.harness import OURS, Settings, time_once
from kentroid import KMeans

ESTIMATORS = {OURS: KMeans, "scikit-learn": cluster.KMeans, "bkmeans": BKMeans}
ESTIMATORS |= {"sklearnex": IntelKMeans} if IntelKMeans else {}
LABELLED = ("s1", "s3", "a1", "a3", "unbalance", "birch1")
SEEDS = 20


def centers_of(who: str, X: np.ndarray, k: int, seed: int = 0, **options: Any) -> np.ndarray:
    return ESTIMATORS[who](n_clusters=k, random_state=seed, **options).fit(X).cluster_centers_


def race(settings: Settings, name: str, X: np.ndarray, k: int, *peers: str) -> dict[str, float]:
    contenders = {who: partial(centers_of, who, X, k) for who in (OURS, *peers)}
    return settings.race(name, contenders, partial(inertia, X)).seconds


def centroid_index(centers: np.ndarray, truth: np.ndarray) -> int:
    """How many centres of one side are the nearest of none on the other (Fränti et al. 2014)."""
    distances = cdist(centers, truth)
    return max(len(truth) - len(set(distances.argmin(axis=axis))) for axis in (0, 1))


def successes(solve: Callable[[int], np.ndarray], truth: np.ndarray) -> str:
    return f"{sum(centroid_index(solve(seed), truth) == 0 for seed in range(SEEDS))} of {SEEDS}"


def trimmed_centers(X: np.ndarray, k: int, seed: int) -> np.ndarray:
    """A fit with 5% of uniform clutter added, over a box ten times the data's width."""
    box = np.random.default_rng(seed).uniform(-5, 5, (len(X) // 20, X.shape[1]))
    clutter = (X.min(axis=0) + X.max(axis=0)) / 2 + box * np.ptp(X, axis=0)
    return centers_of(OURS, np.vstack([X, clutter]), k, seed, trim=0.05)


def labelled_set(settings: Settings, name: str, X: np.ndarray) -> None:
    classes = np.load(settings.sets / f"{name}.npz")["y"]
    truth = np.array([X[classes == label].mean(axis=0) for label in np.unique(classes)])
    k = len(truth)
    seconds = race(settings, f"{name}, k={k}", X, k, "scikit-learn", "bkmeans")
    found = (f"{who} {successes(partial(centers_of, who, X, k), truth)}" for who in (OURS, "scikit-learn"))
    print(f"    {seconds['bkmeans'] / seconds[OURS]:.0f}x bkmeans; every cluster found: {', '.join(found)}")
    if name in ("s1", "a1"):
        print(f"    with clutter and trim=0.05: {successes(partial(trimmed_centers, X, k), truth)}")


def in_equal_time(X: np.ndarray, k: int) -> np.ndarray:
    """The best of scikit-learn's restarts, until they have taken at least as long as kentroid's fit."""
    left, fits = time_once(partial(centers_of, OURS, X, k))[0], []
    while left > 0:
        seconds, fit = time_once(partial(cluster.KMeans(k, random_state=len(fits)).fit, X))
        left, fits = left - seconds, [*fits, fit]
    return min(fits, key=lambda fit: fit.inertia_).cluster_centers_


def best_known(folder: Path, table: Path) -> None:
    with table.open(newline="") as file:
        problems = [(load_set(folder, line["dataset"]), line) for line in csv.DictReader(file)]
    solvers = {who: partial(centers_of, who) for who in ESTIMATORS}
    for who, solve in (solvers | {"scikit-learn, in equal time": in_equal_time}).items():
        gaps, proven = [], []
        for X, line in problems:
            if X is not None:
                gaps.append(inertia(X, solve(X, int(line["k"]))) / float(line["inertia"]) - 1)
                proven += gaps[-1:] if line["proven_optimal"] == "yes" else []
        print(
            f"best known, {who}: mean gap {statistics.mean(gaps):+.3%} on {len(gaps)} problems, "
            f"{sum(gap <= 1e-4 for gap in proven)} of {len(proven)} proven optima",
            flush=True,
        )


def run(settings: Settings) -> None:
    for name in LABELLED:
        if settings.wants(name) and (X := load_set(settings.sets, name)) is not None:
            labelled_set(settings, name, X)
    if settings.sets and settings.wants("best known"):
        for folder in (settings.sets, settings.sets.resolve().parent):
            if (folder / "best_known.csv").exists():
                best_known(settings.sets, folder / "best_known.csv")
    for name, k in (("iris", 10), ("image_seg", 50), ("letter", 26), ("sift10k", 64)):
        if settings.wants(name) and (X := load_set(settings.sets, name)) is not None:
            race(settings, f"{name}, k={k}", X, k, "scikit-learn")
    for n, d, k in ((64, 4, 3), *SHAPES):
        if settings.wants(title(n, d, k)):
            race(settings, title(n, d, k), mixture(n, d, k), k, "scikit-learn")
