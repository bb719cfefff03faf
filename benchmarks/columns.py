"""Tables of categories, places and vectors.

`--sets DIR` adds the tables in DIR/../mixed, DIR/../files/us_towns.csv and the sentences in DIR/../texts.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import OURS, Settings, time_once
from kentroid import KMeans, Prepare

# The other tables had no part in choosing the encoding.
TUNED_ON = (
    "autos",
    "credit_a",
    "heart_c",
    "soybean",
)
EARTH_RADIUS = 6371.0088


def run(settings: Settings) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cells = {"KPrototypes": _race_prototypes, "million rows": _million_rows}
        if settings.sets:
            cells |= {"mixed tables": _mixed_tables, "us_towns": _towns, "sentences": _sentences}
        for name, measure in cells.items():
            if settings.wants(name):
                measure(settings, Path(scratch))


def mixed_table(n: int, n_numbers: int, levels: list[int], k: int) -> tuple[pd.DataFrame, np.ndarray]:
    """k groups. In each column of categories, half of a group's rows have its own level."""
    rng = np.random.default_rng(0)
    groups = rng.integers(k, size=n)
    table = {f"x{j}": rng.normal(size=k)[groups] + rng.normal(size=n) for j in range(n_numbers)}
    for j, count in enumerate(levels):
        codes = np.where(
            rng.random(n) < 0.5, rng.integers(count, size=k)[groups], rng.integers(count, size=n)
        )
        table[f"c{j}"] = pd.Categorical.from_codes(codes, [f"level {code}" for code in range(count)])
    return pd.DataFrame(table), groups


def _fit(file: Path, output: Path, *options: object) -> float:
    """Run the command, and return its peak memory in GB."""
    words = (sys.executable, "-m", "kentroid", "fit", file, "-o", output, *options)
    process = subprocess.Popen(list(map(str, words)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return usage.ru_maxrss * 1024 / 1e9


def _mixed_tables(settings: Settings, scratch: Path) -> None:
    scores = {}
    for file in sorted((settings.sets.parent / "mixed").glob("*.csv")):
        truth = pd.read_csv(file)["truth"]
        _fit(file, scratch, "-k", truth.nunique(), "--truth", "truth", "--categories", "all", "--no-report")
        scores[file.stem] = adjusted_rand_score(
            truth, pd.read_csv(scratch / "labels.csv")["cluster"].fillna(-1)
        )
    held_out = [score for name, score in scores.items() if name not in TUNED_ON]
    print("adjusted Rand index:", ", ".join(f"{name} {score:.3f}" for name, score in scores.items()))
    print(f"mean {np.mean([*scores.values()]):.3f}, of the tables held out {np.mean(held_out):.3f}")


def _race_prototypes(settings: Settings, _: Path) -> None:
    from kmodes.kprototypes import KPrototypes

    table, groups = mixed_table(10_000, 8, [2, 3, 4, 5, 6, 8, 10, 12], 5)
    table = table.astype(dict.fromkeys(table.columns[8:], object))

    def prototypes(**options: object) -> np.ndarray:
        rows = table.copy()
        rows[table.columns[:8]] = (rows.iloc[:, :8] - rows.iloc[:, :8].mean()) / rows.iloc[:, :8].std()
        return KPrototypes(5, random_state=0, **options).fit_predict(rows, categorical=list(range(8, 16)))

    def ours() -> np.ndarray:
        return KMeans(5, random_state=0).fit_predict(Prepare().fit_transform(table))

    for name, peer in {
        "one start": partial(prototypes, n_init=1),
        "default": partial(prototypes, n_jobs=-1),
    }.items():
        if settings.wants(name := f"KPrototypes, {name}"):
            contenders = {OURS: ours, "kmodes": peer}
            settings.race(f"{name}, 10,000 x 16", contenders, partial(adjusted_rand_score, groups))


def _towns(settings: Settings, scratch: Path) -> None:
    _fit(settings.sets.parent / "files" / "us_towns.csv", scratch, "-k", 20, "--no-report")
    towns, centers = pd.read_csv(scratch / "labels.csv"), pd.read_csv(scratch / "centers.csv")
    (a, b), (c, d) = (
        np.radians(rows[["latitude", "longitude"]].to_numpy().T)
        for rows in (towns, centers.iloc[towns.cluster])
    )
    cosines = np.sin(a) * np.sin(c) + np.cos(a) * np.cos(c) * np.cos(b - d)
    radius = EARTH_RADIUS * np.sqrt(np.mean(np.arccos(cosines.clip(-1, 1)) ** 2))
    print(f"us_towns, k=20: root mean square radius {radius:.1f} km")


def _sentences(settings: Settings, scratch: Path) -> None:
    folder = settings.sets.parent / "texts"
    vectors = np.load(folder / "wordnet_minilm.npz")["X"].astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    np.save(scratch / "sentences.npy", vectors)
    lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]).cast(pa.list_(pa.float32()))
    texts = pd.read_csv(folder / "wordnet.csv.gz", keep_default_na=False)["text"]
    pq.write_table(pa.table({"text": texts, "embedding": lists}), scratch / "sentences.parquet")
    seconds = dict.fromkeys(("parquet", "npy"), np.inf)
    for _ in range(settings.repeats):
        for kind in seconds:
            taken = time_once(partial(_fit, scratch / f"sentences.{kind}", scratch / kind, "-k", 45))[0]
            seconds[kind] = min(seconds[kind], taken)
    ratio = seconds["parquet"] / seconds["npy"]
    print(
        f"sentences, k=45: Parquet {seconds['parquet']:.2f} s, .npy {seconds['npy']:.2f} s, {ratio:.2f} times"
    )


def _million_rows(_: Settings, scratch: Path) -> None:
    table = pa.table(mixed_table(1_000_000, 0, [50] * 20, 8)[0])
    pa.csv.write_csv(table, file := scratch / "million.csv", pa.csv.WriteOptions(quoting_style="none"))
    start = time.perf_counter()
    peak = _fit(file, scratch / "million", "-k", 8)
    print(f"million rows, 20 columns of 50 levels, k=8: {time.perf_counter() - start:.1f} s, {peak:.2f} GB")
