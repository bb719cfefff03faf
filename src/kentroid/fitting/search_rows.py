"""Rows that a search takes through every k without compiling every strategy of the engine."""

from kentroid.assign.base import Assigner
from kentroid.assign.brute_force import BruteForce
from kentroid.assign.elkan import BlockElkan
from kentroid.assign.hamerly import Hamerly
from kentroid.rows.dense import DenseRows

_FEW, _SHORT = 2048, 32


class SearchRows(DenseRows):
    """The strategies for large k take seconds to compile, and would save a small table milliseconds."""

    def strategy(self, k: int, once: bool) -> type[Assigner]:
        usual = super().strategy(k, once)
        if usual not in (Hamerly, BlockElkan) or self.d > _SHORT:
            return usual
        return BruteForce if self.n <= _FEW else Hamerly
