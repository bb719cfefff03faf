"""The C header on one core of this machine.

In brackets: the inertia.
"""

import ctypes
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn import cluster
from threadpoolctl import threadpool_limits

from benchmarks.data import inertia, mixture, title
from benchmarks.harness import OURS, Settings
from kentroid import KMeans

SHAPES = ((64, 4, 3), (2_000, 2, 8), (10_000, 5, 40), (10_000, 16, 8), (10_000, 64, 32))
ITERATIONS = 20
PREDICTED_ROWS = 20_000


def compiled(model: KMeans, folder: Path) -> ctypes.CDLL:
    model.to_c(folder / "m.h", precision="float")
    source, library = Path(__file__).with_suffix(".c"), folder / "m.so"
    flags = ["-O3", "-march=native", "-fPIC", "-shared"]
    subprocess.run(["gcc", *flags, "-I", folder, source, "-o", library, "-lm"], check=True)
    return ctypes.CDLL(str(library))


def c_predict(function: ctypes._CFuncPtr, X: np.ndarray) -> np.ndarray:
    labels = np.empty(len(X), np.intc)
    function(X.ctypes, ctypes.c_size_t(len(X)), labels.ctypes)
    return labels


def c_fit(function: ctypes._CFuncPtr, X: np.ndarray, start: np.ndarray) -> np.ndarray:
    centers, labels = start.copy(), np.zeros(len(X), np.intc)
    function(X.ctypes, ctypes.c_size_t(len(X)), centers.ctypes, labels.ctypes, ITERATIONS)
    return centers


def race_header(settings: Settings, n: int, d: int, k: int, folder: Path) -> None:
    rows = mixture(PREDICTED_ROWS, d, k)
    X, start = rows[:n], rows[:k]
    model = KMeans(k, init=start, max_iter=ITERATIONS, tol=0).fit(X)
    library = compiled(model, folder)
    theirs = cluster.KMeans(k, init=start, max_iter=ITERATIONS, tol=0)
    if settings.wants(name := f"C fit {title(n, d, k)}"):
        contenders = {
            OURS: partial(c_fit, library.header_fit, X, start),
            "plain C": partial(c_fit, library.plain_fit, X, start),
            "scikit-learn": lambda: theirs.fit(X).cluster_centers_,
        }
        settings.race(name, contenders, partial(inertia, X))
    if settings.wants(name := f"C predict {title(PREDICTED_ROWS, d, k)}"):
        contenders = {
            OURS: partial(c_predict, library.header_predict, rows),
            "plain C": partial(c_predict, library.plain_predict, rows),
            "scikit-learn": partial(theirs.fit(X).predict, rows),
        }
        centers = model.cluster_centers_
        settings.race(name, contenders, lambda labels: ((rows - centers[labels]) ** 2).sum())


def run(settings: Settings) -> None:
    if not shutil.which("gcc"):
        print("The C header's cells need gcc.")
        return
    for shape in SHAPES:
        with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
            race_header(settings, *shape, Path(folder))
