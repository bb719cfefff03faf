"""Everything that the report and the terminal summary say about one fit."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kentroid.report.numbers import counted
from kentroid.report.plots import MAX_POINTS
from kentroid.report.profiles import Profile, Split, cluster_means, profile_clusters
from kentroid.report.style import shorten

if TYPE_CHECKING:
    from kentroid.model.record import Model
    from kentroid.selection.choice import Choice


class Sample(NamedTuple):
    """Prepared rows that stand for all rows."""

    points: np.ndarray  # (m, d) float64
    labels: np.ndarray  # (m,) -1 for a trimmed row
    weights: np.ndarray  # (m,) how many rows each stands for
    silhouettes: np.ndarray | None  # (m,) None where they are not defined, as for one cluster


class Example(NamedTuple):
    """One of the user's rows."""

    row: int  # counting from 1, without the header
    cluster: int
    score: float  # its distance in units of the nearest cluster's spread
    cells: tuple[str, ...]


class Range(NamedTuple):
    """A cluster's lowest and highest value in the only column."""

    cluster: int
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Findings:
    source: str
    n_rows: int
    columns: tuple[str, ...]
    model: Model
    sample: Sample
    n_outliers: int
    n_trimmed: int = 0
    choice: Choice | None = None
    stability: np.ndarray | None = None  # (k,) from 0 to 1; None for very many clusters that were given
    truth: str | None = None
    accuracy: float | None = None
    steps: tuple[tuple[str, str], ...] = ()  # how the data was read and prepared: a heading and a sentence
    warnings: tuple[str, ...] = ()
    splits: tuple[Split, ...] = ()
    example_columns: tuple[str, ...] = ()
    typical: tuple[Example, ...] = ()  # the medoids, or else the rows nearest to each centre
    unusual: tuple[Example, ...] = ()
    ranges: tuple[Range, ...] = ()  # in rising order

    @property
    def headline(self) -> str:
        found = counted(self.model.k, "segment" if self.choice and self.choice.weak else "cluster")
        found = "No clear clusters" if self.choice and self.model.k == 1 else found
        return f"{found} in {shorten(self.source, 80)}"

    @property
    def verdict(self) -> str:
        """Why this k, and what to ask for if it is in doubt."""
        if self.choice is None:
            return "The number of clusters was given, not chosen from the data."
        advice = ""
        if self.model.k == 1:
            advice = " To split the rows anyway, give a number, such as -k 3, or a range, such as -k 2:8."
        elif self.choice.at_edge:
            advice = " Give another range with -k LO:HI."
        elif self.choice.weak:
            advice = " If another number suits your purpose, give it with -k."
        return self.choice.reason + advice

    @property
    def is_sampled(self) -> bool:
        return bool((self.sample.weights != 1).any()) or len(self.sample.labels) > MAX_POINTS

    @cached_property
    def profile(self) -> Profile:
        points, labels, weights, _ = self.sample
        model = self.model
        means = model.centers if model.power == 2 else cluster_means(points, labels, model.k)
        return profile_clusters(
            points, labels, means, self.columns, weights=weights, preparation=model.preparation
        )

    @cached_property
    def silhouette(self) -> float | None:
        _, labels, weights, values = self.sample
        return None if values is None else float(np.average(values, weights=weights * (labels >= 0)))

    @cached_property
    def cluster_silhouettes(self) -> np.ndarray | None:
        _, labels, _, values = self.sample
        return None if values is None else cluster_means(values[:, None], labels, self.model.k)[:, 0]

    @property
    def separation(self) -> str | None:
        """The mean silhouette in words, at the bounds of Kaufman and Rousseeuw (1990)."""
        if self.silhouette is None:
            return None
        bounds = ((0.7, "well separated"), (0.5, "fairly well separated"), (0.25, "touching"))
        return next((words for bound, words in bounds if self.silhouette > bound), "overlapping")
