"""Size limits, beside k-means-constrained and beside our own fit without them. In brackets: the inertia."""

import subprocess
import sys
from functools import partial

import numpy as np

from benchmarks.data import load_set, mixture, title, uniform
from benchmarks.harness import OURS, Cell, Settings, best_time, time_once
from kentroid import KMeans

SETS = {"s1": 15, "s3": 15, "a1": 20, "unbalance": 8, "u1060": 10, "letter": 26}
"""With their k."""
_SEEDS = 5
_MEMORY_PROBE = """
from benchmarks.data import mixture
from kentroid import KMeans
KMeans(100, balanced=True, random_state=0).fit(mixture(1_000_000, 2, 100))
print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) // 1024, "MB at the process's peak")
"""


def ours(X: np.ndarray, k: int, seed: int = 0, **options: object) -> KMeans:
    return KMeans(k, random_state=seed, **options).fit(X)


def theirs(X: np.ndarray, k: int, starts: int) -> float:
    from k_means_constrained import KMeansConstrained

    low, high = len(X) // k, -(-len(X) // k)
    return KMeansConstrained(k, size_min=low, size_max=high, n_init=starts, random_state=0).fit(X).inertia_


def equal_sizes(settings: Settings, name: str, X: np.ndarray, k: int) -> None:
    """Our median time and worst inertia over some seeds. The peer is slow, so it runs once."""
    names = {starts: f"{name}, k={k}, {starts} of the peer's starts" for starts in (1, 10)}
    if not settings.wants(name) and not any(map(settings.wants, names.values())):
        return
    ours(X[:: len(X) // 500], k, balanced=True)  # loads the kernels
    times, models = zip(
        *(time_once(partial(ours, X, k, seed, balanced=True)) for seed in range(_SEEDS)), strict=True
    )
    seconds, inertia = float(np.median(times)), max(model.inertia_ for model in models)
    settings.record(Cell(f"{name}, k={k}", {OURS: seconds}, {OURS: inertia}))
    for starts, cell in names.items():
        if settings.wants(cell):
            taken, reached = time_once(partial(theirs, X, k, starts))
            peer = "k-means-constrained"
            settings.record(Cell(cell, {OURS: seconds, peer: taken}, {OURS: inertia, peer: reached}))


def price_of_limits(
    settings: Settings, name: str, X: np.ndarray, k: int, limits: dict, **options: object
) -> None:
    free, limited = (
        best_time(partial(ours, X, k, **options, **more), settings.repeats) for more in ({}, limits)
    )
    print(f"{name:<38} {limited:.3f} s, which is {limited / free:.2f} times the {free:.3f} s without limits")


def recall(X: np.ndarray, queries: np.ndarray, model: KMeans, shares: list[float]) -> np.ndarray:
    """Of each query's 10 nearest rows, when lists are scanned, nearest centre first, up to a mean share."""
    nearest = np.array([np.argpartition(-(X @ query), 10)[:10] for query in queries])
    order = model.transform(queries).argsort(axis=1)
    scanned = model.cluster_sizes_[order].cumsum(axis=1).mean(axis=0) / len(X)
    ranks = np.take_along_axis(order.argsort(axis=1), model.labels_[nearest], axis=1)
    return np.interp(
        shares, scanned, np.bincount(ranks.ravel(), minlength=len(scanned)).cumsum() / ranks.size
    )


def capped_lists(settings: Settings, X: np.ndarray, k: int = 1024) -> None:
    X = X / np.linalg.norm(X, axis=1, keepdims=True)
    queries, X = np.split(X[np.random.default_rng(0).permutation(len(X))], [1000])
    cap, shares = {"size_max": 1.5 * len(X) / k}, [0.005, 0.01, 0.02, 0.05]
    if settings.wants(name := f"capped lists, {title(*X.shape, k)}"):
        price_of_limits(settings, name, X, k, cap, algorithm="approximate")
    for name, limits in (("free", {}), ("capped", cap)) if settings.wants("recall") else ():
        found = recall(X, queries, ours(X, k, algorithm="approximate", **limits), shares)
        print(f"recall@10 of {name} lists at the shares {shares}: {found.round(4)}")


def run(settings: Settings) -> None:
    for name, k in SETS.items():
        if (X := load_set(settings.sets, name)) is not None:
            equal_sizes(settings, name, X, k)
    n, rng = 1_000_000, np.random.default_rng(0)
    apart = rng.normal(size=(n, 2)) + rng.uniform(0, 100, (37, 2))[rng.integers(37, size=n)]
    for kind, X in (("mixture", mixture(n, 2, 100)), ("uniform", uniform(n, 2)), ("37 groups", apart)):
        if settings.wants(name := f"{title(n, 2, 100)}, {kind}"):
            price_of_limits(settings, name, X, 100, {"balanced": True})
    if settings.wants("memory") and sys.platform == "linux":
        subprocess.run([sys.executable, "-c", _MEMORY_PROBE], check=True)
    if (X := load_set(settings.sets, "sentences", "float32")) is not None:
        capped_lists(settings, X)
