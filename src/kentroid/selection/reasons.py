"""The choice of k in words."""

import numpy as np

from kentroid.selection import STABLE
from kentroid.selection.rule import MOST_SEGMENTS, Ground, Verdict

_CRITERIA = {
    "elbow": "lies at the elbow of the inertia",
    "silhouette": "has the highest mean silhouette",
    "calinski_harabasz": "has the highest Calinski-Harabasz index",
    "davies_bouldin": "has the lowest Davies-Bouldin index",
    "gap": "is the first whose gap statistic is within a standard error of the next",
}
_GROUNDS = {
    Ground.REPEATS: "the rows take no other values",
    Ground.BEND: "more clusters improve the fit much less",
    Ground.VALLEYS: "the rows have that many peaks, with few rows between them",
    Ground.LIKELIHOOD: "that many groups explain the rows best",
}
_NO_STRUCTURE = "There is no clear cluster structure: the rows cannot be told from one cloud."


def for_choice(
    criterion: str, verdict: Verdict, overall: Verdict, extra: int, table: dict[str, np.ndarray]
) -> str:
    """`verdict` is on what was asked for, and `overall` on every k. Neither counts the `extra` clusters."""
    k, best, is_none = verdict.k + extra, overall.k + extra, overall.structure == "none"
    found = _NO_STRUCTURE if is_none else f"The default rule finds {overall.structure} structure at k={best}."
    if criterion in _CRITERIA:
        return f"k={k} {_CRITERIA[criterion]}. {found}"
    if k > 1 and (criterion == "stability" or verdict.ground is Ground.STABILITY):
        if table["stability"][table["k"] == k][0] >= STABLE:
            most = table["k"][table["k"] > 1 + extra][: MOST_SEGMENTS - 1].max(initial=k)
            said = f"Of up to {most} segments, {k} is the most that stay the same when rows are resampled."
        else:
            said = (
                f"When the rows are resampled every split changes, and that into {k} segments changes least."
            )
        found = (
            "The structure is weak: the groups overlap, or have few rows."
            if overall.structure == "weak"
            else found
        )
        caveat = "" if verdict.structure == "clear" else " They are useful divisions, not natural groups."
        return f"{found} {said}{caveat}"
    if is_none or (k == 1 and best == 1):
        return found if is_none else "All rows are the same."
    outside = f" The best of all is k={best}, which was not among the values asked for." * (k != best)
    if verdict.ground is Ground.NEAREST:
        return f"{outside} k={k} is the nearest that was.".lstrip()
    strength = (
        "a clear choice" if verdict.structure == "clear" else "the best choice, but the structure is weak"
    )
    return f"k={k} is {strength}: {_GROUNDS[verdict.ground]}.{outside}"


def for_edge(ks: np.ndarray) -> str:
    return f"The best k lies at the edge of the range, {ks[0]} to {ks[-1]}, or beyond it."


def for_far_rows(count: int, clusters: int) -> str:
    said = "One far row" if count == 1 else f"{count:,} far rows"
    if clusters:
        return f"{said} took {clusters} of the clusters. Such rows may be outliers to trim."
    return f"{said} had no say in the clusters, and {'is an outlier' if count == 1 else 'are outliers'}."


def for_clutter(share: float, trim: float) -> str:
    return (
        f"About {100 * share:.2g}% of the rows lie isolated, so k was chosen without those. "
        f"The fit trims {100 * trim:.3g}%, as asked."
    )
