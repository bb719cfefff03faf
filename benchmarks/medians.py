"""K-medians from the same start, beside pyclustering's C++ core and Octave. In brackets: the cost."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from pyclustering.cluster.kmedians import kmedians
from pyclustering.utils.metric import distance_metric, type_metric
from scipy.spatial.distance import cdist

from benchmarks.data import load_set, mixture, title
from benchmarks.harness import OURS, Cell, Settings, best_time, time_once
from kentroid import KMeans

ITERATIONS = 10
_OCTAVE = """
pkg load statistics; warning('off', 'all');
X = fread(fopen('rows.bin'), [{d}, Inf], 'double')';
tic; [~, C] = kmeans(X, {k}, 'Start', X(1:{k}, :), 'Distance', 'cityblock', 'MaxIter', {iterations});
printf('%.17g ', toc, C');
"""


def octave(X: np.ndarray, k: int) -> tuple[float, np.ndarray]:
    """Timed inside Octave, so that neither its start nor reading the rows counts."""
    script = _OCTAVE.format(d=X.shape[1], k=k, iterations=ITERATIONS)
    with tempfile.TemporaryDirectory() as folder:
        X.tofile(Path(folder, "rows.bin"))
        printed = subprocess.check_output(
            ["octave-cli", "--quiet", "--no-history", "--eval", script], cwd=folder, stderr=subprocess.DEVNULL
        )
    seconds, *centers = map(float, printed.split())
    return seconds, np.reshape(centers, (k, -1))


def race(settings: Settings, name: str, X: np.ndarray, k: int) -> None:
    if not settings.wants(name):
        return
    ours = KMeans(k, init=X[:k], metric="manhattan", max_iter=ITERATIONS, tol=0)
    results = {OURS: (best_time(lambda: ours.fit(X), settings.repeats), ours.cluster_centers_)}
    manhattan = distance_metric(type_metric.MANHATTAN)
    theirs = kmedians(X.tolist(), X[:k].tolist(), 0, itermax=ITERATIONS, metric=manhattan)
    results["pyclustering"] = time_once(lambda: theirs.process().get_medians())
    if shutil.which("octave-cli"):
        results["Octave"] = octave(X, k)
    costs = {who: cdist(X, centers, "cityblock").min(axis=1).sum() for who, (_, centers) in results.items()}
    settings.record(Cell(name, {who: seconds for who, (seconds, _) in results.items()}, costs))


def run(settings: Settings) -> None:
    for n, d, k in ((1_000, 4, 3), (200_000, 16, 32)):
        race(settings, title(n, d, k), mixture(n, d, k, "float64"), k)
    if (letter := load_set(settings.sets, "letter")) is not None:
        race(settings, "letter, k=26", letter, 26)
