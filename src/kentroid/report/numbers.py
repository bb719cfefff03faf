"""Numbers as a reader wants to see them."""

import math


def figure(value: float, spread: float = 0.0) -> str:
    """Three significant digits, or more where that is needed to show a tenth of `spread`."""
    if value == 0 or not math.isfinite(value):
        return f"{value + 0.0:g}"
    if abs(value) < spread * 1e-9:  # the rounding left over from a mean of zero
        return "0"
    magnitude = math.floor(math.log10(abs(value)))
    digits = 3
    if 0 < spread < math.inf:
        digits = min(15, max(digits, magnitude - math.floor(math.log10(spread)) + 2))
    if -4 <= magnitude < 9:
        return f"{value:,.{max(0, digits - 1 - magnitude)}f}"
    return f"{value:.{digits - 1}e}"


def exact(value: float, separators: bool = True) -> str:
    """Every digit, and no needless zero."""
    return (f"{value:,}" if separators else f"{value}").removesuffix(".0")


def percent(share: float) -> str:
    """A whole percentage that calls nothing 0% or 100% unless it is."""
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def stability(value: float) -> str:
    """Rounded down, so that no value below a limit is shown as reaching it."""
    return f"{math.floor(100 * value + 1e-6) / 100:.2f}"
