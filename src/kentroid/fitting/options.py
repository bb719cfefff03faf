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
_CHOOSING = Support("the 'n_clusters' parameter 'auto'", (Need.WHOLE_FITS,))


@dataclass(frozen=True, eq=False)
class Options:
    n_clusters: Any = 8  # a number, or "auto"
    solver: Solver = field(default_factory=Lloyd)
    init: Any = "k-means++"  # the name of a start, an array, or a function of k and a generator
    n_init: int | str = "auto"
    refine: bool | str = "auto"
    trim: Any = 0.0  # a share, or "auto", which `fit` replaces by its estimate
    max_samples: int | None = None
    seed: int | None = None
    candidates: Sequence[int] = ()  # rising values, among which "auto" chooses
    criterion: str = "auto"
    segments: bool = False  # whether "auto" splits rows that have no clear groups, and leaves far rows out

    @property
    def chooses_k(self) -> bool:
        return isinstance(self.n_clusters, str)

    @property
    def constraint(self) -> Constraint:
        return Trim(self.trim) if self.trim else Constraint()

    @property
    def parts(self) -> list[Support]:
        """What the options need of each other and of the rows."""
        extras = [_SAMPLING] * bool(self.max_samples) + [_CHOOSING] * self.chooses_k
        return [self.solver.support, self.constraint.support, *extras]
