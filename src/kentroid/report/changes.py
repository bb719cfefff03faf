"""How the clusters of a model differ from those of the earlier one that it follows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from kentroid.model.record import Model
from kentroid.report.numbers import percent

_NOTABLE_MOVE = 0.2  # of the cluster's earlier spread: beyond what resampling 100 rows explains
_NOTABLE_GROWTH = 1.1  # the factor on its share of the weight
_MOST_NAMED = 12  # clusters in one sentence, which is then about three lines


class Change(NamedTuple):
    cluster: int  # the lasting number
    title: str
    share_before: float | None  # None if it has appeared
    share: float | None  # None if it has vanished
    moved: float | None  # in its earlier spreads


def changes_since(earlier: Model, model: Model) -> tuple[Change, ...]:
    before, after = ({number: j for j, number in enumerate(each.ids.tolist())} for each in (earlier, model))
    objective, changes = model.objective, []
    for number in sorted(before | after):
        i, j, moved = before.get(number), after.get(number), None
        if i is not None and j is not None:
            ends = objective.project(np.stack([earlier.centers[i], model.centers[j]]))
            moved = float(objective.radius(objective.cost(*ends)) / (earlier.radii[i] or 1))
        title = earlier.title(before[number]) if j is None else model.title(j)
        changes.append(Change(number, title, _share(earlier, i), _share(model, j), moved))
    return tuple(changes)


def _share(model: Model, cluster: int | None) -> float | None:
    return None if cluster is None else float(model.weights[cluster] / model.weights.sum())


def in_words(changes: tuple[Change, ...]) -> Iterator[tuple[str, str]]:
    """Pairs of a heading and a sentence."""
    said: dict[str, list[str]] = {"Appeared": [], "Vanished": [], "Grew": [], "Shrank": [], "Moved": []}
    for _, title, before, now, moved in changes:
        if before is None or now is None:
            said["Vanished" if now is None else "Appeared"].append(f"{title} ({percent(now or before or 0)})")
        elif max(now, before) > _NOTABLE_GROWTH * min(now, before):
            said["Grew" if now > before else "Shrank"].append(
                f"{title} ({percent(before)} to {percent(now)})"
            )
        if moved is not None and moved > _NOTABLE_MOVE:
            said["Moved"].append(f"{title} (by {moved:.1f} times its spread)")
    for heading, items in said.items():
        more = f"; and {len(items) - _MOST_NAMED:,} more" if len(items) > _MOST_NAMED else ""
        if items:
            yield heading, f"Cluster {'; '.join(items[:_MOST_NAMED])}{more}."
    if changes and not any(said.values()):
        yield "Unchanged", "No cluster has appeared, vanished, or changed much in size or place."
