"""How often the choice of k is right, how often noise passes for clusters, and what real tables get.

`--sets DIR` adds the labelled sets in DIR/../choosing and the tables in DIR/../files.
"""

import io
import json
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import numpy as np
from sklearn import cluster, metrics
from sklearn.mixture import GaussianMixture

import kentroid
from benchmarks import known_k
from benchmarks.harness import Settings
from kentroid.cli import main

MIXTURES, NOISES, SEEDS = 30, 68, 10
PEER_DRAWS = 5  # the first of each kind, since the peers are slow
PEER_ROWS = 2000  # of a silhouette, and of the gap statistic's data

Known = tuple[np.ndarray, int]


def by_silhouette(X: np.ndarray, top: int) -> int:
    def score(k: int) -> float:
        labels = cluster.KMeans(k, n_init=3, random_state=0).fit_predict(X)
        return metrics.silhouette_score(X, labels, sample_size=PEER_ROWS, random_state=0)

    return max(range(2, top + 1), key=score)


def by_gap(X: np.ndarray, top: int) -> int:
    rows = X[np.random.default_rng(0).permutation(len(X))[:PEER_ROWS]]
    return kentroid.choose_k(rows, (1, top), criterion="gap", random_state=0).k


def by_mixture_bic(X: np.ndarray, top: int) -> int:
    return min(range(1, top + 1), key=lambda k: GaussianMixture(k, random_state=0).fit(X).bic(X))


PEERS: dict[str, Callable[[np.ndarray, int], int]] = {
    "silhouette": by_silhouette,
    "gap": by_gap,
    "mixture BIC": by_mixture_bic,
}


def score(name: str, sets: Iterable[Known]) -> None:
    answers = [(kentroid.choose_k(X, random_state=0), k) for X, k in sets]
    right = sum(choice.k == k for choice, k in answers)
    kinds = Counter((choice.structure, choice.k == k) for choice, k in answers)
    told = (f"{kind} {kinds[kind, True]} of {kinds[kind, True] + kinds[kind, False]}" for kind in _FOUND)
    print(f"{name:<38} right on {right} of {len(answers)}: {', '.join(told)}", flush=True)


_FOUND = ("clear", "weak")


def score_peers(name: str, sets: list[Known]) -> None:
    """The peers are told to look no further than a little past the true k."""
    right = {"auto": sum(kentroid.choose_k(X, random_state=0).k == k for X, k in sets)}
    right |= {peer: sum(pick(X, max(10, k + 5)) == k for X, k in sets) for peer, pick in PEERS.items()}
    print(f"{name:<38} of {len(sets)}: {', '.join(f'{who} {n}' for who, n in right.items())}", flush=True)


def false_alarms(settings: Settings) -> None:
    total = Counter[str]()
    for kind in known_k.NOISE:
        if settings.wants(name := f"noise, {_marked(kind)}"):
            draws = (known_k.noise(kind, seed) for seed in range(NOISES))
            found = Counter(kentroid.choose_k(X, random_state=0).structure for X in draws)
            print(f"{name:<38} of {NOISES}: clear {found['clear']}, weak {found['weak']}", flush=True)
            total += found
    if runs := total.total():
        print(f"{'all noise':<38} of {runs}: {', '.join(f'{s} {total[s] / runs:.2%}' for s in _FOUND)}")


def segments(table: Path) -> None:
    """Run the command with no options but the seed."""
    records = []
    for seed in range(SEEDS):
        printed = io.StringIO()
        with (
            tempfile.TemporaryDirectory() as folder,
            redirect_stdout(printed),
            redirect_stderr(io.StringIO()),
        ):
            main(["fit", str(table), "--json", "--no-report", "--seed", str(seed), "-o", folder])
        records.append(json.loads(printed.getvalue()))
    k, times = Counter(record["k"] for record in records).most_common(1)[0]
    usual = next(record for record in records if record["k"] == k)
    smallest = min(min(record["sizes"]) / sum(record["sizes"]) for record in records)
    print(
        f"{'table ' + table.name:<38} k={k} on {times} seeds of {SEEDS}, {usual['structure']}, "
        f"smallest segment {smallest:.1%}, least stability {min(usual['stability']):.2f}",
        flush=True,
    )


def _marked(kind: str) -> str:
    return f"{kind} (held out)" if kind in known_k.HELD_OUT else kind


def _files(settings: Settings, folder: str) -> list[Path]:
    return sorted((settings.sets.parent / folder).glob("*")) if settings.sets else []


def run(settings: Settings) -> None:
    labelled = [np.load(path) for path in _files(settings, "choosing")]
    public = [(stored["X"].astype(float), len(np.unique(stored["y"]))) for stored in labelled]
    for name, sets in {"public sets": public, "public sets, every third (held out)": public[1::3]}.items():
        if sets and settings.wants(name):
            score(name, sets)
    for kind in known_k.MIXTURES:
        if settings.wants(name := f"mixtures, {_marked(kind)}"):
            score(name, (known_k.mixture(kind, seed) for seed in range(MIXTURES)))
    false_alarms(settings)
    for table in _files(settings, "files"):
        if settings.wants(f"table {table.name}"):
            segments(table)

    dense = [kind for kind in known_k.NOISE if "words" not in kind]
    for name, sets in {
        "peers, public": public,
        "peers, generated": [known_k.mixture(m, s) for m in known_k.MIXTURES for s in range(PEER_DRAWS)],
        "peers, one cloud": [(known_k.noise(kind, s), 1) for kind in dense for s in range(PEER_DRAWS)],
    }.items():
        if sets and settings.wants(name):
            score_peers(name, sets)
