"""What works with what. Each part of a fit declares what it needs and what it lacks."""

from enum import Enum
from typing import NamedTuple


class Need(Enum):
    LOCAL = "the rows on one machine"
    DENSE = "a dense array on one machine"
    COORDINATES = "rows with coordinates"
    MEANS = "a metric whose centres are means"
    PAIRWISE = "a metric with a kernel for distances between rows"
    LLOYD = "Lloyd's algorithm"
    ONE_CENTER = "one centre for each cluster"
    WHOLE_FITS = "a solver that sees all rows at once"
    GIVEN_K = "a given number of clusters"
    EVERY_ROW = "every row in a cluster"


_ADVICE = {
    Need.GIVEN_K: " Say how many clusters you want.",
    Need.LOCAL: " Fit on a sample of the rows, then predict on all.",
    Need.COORDINATES: " Distances alone suit KMedoids, with a start that picks rows.",
}


class Support(NamedTuple):
    name: str  # as a message calls the part; a single word is the name of a parameter
    needs: tuple[Need, ...] = ()
    lacks: tuple[Need, ...] = ()


def refuse_unsupported(*parts: Support) -> None:
    for part in parts:
        for need in part.needs:
            if lacking := [other.name for other in parts if need in other.lacks]:
                name = part.name if part.name.isidentifier() else part.name[0].upper() + part.name[1:]
                said = f"{name} needs {need.value}, so it does not work with {lacking[0]}."
                raise ValueError(said + _ADVICE.get(need, ""))
