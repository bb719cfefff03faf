"""Which assigner is fastest for a shape."""

from kentroid.assign.base import Assigner
from kentroid.assign.brute_force import BruteForce
from kentroid.assign.elkan import BlockElkan
from kentroid.assign.hamerly import Hamerly
from kentroid.kernels.assign import quantisation

# Each limit is about where two assigners take the same time. No label depends on them.
_EXACT_WORK = 30_000  # n k (d + 8): below it, one pass does not repay any set-up
_BRUTE_FORCE_WORK = 700_000  # n (k + 2) (d + 5): below it, bounds cost more than they save
_ELKAN_FEATURES, _ELKAN_SIZE = 8, 800  # d and k d: below them, quantising a row costs more than it saves
_ONE_PASS_FEATURES = 16  # up to this d, a single pass does not repay the quantising
_FEW_CENTERS, _FEW_CENTERS_FEATURES = 12, 200  # up to this k and d, one bound for each row is enough


def strategy_for(n: int, d: int, k: int, once: bool = False) -> type[Assigner]:
    """The fastest assigner for a shape. `once` says that no second pass will follow."""
    if k == 1 or n < 4 or d > quantisation.LONGEST_ROW or (once and n * k * (d + 8) < _EXACT_WORK):
        return Assigner
    if n * (k + 2) * (d + 5) < _BRUTE_FORCE_WORK:
        return BruteForce
    if once and d <= _ONE_PASS_FEATURES:
        return Hamerly
    if d < _ELKAN_FEATURES or k * d <= _ELKAN_SIZE or (k <= _FEW_CENTERS and d <= _FEW_CENTERS_FEATURES):
        return Hamerly
    return BlockElkan if n < 1 << 31 else Hamerly  # BlockElkan numbers the rows in 32 bits
