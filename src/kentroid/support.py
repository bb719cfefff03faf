"""What works with what. Each part of a fit declares what it needs and what it lacks."""

from enum import Enum
from typing import NamedTuple


class Need(Enum):
    LOCAL = "the rows on this machine"
    DENSE = "a dense array, in memory or mapped"
    COORDINATES = "rows with coordinates"
    MEANS = "a metric whose centres are means"
    PAIRWISE = "a metric with a kernel for distances between rows"
    LLOYD = "Lloyd's algorithm"
    WHOLE_FITS = "a solver that sees all rows at once"


class Support(NamedTuple):
    name: str  # as a message calls the part
    needs: tuple[Need, ...] = ()
    lacks: tuple[Need, ...] = ()
    advice: str = ""  # what to do where a need is not met


def refuse_unsupported(*parts: Support) -> None:
    for part in parts:
        for need in part.needs:
            for other in parts:
                if need in other.lacks:
                    name = part.name if part.name.isidentifier() else part.name[0].upper() + part.name[1:]
                    said = f"{name} needs {need.value}, so it does not work with {other.name}."
                    raise ValueError(f"{said} {part.advice}".strip())
