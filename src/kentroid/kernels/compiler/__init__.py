"""How a kernel gets from Python source to a callable: compiled once, stored, and loaded without Numba."""
