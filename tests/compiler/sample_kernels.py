"""Kernels that show what arrived. They have a module of their own, for the compiler's process to import."""

from typing import NamedTuple

import numpy as np

from kentroid.kernels.jit import Array1D, Array2D, Array3D, Real, kernel


class Inner(NamedTuple):
    values: Array2D[Real]
    factor: np.float32


class Outer(NamedTuple):
    inner: Inner
    span: tuple[int, int]


@kernel
def scale(outer: Outer, out: Array2D[Real]) -> None:
    for row in range(outer.span[0], outer.span[1]):
        for f in range(out.shape[1]):
            out[row, f] = outer.inner.values[row, f] * outer.inner.factor


@kernel
def echo(count: int, share: float, flag: bool, seed: np.uint64):
    return count, (share, flag), seed


@kernel
def last(cube: Array3D[np.int32]) -> int:
    return cube[-1, -1, -1] + cube[1].size


@kernel
def count_steps(step: int) -> int:
    return len(range(0, 10, step))


@kernel
def work(progress: Array1D[np.float64], steps: int) -> None:
    for _ in range(steps):
        progress[0] = np.sqrt(progress[0] + 2)


@kernel
def undeclared(values: np.ndarray) -> None:
    pass
