"""Which assigner is fastest for a shape."""

from kentroid.assign.base import Assigner
from kentroid.assign.brute_force import BruteForce
from kentroid.assign.elkan import BlockElkan
from kentroid.assign.hamerly import Hamerly
from kentroid.kernels.assign import elkan, hamerly, quantisation


def strategy_for(n: int, d: int, k: int, once: bool = False) -> type[Assigner]:
    """The fastest strategy for a shape. `once` says that no second pass will follow."""
    if k == 1 or n < 4 or d > quantisation.LONGEST_ROW or (once and n * k * (d + 8) < 30_000):
        return Assigner
    if n * (k + 2) * (d + 5) < 700_000:
        return BruteForce
    # Where the two are about level, as when refinement adds centres, a second one is not worth compiling.
    few = k / 2.1 if hamerly.assign_rows.overloads and not elkan.assign_blocks.overloads else k
    is_short = d < 8 or few * d <= 800 or (few <= 12 and d <= 200) or n >= 1 << 31
    return Hamerly if is_short else BlockElkan
