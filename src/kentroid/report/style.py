"""The colours, shapes and lettering that every plot shares."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's and Paul Tol's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#332288", "#999933")
# Seven shapes against eight colours: no pair repeats before cluster 56.
SHAPES = ("o", "s", "^", "D", "v", "P", "X")
INK, MUTED, RULE = "#1b2430", "#5b6675", "#e3e7ed"
LOW, HIGH = "#5a9bd4", "#ec8f3c"
FULL_SHADE_DEVIATION = 2.0  # standard deviations from the mean of all rows at which a cell is darkest

# Past these nothing can be read, and a report would grow without bound.
MAX_CLUSTERS_SHOWN = 100
MAX_COLUMNS_SHOWN = 40
FEW_CLUSTERS = 12  # more than this go down the page instead of across it

_CJK_FAMILIES = ("Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei", "PingFang SC", "Arial Unicode MS")


def shorten(text: object, length: int = 40) -> str:
    """One printable line of at most `length` characters."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text)[: length + 1])
    return line if len(line) <= length else line[: length - 1] + "…"


def as_typed() -> dict[str, Any]:
    """Text properties for a user's words: `$` starts no formula, and Chinese finds a font."""
    from matplotlib import rcParams

    families = [*rcParams["font.family"], *_installed_cjk_families()]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


@cache
def _installed_cjk_families() -> list[str]:
    from matplotlib.font_manager import fontManager

    installed = set(fontManager.get_font_names())
    return [family for family in _CJK_FAMILIES if family in installed][:1]


def tidy_axes(ax: Axes | None) -> Axes:
    """The given axes, or those of a new figure, with a light frame."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(RULE)
    ax.tick_params(which="both", color=RULE)
    ax.set_axisbelow(True)
    return ax
