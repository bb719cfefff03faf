"""Every start with both centre rules, beside the default."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from statistics import mean, median
from typing import Any, NamedTuple

import numpy as np

from kentroid.data.dense import DenseData
from kentroid.data.metrics import require_array
from kentroid.fitting.fit import fit
from kentroid.fitting.options import Options, Progress
from kentroid.init import STARTS
from kentroid.init.linking import EXACT_ROWS
from kentroid.metrics.accuracy import matched_accuracy

RUNS = 10


class Spread(NamedTuple):
    """A figure over the runs."""

    mean: float
    worst: float
    best: float


class Variant(NamedTuple):
    start: str  # or "default": k-means++ with refinement
    rule: str  # "mean" or "medoid"
    inertia: Spread  # the sum of squared distances under both rules, so that they compare
    iterations: float  # the mean of the runs
    seconds: float  # the median of the runs
    accuracy: Spread | None  # from 0 to 1, given the true classes


@dataclass(frozen=True)
class Comparison:
    """A table of variants. Print it, iterate over it, or look one up: `table["mst", "medoid"]`."""

    variants: tuple[Variant, ...]
    n_clusters: int
    runs: int

    def __iter__(self) -> Iterator[Variant]:
        return iter(self.variants)

    def __len__(self) -> int:
        return len(self.variants)

    def __getitem__(self, key: tuple[str, str]) -> Variant:
        return {(variant.start, variant.rule): variant for variant in self}[key]

    def records(self) -> list[dict[str, Any]]:
        """A flat dictionary for each variant, for JSON or `pandas.DataFrame`."""
        records = []
        for variant in self:
            record: dict[str, Any] = {}
            for name, value in variant._asdict().items():
                if isinstance(value, Spread):
                    record |= {name: value.mean, f"{name}_worst": value.worst, f"{name}_best": value.best}
                elif value is not None:
                    record[name] = value
            records.append(record)
        return records

    @property
    def caption(self) -> str:
        return (
            f"k={self.n_clusters}, {self.runs} seed{'s' * (self.runs != 1)}. "
            "Inertia is the sum of squared distances, for medoids too."
        )

    def cells(self) -> list[list[str]]:
        """The table as text, the heading first. The first two columns are names and the rest numbers."""
        table = [["start", "centre", "inertia", "worst", "best", "iterations", "ms"]]
        if self.variants[0].accuracy:
            table[0] += ["accuracy", "worst", "best"]
        largest = max(variant.inertia.worst for variant in self)
        form = f".{max(0, 5 - int(np.log10(largest)))}f" if 1 <= largest < 1e9 else ".4e"
        for start, rule, inertia, iterations, seconds, accuracy in self:
            table.append([start, rule, *(format(value, form) for value in inertia)])
            table[-1] += [f"{iterations:.1f}", f"{1000 * seconds:.1f}", *(f"{a:.2%}" for a in accuracy or ())]
        return table

    def __repr__(self) -> str:
        table = self.cells()
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = (
            "  ".join(f"{cell:{'<' if at < 2 else '>'}{widths[at]}}" for at, cell in enumerate(line))
            for line in table
        )
        return "\n".join([*lines, self.caption])

    def _repr_html_(self) -> str:
        def line(cells: list[str], tag: str) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        heading, *body = self.cells()
        return (
            f"<table><caption>{self.caption}</caption><thead>{line(heading, 'th')}</thead>"
            f"<tbody>{''.join(line(cells, 'td') for cells in body)}</tbody></table>"
        )


def compare_variants(
    rows: DenseData,
    k: int,
    truth: Any = None,
    runs: int = RUNS,
    seed: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Fit each variant once from each of the same `runs` seeds, or just once if no seed bears on it."""
    for name, value in (("n_clusters", k), ("runs", runs)):
        if not isinstance(value, int | np.integer) or isinstance(value, bool) or value < 1:
            raise ValueError(
                f"The '{name}' parameter must be a whole number of at least 1. Got {value!r} instead."
            )
    if truth is not None and len(truth) != rows.n:
        raise ValueError(f"truth has {len(truth)} rows but the data has {rows.n}.")
    require_array(rows).check()
    seeds = np.random.default_rng(seed).integers(1 << 62, size=runs).tolist()
    plans = [
        (start, rule, Options(k, method, start, n_init=1, refine=False))
        for start in STARTS
        for rule, method in (("mean", "lloyd"), ("medoid", "alternate"))
    ]
    plans.append(("default", "mean", Options(k)))
    variants = []
    for done, (start, rule, options) in enumerate(plans):
        if progress:
            progress(f"{start}, {rule}", done, len(plans))
        is_fixed = start == "first" or (start in ("mst", "merge") and rows.n <= EXACT_ROWS)
        figures = _figures(rows, options, seeds[:1] if is_fixed else seeds, truth)
        variants.append(Variant(start, rule, *figures))
    return Comparison(tuple(variants), int(k), int(runs))


def _figures(
    rows: DenseData, options: Options, seeds: list[int], truth: Any
) -> tuple[Spread, float, float, Spread | None]:
    if len(seeds) < 3:  # too few for the median to set aside the run that loads the kernels
        fit(rows, replace(options, seed=0))
    inertias, iterations, seconds, accuracies = [], [], [], []
    for seed in seeds:
        began = time.perf_counter()
        model, labels, _ = fit(rows, replace(options, seed=seed))
        seconds.append(time.perf_counter() - began)
        iterations.append(model.n_iter)
        squared = rows.squared_distances(model.centers, labels)
        inertias.append(float((squared if rows.weights is None else squared * rows.weights).sum()))
        if truth is not None:
            accuracies.append(matched_accuracy(truth, labels))
    return (
        Spread(mean(inertias), max(inertias), min(inertias)),
        float(mean(iterations)),
        median(seconds),
        Spread(mean(accuracies), min(accuracies), max(accuracies)) if accuracies else None,
    )
