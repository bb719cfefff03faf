"""A few plain statements that tell each cluster from the other rows.

A statement stands for a range of one variable. Its strength is the share of the cluster in that range, less
the share of the other rows (Youden's J). Ranges are found on ranks, so a few extreme cells make no trait.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kentroid.contingency import contingency
from kentroid.report.numbers import percent
from kentroid.report.profiles import Profile, most_separating
from kentroid.report.style import MAX_CLUSTERS_SHOWN, MAX_COLUMNS_SHOWN, shorten
from kentroid.report.variables import ANSWERS, EMPTY, OTHER, Variable

_MAX_TRAITS = 4  # that fit on two lines
_BINS = 32  # of a variable's ranks
# A trait must have this strength, and pass Kolmogorov and Smirnov's test at 5%, or else be nearly the best.
_LEAST_STRENGTH, _KS_CRITICAL, _NEARLY_BEST = 0.15, 1.36, 0.8
# A cluster is high if so many times more of the other rows lie below it than above: where its mean is in
# the top third of the range of the clusters' means, and elsewhere. Low is the mirror image.
_NEAR_END, _FAR_FROM_END = 2, 8
_MOSTLY = 0.8  # the share of a cluster that must lack something for it to be said
_ALREADY_TOLD = 0.3  # the weight left to a row that an earlier trait has told from the cluster
_WORTH = {"mid": 0.6, "not": 0.8, "no": 1.2}  # factors on the strength, by how much a statement tells
# Before and after the variable's name:
_WORDING = {
    "high": ("high ", " ({})"),
    "low": ("low ", " ({})"),
    "late": ("late ", " ({})"),
    "early": ("early ", " ({})"),
    "mid": ("mid-range ", " ({})"),
    "around": ("", " around {}"),
    "with": ("with ", ": {}"),
    "no": ("no ", ": {}"),
    "is": ("", " is {}"),
    "not": ("", " is not {}"),
}


class Trait(NamedTuple):
    direction: str  # a key of the wording
    name: str
    value: str

    @property
    def words(self) -> tuple[str, str, str]:
        before, after = _WORDING[self.direction]
        return before, shorten(self.name), after.format(self.value)

    def __str__(self) -> str:
        return "".join(self.words)


def find_traits(
    variables: Sequence[Variable], profiles: Sequence[Profile], labels: np.ndarray, weights: np.ndarray
) -> list[list[Trait]]:
    """The traits of each cluster that is shown, strongest first.

    The rows may be a sample. It only picks the traits: their figures are those of the `profiles`.
    """
    if not profiles:
        return []
    shown = min(len(profiles[0].means), MAX_CLUSTERS_SHOWN)
    weights, labels = np.where(labels < 0, 0, weights), labels.clip(0, shown).astype(np.intp)
    sizes = np.bincount(labels, weights, shown + 1)
    told = np.flatnonzero((sizes[:shown] > 0) & (sizes[:shown] < sizes.sum())).tolist()
    found: list[list[tuple[Trait, np.ndarray, np.ndarray]]] = [[] for _ in range(shown)]
    for j in _candidates(profiles, shown):
        bins, count = _binned(variables[j])
        counts = contingency(labels, bins, weights, (shown + 1, count))
        if not variables[j].levels:
            counts = counts[:, :-1]  # a gap says nothing about a number
        overall = counts.sum(axis=0)
        excess = _shares(counts) - _shares(overall - counts)
        statements = _of_category if variables[j].levels else _of_number
        for cluster in told:
            for trait, holds in statements(profiles[j], cluster, excess[cluster]):
                # It holds of a gap as often as of the rows that have a value.
                found[cluster].append((trait, np.r_[holds, holds @ _shares(overall)], bins))
    # Angles go last and in the table's order, so that a place always reads the same way.
    order = {profile.name: j for j, profile in enumerate(profiles) if profile.kind == "angle"}
    chosen = (_strongest(each, labels == cluster, weights) for cluster, each in enumerate(found))
    return [sorted(traits, key=lambda trait: order.get(trait.name, -1)) for traits in chosen]


def _shares(counts: np.ndarray) -> np.ndarray:
    totals = counts.sum(axis=-1, keepdims=True)
    return counts / np.where(totals > 0, totals, 1)


def _candidates(profiles: Sequence[Profile], shown: int) -> list[int]:
    """Of a wide table, the variables that separate most, and those in which some cluster lies far out."""
    deviations = np.array([np.abs(profile.deviations[:shown]).max(axis=1) for profile in profiles])
    farthest = np.argsort(-deviations, axis=0, kind="stable")[:_MAX_TRAITS].ravel().tolist()
    return list(dict.fromkeys([*most_separating(profiles, MAX_COLUMNS_SHOWN), *farthest]))


def _binned(variable: Variable) -> tuple[np.ndarray, int]:
    """Each row's bin, and the count of bins. The first holds the least value alone, and the last the gaps."""
    if variable.levels:
        return variable.values, len(variable.levels)
    ordered = np.sort(variable.values[~np.isnan(variable.values)])
    edges = np.unique(np.r_[ordered[:: max(1, len(ordered) // _BINS)], ordered[-1:]])
    return edges.searchsorted(variable.values), len(edges) + 1


def _of_category(profile: Profile, cluster: int, excess: np.ndarray) -> Iterator[tuple[Trait, np.ndarray]]:
    """Statements, each with the bins of which it holds. `excess` is the cluster's share less the others'."""
    shares, levels = profile.means[cluster], np.arange(len(excess))
    most, least = int(excess.argmax()), int(excess.argmin())

    def worded(direction: str, level: int, share: float) -> Trait:
        name = {EMPTY: "empty", OTHER: "a rare or new value"}.get(
            profile.levels[level], profile.levels[level]
        )
        return Trait(direction, profile.name, f"{shorten(name, 30)}: {percent(share)}")

    answer = ANSWERS.get(profile.levels[most].lower())
    yield (
        (Trait(answer, profile.name, percent(shares[most])) if answer else worded("is", most, shares[most])),
        levels == most,
    )
    has_several = np.count_nonzero(profile.overall) > 2 and profile.levels[least].lower() not in ANSWERS
    if has_several and 1 - shares[least] >= _MOSTLY:
        yield worded("not", least, 1 - shares[least]), levels != least


def _of_number(profile: Profile, cluster: int, excess: np.ndarray) -> Iterator[tuple[Trait, np.ndarray]]:
    if np.isnan(mean := profile.means[cluster, 0]):
        return
    bins, lead = np.arange(len(excess)), np.r_[0, excess[:-1].cumsum(), 0]
    first, end = int(lead.argmin()), int(lead.argmax())  # the cluster gains on the others between these bins
    from_first, to_end = bins >= first, bins < end
    above, below, is_above = -lead[first], lead[end], mean > profile.overall[0]
    value, zeros = profile.text(cluster), 0 if profile.zeros is None else profile.zeros[cluster]
    least, most = np.nanmin(profile.means), np.nanmax(profile.means)
    factor = _NEAR_END if abs(mean - (most if is_above else least)) <= (most - least) / 3 else _FAR_FROM_END
    high, low = {"year": ("late", "early"), "flag": ("with", "")}.get(profile.kind, ("high", "low"))
    if profile.kind == "angle":
        yield (
            Trait("around", profile.name, value),
            from_first & to_end if first < end else from_first | to_end,
        )
    elif not is_above and (zeros >= _MOSTLY or profile.kind == "flag"):
        yield Trait("no", profile.name, percent(zeros)), bins == 0
    elif is_above and (above > factor * below or profile.kind == "flag"):
        yield Trait(high, profile.name, value), from_first
    elif not is_above and below > factor * above:
        yield Trait(low, profile.name, value), to_end
    elif 0 < first < end < len(bins):
        yield Trait("mid", profile.name, value), from_first & to_end


def _strongest(
    found: Sequence[tuple[Trait, np.ndarray, np.ndarray]], is_member: np.ndarray, weights: np.ndarray
) -> list[Trait]:
    """Weighted covering (Lavrač et al. 2004): each trait mostly tells apart rows that the earlier did not."""
    if not found:
        return []
    found = sorted(found, key=lambda each: len(each[0].value))  # among equals, the shortest wins
    is_share = np.array([trait.value.endswith("%") for trait, *_ in found])
    holds = np.array([of_bin[bins] for _, of_bin, bins in found])
    worth = np.array([_WORTH.get(trait.direction, 1.0) for trait, *_ in found])
    inside = holds[:, is_member] @ weights[is_member] / weights[is_member].sum()
    others = np.where(is_member, 0, weights)
    plain = worth * (inside - holds @ others / others.sum())
    chance = _KS_CRITICAL * np.sqrt(1 / is_member.sum() + 1 / np.count_nonzero(others))
    is_open = (plain >= min(max(_LEAST_STRENGTH, chance), _NEARLY_BEST * plain.max())) & (plain > 1e-9)
    traits: list[Trait] = []
    while is_open.any() and len(traits) < _MAX_TRAITS:
        strength = np.where(is_open, worth * (inside - holds @ others / others.sum()), -np.inf)
        best = strength.round(9).argmax()
        traits.append(found[best][0])
        is_open &= [trait.name != traits[-1].name for trait, *_ in found]
        is_open &= ~(is_share & (holds == holds[best]).all(axis=1))  # the same fact in other words
        others = others * (_ALREADY_TOLD + (1 - _ALREADY_TOLD) * holds[best])
    return traits
