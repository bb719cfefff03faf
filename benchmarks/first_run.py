"""Whole processes of an installed kentroid and its peers: with empty home and cache folders, then again."""

import compileall
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from benchmarks.command import SCRIPT, WINE
from benchmarks.harness import OURS, Settings

ROWS = "import numpy as np; X = np.random.default_rng(0).random((200, 4))"
FAISS = f"{ROWS}; import faiss; faiss.Kmeans(4, 3, min_points_per_centroid=1).train(X.astype('float32'))"
FONT_CACHE = "import matplotlib.font_manager"
_OTHER_HOMES = ("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR", "NUMBA_CACHE_DIR")


def cells() -> Iterator[tuple[str, dict[str, list[object]]]]:
    """Each cell's name, and each contender's arguments to Python."""
    for name, call in (("k_means", "k_means(X, 3)"), ("KMeans", "KMeans(3).fit(X)")):
        scripts = {OURS: f"{ROWS}; from kentroid import {name}; {call}"}
        scripts["scikit-learn"] = f"{ROWS}; from sklearn.cluster import {name}; {call}"
        if name == "k_means":
            scripts["faiss"] = FAISS
        yield f"{name} 200 x 4", {who: ["-c", script] for who, script in scripts.items()}
    for options in ([], ["--no-report"]):
        ours = ["-m", "kentroid", "fit", WINE, "-k", 3, *options]
        peer = ["-c", SCRIPT, WINE, 3, "c", "."]
        yield " ".join(["fit wine.csv", *options]), {OURS: ours, "pandas + scikit-learn": peer}
    yield "Matplotlib's fonts", {OURS: ["-c", FONT_CACHE]}


def install(folder: Path) -> Path:
    """Build a wheel and unpack it, as pip would."""
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=Path(__file__).parents[1], check=True, capture_output=True)
    shutil.unpack_archive(next(folder.glob("*.whl")), site := folder / "site", "zip")
    compileall.compile_dir(site, quiet=1)
    return site


def start(site: Path, words: list[object], home: Callable[[], str]) -> None:
    environment = {name: value for name, value in os.environ.items() if name not in _OTHER_HOMES}
    environment |= {"PYTHONPATH": str(site), "HOME": home()}
    command = [sys.executable, *map(str, words)]
    subprocess.run(command, env=environment, cwd=environment["HOME"], check=True, capture_output=True)


def run(settings: Settings) -> None:
    with TemporaryDirectory() as folder:
        site, new_home = install(Path(folder)), partial(mkdtemp, dir=folder)
        for name, contenders in cells():
            for turn, home in (("first", new_home), ("later", cache(new_home))):
                if settings.wants(cell := f"{name}, {turn}"):
                    settings.race(
                        cell, {who: partial(start, site, words, home) for who, words in contenders.items()}
                    )
