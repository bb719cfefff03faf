"""One column against the exact peers, and codebooks against faiss's product quantiser."""

from functools import partial

import ckmeans
import ckwrap
import faiss
import fast1dkmeans
import numpy as np

from benchmarks.data import load_set
from benchmarks.harness import OURS, Settings
from kentroid import KMeans, k_means_batch

COLUMNS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "lognormal": lambda rng, shape: rng.lognormal(0, 2, shape),
    "tied": lambda rng, shape: rng.normal(0, 1000, shape).round(),
}
EXACT_PEERS = {
    "ckmeans": ckmeans.ckmeans,
    "ckwrap": lambda values, k: ckwrap.ckmeans(values, k).labels,
    "fast1dkmeans": fast1dkmeans.cluster,
}
"""Each gives labels, or a list of the clusters' values."""
BOOKS, BITS = 48, 8


def inertia_of(values: np.ndarray, result: np.ndarray | list) -> float:
    clusters = result if isinstance(result, list) else [values[result == j] for j in range(result.max() + 1)]
    return sum(len(cluster) * cluster.var() for cluster in clusters)


def race_column(settings: Settings, name: str, values: np.ndarray, k: int) -> None:
    peers = {peer: partial(call, values, k) for peer, call in EXACT_PEERS.items()}
    ours = {OURS: lambda: KMeans(k).fit(values[:, None]).labels_}
    settings.race(name, ours | peers, partial(inertia_of, values))


def race_rows(settings: Settings, name: str, matrix: np.ndarray, k: int) -> None:
    """Against the fastest peer alone: the others take 3 to 15 times as long on a row."""
    contenders = {
        OURS: lambda: k_means_batch(matrix[:, :, None], k).labels,
        "ckmeans": lambda: [ckmeans.ckmeans(row, k) for row in matrix],
    }
    settings.race(name, contenders, lambda results: sum(map(inertia_of, matrix, results)))


def race_codebooks(settings: Settings, name: str, X: np.ndarray) -> None:
    """faiss is timed for training alone, on its sample. kentroid also finds every row's codes."""
    slices = X.reshape(len(X), BOOKS, -1).transpose(1, 0, 2)

    def train_faiss() -> np.ndarray:
        quantiser = faiss.ProductQuantizer(X.shape[1], BOOKS, BITS)
        quantiser.train(X)
        return faiss.vector_to_array(quantiser.centroids)

    def error(centers: np.ndarray) -> float:
        quantiser = faiss.ProductQuantizer(X.shape[1], BOOKS, BITS)
        faiss.copy_array_to_vector(centers.astype(np.float32).ravel(), quantiser.centroids)
        return np.square(quantiser.decode(quantiser.compute_codes(X)) - X).sum(dtype=float) / len(X)

    ours = {OURS: lambda: k_means_batch(slices, 1 << BITS, random_state=0).centers}
    settings.race(name, ours | {"faiss": train_faiss}, error)


def run(settings: Settings) -> None:
    for kind, draw in COLUMNS.items():
        for n, k in ((1000, 5), (1_000_000, 16)):
            if settings.wants(name := f"{n:,} {kind} values, k={k}"):
                race_column(settings, name, draw(np.random.default_rng(1), n), k)
    if settings.wants(name := "4,096 rows of 4,096 values, k=16"):
        race_rows(settings, name, 0.02 * np.random.default_rng(1).standard_t(5, (4096, 4096)), 16)
    for source in ("sentences", "tokens"):
        name = f"{source}, {BOOKS} codebooks of {1 << BITS}"
        if settings.wants(name) and (X := load_set(settings.sets, source, "float32")) is not None:
            race_codebooks(settings, name, X / np.linalg.norm(X, axis=1, keepdims=True))
