"""Everything that a caller can ask of a fit. The metric belongs to the rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from kentroid.assign.base import Constraint
from kentroid.assign.trimmed import Trim
from kentroid.solvers.base import Solver
from kentroid.solvers.refined_lloyd import Lloyd
from kentroid.support import Need, Support

_SAMPLING = Support("max_samples", (Need.LLOYD,))
_CHOOSING = Support("the 'n_clusters' parameter 'auto'", (Need.WHOLE_FITS,), (Need.GIVEN_K,))


@dataclass(frozen=True, eq=False)
class Options:
    n_clusters: Any = 8  # a number, or "auto"
    solver: Solver = field(default_factory=Lloyd)
    init: Any = "k-means++"  # the name of a start, an array, or a function of k and a generator
    n_init: int | str = "auto"
    refine: bool | str = "auto"
    trim: Any = 0.0  # a share, or "auto", which `fit` replaces by its estimate
    size_min: Any = None  # a number, or one for each cluster
    size_max: Any = None
    balanced: bool = False
    max_samples: int | None = None
    seed: int | None = None
    candidates: Sequence[int] = ()  # rising values, among which "auto" chooses
    criterion: str = "auto"
    segments: bool = False  # whether "auto" splits rows that have no clear groups, and leaves far rows out

    @property
    def chooses_k(self) -> bool:
        return isinstance(self.n_clusters, str)

    @property
    def limits_sizes(self) -> bool:
        return bool(self.balanced) or self.size_min is not None or self.size_max is not None

    @property
    def constraints(self) -> list[Constraint]:
        """All that were asked for. No two work together."""
        asked: list[Constraint] = [Trim(self.trim)] if self.trim else []
        if self.limits_sizes:
            from kentroid.assign.size_limits import SizeLimits  # which other fits should not wait for

            asked.append(SizeLimits(self.size_min, self.size_max, self.balanced))
        return asked

    @property
    def constraint(self) -> Constraint:
        return next(iter(self.constraints), Constraint())

    @property
    def parts(self) -> list[Support]:
        """What the options need of each other and of the rows."""
        extras = [_SAMPLING] * bool(self.max_samples) + [_CHOOSING] * self.chooses_k
        return [self.solver.support, *(constraint.support for constraint in self.constraints), *extras]
