"""The starts `mst` and `merge` beside libraries that build the same tree. Ours include making the centres."""

import fastcluster
import numpy as np
import quitefastmst

from benchmarks.data import mixture, uniform
from benchmarks.harness import OURS, Settings
from kentroid.data.sources import as_data
from kentroid.init import STARTS

K = 20
PEERS = {
    "mst": {
        "quitefastmst": quitefastmst.mst_euclid,
        "quitefastmst brute": lambda X: quitefastmst.mst_euclid(X, algorithm="brute"),
    },
    "merge": {
        "fastcluster vector": lambda X: fastcluster.linkage_vector(X, "median"),
        "fastcluster matrix": lambda X: fastcluster.linkage(X, "median"),
    },
}
SHAPES = {"mst": ((20_000, 64), (20_000, 2), (500, 13)), "merge": ((10_000, 32), (10_000, 2), (500, 13))}


def race(settings: Settings, name: str, start: str, X: np.ndarray) -> None:
    contenders = {OURS: lambda: STARTS[start](as_data(X), K, np.random.default_rng(0))}
    contenders |= {peer: lambda build=build: build(X) for peer, build in PEERS[start].items()}
    settings.race(name, contenders)


def run(settings: Settings) -> None:
    for start, shapes in SHAPES.items():
        for n, d in shapes:
            if settings.wants(name := f"{start} {n:,} x {d}, mixture"):
                race(settings, name, start, mixture(n, d, K))
        n, d = shapes[0]
        if settings.wants(name := f"{start} {n:,} x {d}, uniform"):
            race(settings, name, start, uniform(n, d))
