"""The whole command, from process start to files on disk, beside a script that does the same."""

import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

import duckdb
import numpy as np

from benchmarks.harness import OURS, Settings

WINE = Path(__file__).parents[1] / "examples" / "wine.csv"

# It reads with pandas' fastest engine for the size, and plots no more rows than the report does.
SCRIPT = """
import sys
import pandas as pd
from matplotlib.figure import Figure
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

path, k, engine, folder = sys.argv[1:]
table = pd.read_csv(path, engine=engine)
numbers = table.select_dtypes("number")
scaler = StandardScaler()
X = scaler.fit_transform(numbers)
model = KMeans(int(k), random_state=0).fit(X)
table["cluster"], table["distance"] = model.labels_, model.transform(X).min(axis=1)
table.to_csv(f"{folder}/labels.csv", index=False)
centers = pd.DataFrame(scaler.inverse_transform(model.cluster_centers_), columns=numbers.columns)
centers.to_csv(f"{folder}/centers.csv")
figure = Figure()
figure.add_subplot().scatter(X[:5000, 0], X[:5000, 1], c=model.labels_[:5000], s=8)
figure.savefig(f"{folder}/plot.png")
print('"inertia":', model.inertia_)
"""


def run(settings: Settings) -> None:
    if settings.wants("--help"):
        settings.race("--help", {OURS: _process("-m", "kentroid", "--help")})
    with tempfile.TemporaryDirectory() as scratch:
        for n in (100_000, 1_000_000):
            if settings.wants(name := f"fit CSV {n:,} x 16, k=8"):
                file = write_blobs(Path(scratch, "blobs.csv"), n, 16, 8)
                _race(settings, name, file, 8, "pyarrow" if find_spec("pyarrow") else "c", Path(scratch))


def write_blobs(path: Path, n: int, d: int, k: int) -> Path:
    rng = np.random.default_rng(0)
    values = rng.normal(size=(k, d))[rng.integers(k, size=n)] * 4 + rng.normal(size=(n, d))
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.register("blobs", {f"x{j}": values[:, j].round(4) for j in range(d)})
        connection.table("blobs").write_csv(str(path))
    return path


def _race(settings: Settings, name: str, file: Path, k: int, engine: str, scratch: Path) -> None:
    contenders = {
        OURS: _process("-m", "kentroid", "fit", file, "-k", k, "--json", "-o", scratch / "ours"),
        "pandas + scikit-learn": _process("-c", SCRIPT, file, k, engine, scratch),
    }
    settings.race(name, contenders, quality=lambda printed: re.search(r'"inertia": ([\d.e+]+)', printed)[1])


def _process(*words: object) -> Callable[[], str]:
    return lambda: subprocess.check_output([sys.executable, *map(str, words)], text=True)
