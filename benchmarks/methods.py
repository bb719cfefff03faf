"""A fitted model's methods, small fits and data frames."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import faiss
import numpy as np
import pandas as pd
import sklearn.cluster

import kentroid
from benchmarks.data import load_set, mixture, title
from benchmarks.harness import OURS, Settings

NEAREST = 16
KINDS = {OURS: kentroid.KMeans, "scikit-learn": sklearn.cluster.KMeans}
with suppress(ImportError):  # x86 only
    from sklearnex.cluster import KMeans as IntelKMeans

    KINDS["sklearnex"] = IntelKMeans


def race_methods(
    settings: Settings, name: str, make: Callable[[], np.ndarray], k: int, frame: bool = False
) -> None:
    methods = [method for method in ("predict", "transform") if settings.wants(f"{method} {name}")]
    if not methods:
        return
    X = make()
    training = mixture(50 * k, X.shape[1], k, X.dtype.name) if len(X) < 50 * k else X[: 50 * k]
    wrap = (lambda data: pd.DataFrame(data).add_prefix("x")) if frame else (lambda data: data)
    models = {
        who: kind(k, init=training[:k], n_init=1, max_iter=5).fit(wrap(training))
        for who, kind in KINDS.items()
    }
    data = wrap(X)
    for method in methods:
        contenders = {who: partial(getattr(model, method), data) for who, model in models.items()}
        if method == "predict" and X.dtype == np.float32 and not frame:
            index = faiss.IndexFlatL2(X.shape[1])
            index.add(models[OURS].cluster_centers_.astype(np.float32))
            contenders["faiss"] = partial(index.search, X, 1)
        settings.race(f"{method} {name}", contenders)


def race_nearest_centers(settings: Settings, name: str, k: int) -> None:
    cell = f"nearest_centers {name}, k={k}, n={NEAREST}"
    if settings.wants(cell) and (X := load_set(settings.sets, name, "float32")) is not None:
        model = kentroid.KMeans(
            k, init="random", n_init=1, max_iter=3, max_samples=16 * k, random_state=0
        ).fit(X)
        index = faiss.IndexFlatL2(X.shape[1])
        index.add(model.cluster_centers_.astype(np.float32))
        searches = {OURS: model.nearest_centers, "faiss": index.search}
        settings.race(cell, {who: partial(search, X, NEAREST) for who, search in searches.items()})


def race_fits(settings: Settings, name: str, data: object, k: int, **options: object) -> None:
    if settings.wants(name):
        models = {
            who: kind(k, random_state=0, **(options if who == OURS else {})) for who, kind in KINDS.items()
        }
        settings.race(
            name, {who: partial(model.fit, data) for who, model in models.items()}, lambda fit: fit.inertia_
        )


def run(settings: Settings) -> None:
    for n, d, k in ((1, 4, 3), (1, 768, 256), (1_000_000, 2, 8), (1_000_000, 16, 32), (1_000_000, 768, 64)):
        for dtype in ("float32", "float64") if n > 1 else ("float32",):
            race_methods(settings, f"{title(n, d, k)}, {dtype}", partial(mixture, n, d, k, dtype), k)
    for name, k in (("sift10k", 256), ("sentences", 256), ("sentences", 1024), ("tokens", 4096)):
        race_nearest_centers(settings, name, k)
    race_fits(settings, "fit 64 x 4, k=3", mixture(64, 4, 3, "float64"), 3)
    race_fits(settings, "fit 64 x 4, k=3, refine=False", mixture(64, 4, 3, "float64"), 3, refine=False)
    for n, d, k in ((200, 13, 3), (500_000, 16, 32)):
        name, make = f"{title(n, d, k)}, data frame", partial(mixture, n, d, k, "float64")
        race_methods(settings, name, make, k, frame=True)
        race_fits(settings, f"fit {name}", pd.DataFrame(make()).add_prefix("x"), k)
