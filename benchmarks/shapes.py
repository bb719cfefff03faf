"""Clusters of any shape and clutter of unknown share, beside Genie and HDBSCAN.

`--sets DIR` adds the .npz files in DIR that hold X, and in Y one reference labelling a row, with 0 for noise.
Every third, in the order of their names, was held out of tuning: see docs/benchmarks.md.
"""

import sys
from functools import partial
from importlib import import_module
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.cluster import HDBSCAN
from sklearn.metrics import adjusted_rand_score

from benchmarks.data import title
from benchmarks.harness import OURS, Settings
from kentroid import KMeans, LinkedKMeans

ROUND_SETS = ("s1", "s3", "a1", "a3", "r15", "unbalance")
SIZES = ((100_000, 2), (1_000_000, 2), (10_000_000, 2), (10_000, 16), (100_000, 16), (1_000_000, 16))
RACED = ((1_000_000, 2), (100_000, 16))
RINGS, SCENES = 6, 20


def genie(X: np.ndarray, k: int) -> np.ndarray:
    return import_module("genieclust").Genie(k).fit_predict(X)


def hdbscan(X: np.ndarray, least: int | None = None) -> np.ndarray:
    """By default a cluster has 1% of the rows. Few neighbours are its fastest setting."""
    options = {"min_cluster_size": least} if least else {"min_cluster_size": max(5, len(X) // 100)}
    if len(X) > 50_000:
        options["min_samples"] = 5
    if X.shape[1] > 16:  # where fast_hdbscan turns to approximate neighbours
        return HDBSCAN(copy=True, **options).fit_predict(X)
    return import_module("fast_hdbscan").HDBSCAN(**options).fit_predict(X)


def linked(X: np.ndarray, k: int | str = "auto", trim: float | str = 0.0) -> np.ndarray:
    return LinkedKMeans(k, trim=trim, random_state=0).fit_predict(X)


def plain(X: np.ndarray, k: int | str = "auto") -> np.ndarray:
    return KMeans(k, random_state=0).fit_predict(X)


def rings(n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of concentric rings in a random plane, with noise on every axis."""
    rng = np.random.default_rng(0)
    truth, angles = rng.integers(RINGS, size=n), rng.uniform(0, 2 * np.pi, n)
    points = (10 + 10 * (truth % 2)) * np.exp(1j * angles) + 55 * np.exp(2j * (truth // 2))
    plane = np.linalg.qr(rng.normal(size=(d, 2))).Q.T
    return np.column_stack([points.real, points.imag]) @ plane + rng.normal(size=(n, d)), truth


def score_sets(folder: Path) -> None:
    """The ARI on the rows that are not noise, against the labelling that a result matches best."""
    given = {"ours, k given": linked, "KMeans, k given": plain, "Genie": genie}
    chosen = {"ours, k chosen": linked, "KMeans, k chosen": plain, "HDBSCAN": hdbscan}
    paths, table = [path for path in sorted(folder.glob("*.npz")) if "Y" in np.load(path)], []
    print(f"{'ARI':<26}", *given, *chosen, sep="  ")
    for path in paths:
        X, references = np.load(path)["X"].astype(float), np.load(path)["Y"]
        found = [[method(X, int(y.max())) for y in references] for method in given.values()]
        found += [[method(X)] * len(references) for method in chosen.values()]
        table.append(
            [
                max(adjusted_rand_score(y[y > 0], x[y > 0]) for y, x in zip(references, each, strict=True))
                for each in found
            ]
        )
        mark = " (round)" if path.stem.split("_")[-1] in ROUND_SETS else ""
        print(f"{path.stem + mark:<26}", *(f"{value:13.3f}" for value in table[-1]), flush=True)
    held_out = np.arange(len(paths)) % 3 == 2
    for name, part in {"tuning": ~held_out, "held out": held_out, "all": held_out | ~held_out}.items():
        if part.any():
            print(
                f"{f'mean, {name}':<26}",
                *(f"{value:13.3f}" for value in np.mean(table, 0, where=part[:, None])),
            )


def score_scenes(shape: str, clutter: float) -> None:
    """Clutter counts as one more class. The seeds are not those of tuning."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "examples" / "radar"))
    example, table = import_module("separate"), []
    for seed in range(100, 100 + SCENES):
        scene = example.simulate.simulate(seed, shape=shape, clutter=clutter)
        X = example.preparation().fit_transform(scene.pulses)
        # 40 is half the pulses of the rarest emitter, and 15 its other good setting.
        found = [linked(X, trim="auto"), hdbscan(X, 40), hdbscan(X, 15)]
        table.append(
            [*(adjusted_rand_score(scene.emitters, labels) for labels in found), np.mean(found[0] < 0)]
        )
    ours, *theirs, trimmed = np.transpose(table)
    print(
        f"{shape:<9} {clutter:4.0%} clutter: median ARI {np.median(ours):.4f} (worst {ours.min():.4f}), "
        f"HDBSCAN {np.median(theirs, axis=1).max():.4f}; trimmed {trimmed.min():.2%} to {trimmed.max():.2%}",
        flush=True,
    )


def run(settings: Settings) -> None:
    if settings.sets and settings.wants("sets"):
        score_sets(settings.sets)
    for shape, clutter in product(("round", "stretched", "ring"), (0, 0.1, 0.3)):
        if settings.wants(f"scenes, {shape}"):
            score_scenes(shape, clutter)
    for (n, d), k in product(SIZES, ("auto", RINGS)):
        if settings.wants(name := f"rings, {title(n, d, k)}"):
            X, truth = rings(n, d)
            contenders = {OURS: partial(linked, X, k)}
            if (n, d) in RACED and k == "auto":
                hdbscan(X[:1000])  # compiles it
                contenders |= {"Genie": partial(genie, X, RINGS), "fast_hdbscan": partial(hdbscan, X)}
            settings.race(name, contenders, partial(adjusted_rand_score, truth))
