"""Lloyd's algorithm on real inputs, from one start, for up to 25 iterations with tol=0.

In brackets: the inertia. `--sets` may hold texts.txt, with a text on each line, for the TF-IDF cells.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import faiss
import numpy as np
import sklearn.cluster
from matplotlib.figure import Figure
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.text import TfidfVectorizer
from superkmeans import SuperKMeans

import kentroid
from benchmarks.data import inertia, load_set
from benchmarks.harness import OURS, Cell, Settings

IntelKMeans = None
with suppress(ImportError):  # x86 only
    from sklearnex.cluster import KMeans as IntelKMeans

ITERATIONS = 25
SET_CLUSTERS = {
    "letter": (26, 256),
    "skin": (16, 256),
    "pla85900": (16, 1024),
    "sift10k": (16, 256),
    "mnist10k": (10, 64),
    "sentences": (32, 1024),
    "tokens": (32, 1024),
}
"""Real inputs, each at a small and a large k."""


def contenders(X: np.ndarray, k: int) -> dict[str, Callable[[], np.ndarray]]:
    n, d = X.shape
    start = X[np.random.default_rng(1).choice(n, k, replace=False)]

    def estimator(kind: type, **options: object) -> object:
        return kind(k, init=start, n_init=1, max_iter=ITERATIONS, tol=0, **options).fit(X)

    # These two get just the iterations that the others need. They take float32 only and label no rows;
    # neither the conversion nor a labelling is charged to them.
    needed = estimator(kentroid.KMeans).n_iter_
    single, single_start = X.astype(np.float32, copy=False), start.astype(np.float32)

    def run_faiss() -> np.ndarray:
        model = faiss.Kmeans(d, k, niter=needed, max_points_per_centroid=n, min_points_per_centroid=1)
        model.train(single, init_centroids=single_start)
        return model.centroids

    def run_super() -> np.ndarray:  # it takes no start, and draws random rows itself
        options = {"hierarchical": False, "sampling_fraction": 1.0, "early_termination": False}
        return SuperKMeans(k, d, iters=needed, max_points_per_cluster=n, **options).train(single)

    calls = {
        OURS: lambda: estimator(kentroid.KMeans).cluster_centers_,
        "scikit-learn": lambda: estimator(sklearn.cluster.KMeans).cluster_centers_,
        "elkan": lambda: estimator(sklearn.cluster.KMeans, algorithm="elkan").cluster_centers_,
        "faiss": run_faiss,
        "SuperKMeans": run_super,
    }
    if k == 1:
        del calls["elkan"]  # scikit-learn would run Lloyd instead
    if IntelKMeans:
        calls["sklearnex"] = lambda: estimator(IntelKMeans).cluster_centers_
    return calls


def race(settings: Settings, name: str, make: Callable[[], np.ndarray | None], k: int) -> None:
    if settings.wants(name) and (X := make()) is not None:
        settings.race(name, contenders(X, k), lambda centers: inertia(X, centers))


def photo() -> np.ndarray:
    return load_sample_image("china.jpg").reshape(-1, 3).astype(np.float32)


def race_texts(settings: Settings, path: Path, k: int) -> None:
    """faiss and SuperKMeans take no sparse rows, and on these `elkan` is far slower than `lloyd`."""
    X = TfidfVectorizer(dtype=np.float32).fit_transform(path.read_text("utf-8").splitlines())
    start = X[np.random.default_rng(1).choice(X.shape[0], k, replace=False)].toarray()

    def fit(kind: type, **options: object) -> Callable[[], float]:
        return lambda: kind(k, init=start, n_init=1, max_iter=ITERATIONS, tol=0, **options).fit(X).inertia_

    calls = {OURS: fit(kentroid.KMeans), "scikit-learn": fit(sklearn.cluster.KMeans)}
    if IntelKMeans:
        calls["sklearnex"] = fit(IntelKMeans)
    settings.race(f"TF-IDF, k={k}", calls, float)


def run(settings: Settings) -> None:
    for k in (16, 256):
        race(settings, f"photo, k={k}", photo, k)
    for name, counts in SET_CLUSTERS.items():
        for k in counts:
            race(settings, f"{name}, k={k}", lambda name=name: load_set(settings.sets, name, "float32"), k)
    for k in (20, 200):
        if settings.wants(f"TF-IDF, k={k}") and settings.sets and (settings.sets / "texts.txt").exists():
            race_texts(settings, settings.sets / "texts.txt", k)
    if settings.charts:
        chart(settings.cells).savefig(settings.charts / "engine.png")


def chart(cells: list[Cell]) -> Figure:
    figure = Figure(figsize=(8, 4.8), layout="constrained")
    ax = figure.subplots()
    bars = ax.barh([cell.name for cell in cells], [cell.ratio for cell in cells], color="#0072b2")
    ax.bar_label(bars, [f"{cell.ratio:.1f}x {cell.fastest_peer}" for cell in cells], padding=3, fontsize=9)
    ax.axvline(1, color="black", linewidth=1)
    ax.set(xlabel="kentroid's speed over that of the fastest peer", xmargin=0.3, ymargin=0.02)
    ax.invert_yaxis()
    ax.spines[["top", "right"]].set_visible(False)
    return figure
