"""Every start with both centre rules, beside the default."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from statistics import mean, median
from typing import Any, NamedTuple

import numpy as np

from kentroid.data.local import LocalData
from kentroid.fit import fit
from kentroid.fitting.options import Options
from kentroid.fitting.parameters import check_parameters, whole
from kentroid.init import STARTS
from kentroid.metrics.accuracy import matched_accuracy
from kentroid.solvers.base import Progress, silent
from kentroid.solvers.medoids.solvers import Alternate
from kentroid.solvers.refined_lloyd import Lloyd

RUNS = 10  # as many as scikit-learn's restarts from random rows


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
    rows: LocalData,
    k: int,
    truth: Any = None,
    runs: int = RUNS,
    seed: int | None = None,
    progress: Progress = silent,
) -> Comparison:
    """Fit each variant once from each of the same `runs` seeds, or just once if no seed bears on it."""
    check_parameters({"n_clusters": k, "runs": runs}, {"n_clusters": whole(1), "runs": whole(1)})
    rows.require(Alternate.support)
    if truth is not None and len(truth) != rows.n:
        raise ValueError(f"truth has {len(truth)} rows but the data has {rows.n}.")
    seeds = np.random.default_rng(seed).integers(1 << 62, size=runs).tolist()
    plans = [
        (start, rule, Options(k, solver, start, n_init=1, refine=False))
        for start in STARTS
        for rule, solver in (("mean", Lloyd()), ("medoid", Alternate()))
    ]
    plans.append(("default", "mean", Options(k)))
    variants = []
    for done, (start, rule, options) in enumerate(plans):
        progress(f"{start}, {rule}", done, len(plans))
        is_fixed = rows.n <= STARTS[options.init].seedless_rows
        figures = _figures(rows, options, seeds[:1] if is_fixed else seeds, truth)
        variants.append(Variant(start, rule, *figures))
    return Comparison(tuple(variants), int(k), int(runs))


def _figures(
    rows: LocalData, options: Options, seeds: list[int], truth: Any
) -> tuple[Spread, float, float, Spread | None]:
    if len(seeds) < 3:  # too few for the median to set aside the run that loads the kernels
        fit(rows, replace(options, seed=0))
    inertias, iterations, seconds, accuracies = [], [], [], []
    for seed in seeds:
        began = time.perf_counter()
        model, labels, *_ = fit(rows, replace(options, seed=seed))
        seconds.append(time.perf_counter() - began)
        iterations.append(model.n_iter)
        inertias.append(float(rows.weighted(rows.costs(model.centers, labels)).sum()))
        if truth is not None:
            accuracies.append(matched_accuracy(truth, labels))
    return (
        Spread(mean(inertias), max(inertias), min(inertias)),
        float(mean(iterations)),
        median(seconds),
        Spread(mean(accuracies), min(accuracies), max(accuracies)) if accuracies else None,
    )
