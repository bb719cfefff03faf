"""The rule `auto`, and the rule for segments. docs/choosing-k.md gives both in words.

`python -m benchmarks calibration` measures what a change to a threshold does.
"""

from collections.abc import Sequence
from enum import Enum, auto
from itertools import islice
from math import sqrt
from typing import NamedTuple

from kentroid.metrics.resampling import cluster_stability
from kentroid.selection import STABLE
from kentroid.selection.bends import LOOK_AHEAD, NOTABLE, SHARP
from kentroid.selection.evidence import LEAST_ROWS, Evidence

_VALLEY, _DEEP_VALLEY = 2.33, 3.09
"""Standard errors: the one-sided test at 1%, and at 0.1% for counting peaks, which takes many tests."""
_TRACE = 1.0
"""Standard errors. A hump above this at every cut shows a skewed cloud, which also bends the inertia."""
_FLAT_GAIN = 0.3
"""Cutting a uniform triangle, the flat shape that is least like a bell, gains less likelihood than this."""
_SHALLOW = 0.25
"""One factor behind all columns bends sharply at k=2 too, so there the valley must also be this deep, over
the root of the smaller cluster's rows. An empty valley reaches nearly 1."""
_RIVAL = 2.0
"""This sharpness at the next k leaves a split in doubt, as the three species of Iris do its two groups."""
_MIXTURES = 5
"""Of the sharpest k, so many get a mixture, beside the two smallest. Trying all is right no more often."""
MOST_SEGMENTS, LEAST_SHARE = 10, 0.01
"""More segments than this, or smaller ones, are too many to name and to act on."""
_UNSTABLE_RUN = 3
"""Real tables often have two unstable splits between stable ones."""


class Ground(Enum):
    """Why a k was chosen."""

    REPEATS = auto()  # the rows take that many values
    BEND = auto()  # the inertia bends there
    VALLEYS = auto()  # a valley divides each two neighbours
    LIKELIHOOD = auto()  # its mixture is the likeliest
    STABILITY = auto()  # the finest stable segments, or failing that the most stable
    NEAREST = auto()  # to a better k that was not among those asked for
    CRITERION = auto()  # a classical one
    NOISE = auto()


class Verdict(NamedTuple):
    k: int
    ground: Ground
    structure: str  # "clear", "weak" or "none"

    def at(self, k: int, ground: Ground) -> "Verdict":
        """Another k for the same rows, which cannot be the clear one."""
        return Verdict(k, ground, "weak" if self.structure == "clear" and k != self.k else self.structure)


def judge(evidence: Evidence) -> Verdict:
    """The number of natural groups, or 1."""
    if evidence.is_all_repeats:
        return Verdict(evidence.sample.distinct, Ground.REPEATS, "clear")
    sharpness, peaks = evidence.sharpness, 1
    for k in reversed(sharpness):
        if k >= peaks and _is_sharp(evidence, k):
            is_shallow = k == 2 and next(evidence.valleys(k)) < _SHALLOW * sqrt(min(evidence.path[k].sizes))
            return Verdict(k, Ground.BEND, "weak" if is_shallow else "clear")
        peaks = max(peaks, _peaks(evidence, k) if k > peaks else 1)

    ranked = sorted((k for k in sharpness if k >= peaks), key=lambda k: -sharpness[k])
    bend = next((k for k in ranked if sharpness[k] >= NOTABLE and _is_more_than_a_cloud(evidence, k)), None)
    if bend and bend != peaks:
        return Verdict(bend, Ground.BEND, "weak")
    candidates = {*ranked[:_MIXTURES], *sorted(ranked)[:2]}
    likeliest = max(sorted(candidates), key=evidence.likelihood, default=1)
    has_rival = sharpness.get(peaks + 1, 0) >= _RIVAL
    if likeliest == peaks > 1 and not has_rival and _peaks(evidence, peaks) == peaks:
        return Verdict(peaks, Ground.VALLEYS, "clear")
    if not bend and likeliest >= 2 * peaks > 2:  # the mixture spends several Gaussians on each group's shape
        return Verdict(peaks, Ground.VALLEYS, "weak")
    if bend or peaks > 1 or _has_valley(evidence, likeliest):
        return Verdict(bend or likeliest, Ground.BEND if bend else Ground.LIKELIHOOD, "weak")
    return Verdict(1, Ground.NOISE, "none")


def _peaks(evidence: Evidence, k: int) -> int:
    """The groups that deep valleys leave of these k clusters. Where many are joined, a smaller k tells."""
    joins = len(
        list(islice((depth for depth in evidence.valleys(k) if depth < _DEEP_VALLEY), LOOK_AHEAD + 1))
    )
    return k - joins if joins <= LOOK_AHEAD else 1


def _is_more_than_a_cloud(evidence: Evidence, k: int) -> bool:
    """Groups that overlap leave no valley. But unlike a box or a bell, they beat a single Gaussian."""
    depth = max(evidence.valleys(k))
    if not -_TRACE < depth < _VALLEY:
        return depth > 0
    return evidence.likelihood(k) - evidence.likelihood(1) > (0 if depth > _TRACE else _FLAT_GAIN)


def _has_valley(evidence: Evidence, k: int) -> bool:
    return any(depth >= _VALLEY for depth in evidence.valleys(k))


def _is_sharp(evidence: Evidence, k: int) -> bool:
    return evidence.sharpness.get(k, 0) >= SHARP and _has_valley(evidence, k)


def judge_among(evidence: Evidence, wanted: Sequence[int], overall: Verdict) -> Verdict:
    """The best of the `wanted` k, or of all if there are none, given the verdict on all."""
    ks = wanted or evidence.path.ks
    if _calls_for_segments(evidence, wanted, overall):
        return overall.at(finest_stable(evidence, ks, overall.k), Ground.STABILITY)
    if overall.k in ks:
        return overall
    if sharp := next((k for k in reversed(ks) if _is_sharp(evidence, k)), None):
        return Verdict(sharp, Ground.BEND, "clear")
    return overall.at(min(ks, key=lambda k: (k < overall.k, abs(k - overall.k))), Ground.NEAREST)


def _calls_for_segments(evidence: Evidence, wanted: Sequence[int], overall: Verdict) -> bool:
    segments, is_clear = evidence.options.segments, overall.structure == "clear"
    if wanted and overall.k < wanted[0]:
        return segments or not is_clear
    has_many_groups = overall.k > MOST_SEGMENTS and (overall.ground is Ground.BEND or overall.k in wanted)
    return segments and not (is_clear or has_many_groups or (overall.k == 1 and 1 in wanted))


def finest_stable(evidence: Evidence, ks: Sequence[int], likeliest: int) -> int:
    """The largest k with stable clusters and no tiny one; else the most stable; else the least.

    It is one of 2 to 10, or of as many values from the start of a range. Past the `likeliest` k,
    a run of unstable splits ends the search: one that is stable after those cuts the rows up needlessly.
    """
    path, stabilities, ks = evidence.path, evidence.stabilities, [k for k in ks if k > 1][: MOST_SEGMENTS - 1]
    for done, k in enumerate(ks):
        stable = [at for at, other in enumerate(ks) if stabilities.get(other, 0) >= STABLE]
        if stable and k > likeliest and done - stable[-1] > _UNSTABLE_RUN:
            break
        evidence.options.solver.progress("resampling", done, len(ks))
        if evidence.options.refine:
            path.refine(k)
        if path[k].sizes.min() >= LEAST_ROWS and path[k].shares.min() >= LEAST_SHARE:
            bar = min(STABLE, max(stabilities.values(), default=0))
            stabilities[k] = cluster_stability(evidence.rows, path[k].labels, k, evidence.options, bar).min()
    return max(stabilities, key=lambda k: (min(stabilities[k], STABLE), k), default=min(ks, default=1))
