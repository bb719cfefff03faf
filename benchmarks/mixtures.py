"""The engine's race on generated mixtures and on noise. In brackets: the inertia."""

from benchmarks.data import SHAPES, mixture, title, uniform
from benchmarks.engine import race
from benchmarks.harness import Settings

FLOAT64_SHAPES = ((1_000_000, 3, 64), (500_000, 16, 32), (200_000, 64, 256))


def run(settings: Settings) -> None:
    for shape in SHAPES:
        race(settings, title(*shape), lambda shape=shape: mixture(*shape), shape[2])
    for shape in FLOAT64_SHAPES:
        race(settings, f"{title(*shape)}, float64", lambda shape=shape: mixture(*shape, "float64"), shape[2])
    for n, d, k in ((200_000, 32, 256), (50_000, 256, 256)):
        race(settings, f"uniform {title(n, d, k)}", lambda n=n, d=d: uniform(n, d), k)
