"""Everything that the report and the terminal summary say about one fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from kentroid.report.numbers import figure, percent, stability
from kentroid.report.profiles import Profile, Split, most_separating
from kentroid.report.style import MAX_CLUSTERS_SHOWN, shorten
from kentroid.wording import counted

if TYPE_CHECKING:
    from kentroid.model.record import Model
    from kentroid.report.alternatives import Alternative
    from kentroid.report.changes import Change
    from kentroid.report.outcomes import Outcome
    from kentroid.report.rules import Rule
    from kentroid.report.traits import Trait
    from kentroid.selection.choice import Choice

_SEPARATORS, _LEAST_SEPARATION = 5, 0.01  # that fit on a line; below that a share is noise


class Sample(NamedTuple):
    """Prepared rows that stand for all rows."""

    points: np.ndarray  # (m, d) float64
    labels: np.ndarray  # (m,) -1 for a trimmed row
    weights: np.ndarray  # (m,) how many rows, or how much of their weight, each stands for
    silhouettes: np.ndarray | None  # (m,) None where they are not defined, as for one cluster


class Example(NamedTuple):
    """One of the user's rows."""

    row: int  # counting from 1, without the header
    cluster: int
    score: float  # its distance in units of the nearest cluster's spread
    cells: tuple[str, ...]


class Examples(NamedTuple):
    columns: Sequence[str]
    n_labels: int  # the first so many columns are those of --label
    typical: Sequence[Example]  # the medoids, or else the rows nearest to each centre
    unusual: Sequence[Example]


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
    examples: Examples
    n_outliers: int
    n_trimmed: int = 0
    choice: Choice | None = None
    stability: np.ndarray | None = None  # (k,) from 0 to 1; None for very many clusters that were given
    hint: str | None = None  # that another shape of cluster suits the rows
    truth: str | None = None
    accuracy: float | None = None
    steps: tuple[tuple[str, str], ...] = ()  # how the data was read and prepared: a heading and a sentence
    warnings: tuple[str, ...] = ()
    is_sampled: bool = False  # whether `sample` leaves rows out
    radii: np.ndarray | None = None  # (k,) in km, for places
    n_counted: int | None = None  # the rows behind the profiles and rules, if those are not all rows
    weight_column: str | None = None
    profiles: Sequence[Profile] = ()  # of the columns that were clustered on, vectors aside
    traits: Sequence[Sequence[Trait]] = ()  # of each cluster that is shown, as are the keywords
    text_column: str | None = None
    keywords: Sequence[Sequence[str]] = ()
    outcomes: Sequence[Outcome] = ()
    rules: Sequence[Rule] = ()
    alternatives: Sequence[Alternative] = ()
    splits: Sequence[Split] = ()
    changes: tuple[Change, ...] = ()  # since the earlier model, if the fit follows one
    ranges: tuple[Range, ...] = ()  # in rising order

    @property
    def headline(self) -> str:
        found = counted(self.model.k, "segment" if self.choice and self.choice.weak else "cluster")
        found = "No clear clusters" if self.choice and self.model.k == 1 else found
        return f"{found} in {shorten(self.source, 80)}"

    @property
    def extent(self) -> str:
        """What each row was clustered on."""
        if self.profiles:
            return counted(len(self.columns), "column")
        return f"vectors of {counted(self.model.centers.shape[1], 'number')}"

    @property
    def verdict(self) -> str:
        """Why this k, and what to ask for if it is in doubt."""
        if self.choice is None:
            return (
                "The clusters follow an earlier model."
                if self.changes
                else "The number of clusters was given, not chosen from the data."
            )
        advice = ""
        if self.model.k == 1:
            advice = " To split the rows anyway, give a number, such as -k 3, or a range, such as -k 2:8."
        elif self.choice.at_edge:
            advice = " Give another range with -k LO:HI."
        elif self.choice.weak:
            advice = " If another number suits your purpose, give it with -k."
        return self.choice.reason + advice

    @cached_property
    def shares(self) -> np.ndarray:
        """Each cluster's share of the clustered rows, or of their weight."""
        return self.model.weights / self.model.weights.sum()

    @cached_property
    def figures(self) -> dict[str, list[str]]:
        """What is listed of each cluster that is shown, beside its rows and share."""
        columns = {
            "weight": (self.model.weights if self.weight_column else None, figure),
            "radius, km": (self.radii, figure),
            "stability": (self.stability if self.model.k > 1 else None, stability),
        }
        return {
            name: list(map(text, values[:MAX_CLUSTERS_SHOWN]))
            for name, (values, text) in columns.items()
            if values is not None
        }

    @property
    def axes(self) -> tuple[str, ...] | None:
        """The one or two columns of numbers that are the map's axes, or None if it is a projection."""
        preparation = self.model.preparation
        if preparation and preparation.place:
            return tuple(preparation.place.transform.spellings)
        names = preparation.columns if preparation else self.columns
        return names if len(names) <= 2 and not (preparation and preparation.levels) else None

    @cached_property
    def descriptions(self) -> list[list[Trait | str]]:
        """Of each cluster that is shown: its keywords and traits, or for want of those its neighbour."""
        model, described = self.model, []
        for cluster in range(min(model.k, MAX_CLUSTERS_SHOWN)):
            words: list[Trait | str] = [
                word for each in (self.keywords, self.traits) if each for word in each[cluster]
            ]
            if not model.sizes[cluster] or np.count_nonzero(model.sizes) == 1:
                words = ["all rows" if model.sizes[cluster] else "empty"]
            elif not words:
                squared = np.square(model.centers - model.centers[cluster]).sum(axis=1)
                squared[cluster] = np.inf
                words = [f"nearest to cluster {model.title(int(squared.argmin()))}"]
            described.append(words)
        return described

    def description(self, cluster: int) -> str:
        return ", ".join(map(str, self.descriptions[cluster]))

    @property
    def separators(self) -> str:
        """The columns that separate the clusters most, with the share of their variance that lies between."""
        leading = (self.profiles[j] for j in most_separating(self.profiles, _SEPARATORS))
        return ", ".join(
            f"{shorten(each.name)} ({percent(each.separation)})"
            for each in leading
            if each.separation >= _LEAST_SEPARATION
        )

    @property
    def rules_right(self) -> float:
        """The share of the clustered rows that the rules get right."""
        return sum(rule.right for rule in self.rules) / sum(rule.rows for rule in self.rules)

    @cached_property
    def silhouette(self) -> float | None:
        _, labels, weights, values = self.sample
        return None if values is None else float(np.average(values, weights=weights * (labels >= 0)))

    @property
    def separation(self) -> str | None:
        """The mean silhouette in words, at the bounds of Kaufman and Rousseeuw (1990)."""
        if self.silhouette is None:
            return None
        bounds = ((0.7, "well separated"), (0.5, "fairly well separated"), (0.25, "touching"))
        return next((words for bound, words in bounds if self.silhouette > bound), "overlapping")
