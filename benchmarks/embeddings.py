"""Thousands of clusters of real embeddings. Everyone runs its defaults, and then labels all rows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import faiss
import numpy as np
from sklearn import cluster
from superkmeans import SuperKMeans

import kentroid
from benchmarks.data import load_set
from benchmarks.harness import OURS, Cell, Settings, time_once

SETS = {"sentences": (1024, 4096), "tokens": (1024, 4096, 16384)}
QUERIES, NEIGHBOURS, SCANNED = 2000, 10, 0.01
"""Recall is the share of the 10 nearest rows of held-out queries that is found by scanning 1% of the rows."""
LARGEST_FLAT_K = 4096  # above it, only the hierarchical modes end in reasonable time
Contender = Callable[[np.ndarray, int], tuple[float, np.ndarray]]
"""From rows and k to the seconds taken and the centres."""


class Corpus(NamedTuple):
    rows: np.ndarray
    queries: np.ndarray
    nearest: np.ndarray  # (QUERIES, NEIGHBOURS)


def corpus_of(X: np.ndarray) -> Corpus:
    X = X / np.linalg.norm(X, axis=1, keepdims=True)
    held_out = np.random.default_rng(0).choice(len(X), QUERIES, replace=False)
    rows, queries = np.delete(X, held_out, axis=0), X[held_out]
    return Corpus(rows, queries, faiss.knn(queries, rows, NEIGHBOURS)[1])


def scores(corpus: Corpus, centers: np.ndarray) -> tuple[float, float, float]:
    """With each row at its nearest centre: the inertia, the largest list over the mean, and the recall."""
    centers, k = centers.astype(np.float32), len(centers)
    costs, labels = (column[:, 0] for column in faiss.knn(corpus.rows, centers, 1))
    sizes, probed = np.bincount(labels, minlength=k), faiss.knn(corpus.queries, centers, 1 + k // 10)[1]
    found = (probed[:, None] == labels[corpus.nearest][..., None]).mean(axis=(0, 1)).cumsum()
    scanned = sizes[probed].mean(axis=0).cumsum() / len(labels)
    return float(costs.sum(dtype=float)), sizes.max() / sizes.mean(), np.interp(SCANNED, scanned, found)


def run_estimator(kind: type, X: np.ndarray, k: int, **options: str) -> tuple[float, np.ndarray]:
    seconds, model = time_once(lambda: kind(k, random_state=0, **options).fit(X))
    return seconds, model.cluster_centers_


def run_faiss(X: np.ndarray, k: int) -> tuple[float, np.ndarray]:
    model = faiss.Kmeans(X.shape[1], k, min_points_per_centroid=1)  # which only silences a warning
    return time_once(lambda: (model.train(X), model.assign(X)))[0], model.centroids


def run_super(X: np.ndarray, k: int, hierarchical: bool, quantizer: str) -> tuple[float, np.ndarray]:
    """It is charged for the faster of its two ways to label, although one of them is not exact."""
    model = SuperKMeans(k, X.shape[1], hierarchical=hierarchical, quantizer=quantizer)
    training, centers = time_once(lambda: model.train(X))
    from_training = time_once(lambda: model.assign_training_points(X, centers))[0]
    exact = 8 * time_once(lambda: model.assign(X[: len(X) // 8], centers))[0]
    return training + min(from_training, exact), centers


def peers(k: int) -> dict[str, Contender]:
    modes = {"hierarchical": True, "flat": False} if k <= LARGEST_FLAT_K else {"hierarchical": True}
    supers = {
        f"SuperKMeans {mode} {quantizer}": partial(run_super, hierarchical=hierarchical, quantizer=quantizer)
        for mode, hierarchical in modes.items()
        for quantizer in ("f32", "sq8", "lvq4", "rabitq")
    }
    return supers | ({"faiss": run_faiss} if k <= LARGEST_FLAT_K else {})


approximate = partial(run_estimator, kentroid.KMeans, algorithm="approximate")
default = partial(run_estimator, kentroid.KMeans)
bisecting = partial(run_estimator, kentroid.BisectingKMeans)
their_bisecting = partial(run_estimator, cluster.BisectingKMeans)


def race(settings: Settings, name: str, corpus: Corpus, k: int, contenders: dict[str, Contender]) -> None:
    if not settings.wants(name):
        return
    seconds, inertias = {}, {}
    for who, contender in contenders.items():
        seconds[who], centers = contender(corpus.rows, k)
        for _ in range(settings.repeats - 1 if seconds[who] < 5 else 0):
            seconds[who] = min(seconds[who], contender(corpus.rows, k)[0])
        inertias[who], largest, recall = scores(corpus, centers)
        print(f"  {who}: largest list {largest:.1f} times the mean, recall {recall:.3f}", flush=True)
    settings.record(Cell(name, seconds, inertias))


def run(settings: Settings) -> None:
    for name, ks in SETS.items():
        if (X := load_set(settings.sets, name, "float32")) is None:
            print(f"--sets has no {name}.npz")
            continue
        corpus = corpus_of(X)
        for k in ks:
            race(settings, f"{name}, k={k}", corpus, k, {OURS: approximate} | peers(k))
        race(settings, f"{name}, k=1024, default fit", corpus, 1024, {OURS: default, "faiss": run_faiss})
        for k in (16, 1024):
            race(
                settings,
                f"{name}, k={k}, bisecting",
                corpus,
                k,
                {OURS: bisecting, "scikit-learn": their_bisecting},
            )
