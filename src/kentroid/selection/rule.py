"""The rule `auto`. docs/choosing-k.md gives its reasons."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple, Protocol

import numpy as np

from kentroid.selection.bends import NOTABLE, SHARP, by_sharpness
from kentroid.selection.separation import LEAST_ROWS

_WEAK_TRIALS = 3


class Evidence(Protocol):
    n_observations: int

    @property
    def sharpness(self) -> dict[int, float]:
        """For each k that can be judged, in rising order."""

    def proper(self, k: int) -> np.ndarray:
        """Which of the k clusters are more than a few outliers."""

    def are_separated(self, k: int) -> bool: ...

    def beats_noise(self, k: int) -> bool: ...


class Ground(Enum):
    """Why a k was chosen."""

    REPEATS = "the rows take that many values"
    SHARP = "the inertia bends sharply"
    APART = "the clusters stand apart"
    WEAK = "the best of slight bends"
    NEAREST = "the nearest to a better k that is not among those wanted"
    NONE = "no structure"


class Verdict(NamedTuple):
    k: int
    ground: Ground

    @property
    def is_clear(self) -> bool:
        return self.ground in (Ground.REPEATS, Ground.SHARP, Ground.APART)


def judge(evidence: Evidence) -> Verdict:
    """The largest clear k; failing that the sharpest that beats noise; failing that 1."""
    sharpness = evidence.sharpness
    return _clear(evidence, list(sharpness)) or _weak(evidence, list(sharpness)) or Verdict(1, Ground.NONE)


def judge_among(evidence: Evidence, wanted: Sequence[int], overall: Verdict) -> Verdict:
    """The best of the `wanted` k, given the verdict on all."""
    if overall.k in wanted:
        return overall
    sharpness = evidence.sharpness
    judged = [k for k in wanted if k in sharpness]
    if overall.is_clear or sharpness.get(overall.k, 0) >= NOTABLE:
        nearest = min(wanted, key=lambda k: (k < overall.k, abs(k - overall.k)))
        sharp = [k for k in judged if sharpness[k] >= SHARP]
        return _clear(evidence, sharp) or Verdict(nearest, Ground.NEAREST)
    if overall.ground is Ground.WEAK and (found := _weak(evidence, judged)):
        return found
    if wanted[0] == 1 or not judged:
        return Verdict(wanted[0], Ground.NONE)
    return Verdict(by_sharpness({k: sharpness[k] for k in judged})[0], Ground.NONE)


def _candidates(evidence: Evidence, ks: list[int]) -> dict[int, float]:
    """The sharpness of those k that do more than set outliers aside."""
    return {k: value for k, value in evidence.sharpness.items() if k in ks and evidence.proper(k).sum() > 1}


def _clear(evidence: Evidence, ks: list[int]) -> Verdict | None:
    sharpness, finer = _candidates(evidence, ks), 0.0
    for k in reversed(sharpness):
        # Groups that stand apart are not the whole story when there is a better bend within them.
        apart = (finer < NOTABLE or finer < sharpness[k]) and evidence.are_separated(k)
        if sharpness[k] >= SHARP and (apart or evidence.beats_noise(k)):
            return Verdict(k, Ground.SHARP)
        if apart:
            return Verdict(k, Ground.APART)
        finer = max(finer, sharpness[k])
    return None


def _weak(evidence: Evidence, ks: list[int]) -> Verdict | None:
    """Weak structure may show at another k than its best one, so the largest is tried as well."""
    most = evidence.n_observations / LEAST_ROWS
    sharpness = {k: value for k, value in _candidates(evidence, ks).items() if k <= most}
    ranked = by_sharpness(sharpness)
    for k in (*ranked[:_WEAK_TRIALS], *list(sharpness)[-1:]):
        if evidence.beats_noise(k):
            # A sharper bend that failed may be one that a uniform box has too. It yields to a notable one.
            return Verdict(k if sharpness[k] >= NOTABLE else ranked[0], Ground.WEAK)
    return None
