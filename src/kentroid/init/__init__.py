"""Starting centres. A start is a function from rows, k and a random generator to a (k, d) array."""

from collections.abc import Callable
from importlib import import_module

import numpy as np

from kentroid.data.base import Data
from kentroid.init.first import first
from kentroid.init.gaussian import gaussian
from kentroid.init.plus_plus import plus_plus
from kentroid.init.random import random

Start = Callable[[Data, int, np.random.Generator], np.ndarray]


def _on_first_use(name: str) -> Start:
    """A start with kernels of its own, which other fits should not wait for."""
    return lambda rows, k, rng: getattr(import_module(f"{__name__}.{name}"), name)(rows, k, rng)


STARTS: dict[str, Start] = {
    "k-means++": plus_plus,
    "random": random,
    "first": first,
    "gaussian": gaussian,
    "mst": _on_first_use("mst"),
    "merge": _on_first_use("merge"),
}
