"""The one table of what each parameter may be."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from kentroid.init import STARTS
from kentroid.objectives import OBJECTIVES
from kentroid.solvers import ALGORITHMS, MEDOID_METHODS
from kentroid.solvers.linked import MOST_CENTERS

Rule = tuple[Callable[[Any], Any], str]
"""Whether a value is valid, and what it should be."""

_NUMBER = (int, float, np.integer, np.floating)


def whole(least: int, most: float = np.inf) -> Rule:
    def is_valid(value: Any) -> Any:
        return isinstance(value, (int, np.integer)) and not isinstance(value, bool) and least <= value <= most

    return is_valid, "a whole number " + (
        f"of at least {least}" if most == np.inf else f"from {least} to {most}"
    )


def number(below: float, expected: str) -> Rule:
    return lambda value: isinstance(value, _NUMBER) and 0 <= value < below, expected


def named(names: Collection[str]) -> Rule:
    return lambda value: isinstance(value, str) and value in names, " or ".join(map(repr, names))


def either(first: Rule, second: Rule) -> Rule:
    return lambda value: first[0](value) or second[0](value), f"{first[1]}, or {second[1]}"


_NONE: Rule = (lambda value: value is None, "None")
_FLAG: Rule = (lambda value: isinstance(value, (bool, np.bool_)), "True or False")
_AUTO, _COUNT, _AMOUNT = named(["auto"]), whole(1), number(np.inf, "a number of at least 0")
_OWN_START: Rule = (lambda value: not isinstance(value, str | None), "an array or a callable")
_GENERATOR: Rule = (
    lambda value: isinstance(value, np.random.RandomState | np.random.Generator),
    "a RandomState or a Generator",
)


def _are_sizes(value: Any) -> bool:
    sizes = np.asarray(value, object)
    is_size = (isinstance(size, _NUMBER) and not isinstance(size, bool) and size >= 0 for size in sizes.flat)
    return sizes.ndim <= 1 and all(is_size)


_SIZES: Rule = (_are_sizes, "a number of at least 0, or one for each cluster")

RULES: dict[str, Rule] = {
    "n_clusters": either(_COUNT, _AUTO),
    "init": either(named(STARTS), _OWN_START),
    "n_init": either(_COUNT, _AUTO),
    "refine": either(_FLAG, _AUTO),
    "max_iter": _COUNT,
    "tol": _AMOUNT,
    "metric": named(OBJECTIVES),
    "method": named(MEDOID_METHODS),
    "algorithm": named(ALGORITHMS),
    "trim": either(number(1, "a share from 0 to below 1"), _AUTO),
    "n_centers": either(_AUTO, whole(1, MOST_CENTERS)),
    "size_min": either(_SIZES, _NONE),
    "size_max": either(_SIZES, _NONE),
    "balanced": _FLAG,
    "max_samples": either(_COUNT, _NONE),
    "random_state": either(either(_NONE, whole(0)), _GENERATOR),
    "copy_x": _FLAG,
    "batch_size": _COUNT,
    "init_size": either(_COUNT, _NONE),
    "max_no_improvement": either(whole(0), _NONE),
    "reassignment_ratio": _AMOUNT,
    "compute_labels": _FLAG,
    "n_local_trials": either(_COUNT, _NONE),
    "sample_size": either(_COUNT, _NONE),
}


def check_parameters(values: Mapping[str, Any], rules: Mapping[str, Rule] = RULES) -> None:
    """Raise ValueError for the first value that breaks the rule of its name."""
    for name, value in values.items():
        if (rule := rules.get(name)) and not rule[0](value):
            raise ValueError(f"The '{name}' parameter must be {rule[1]}. Got {value!r} instead.")


def seed_from(random_state: Any) -> int:
    """A seed from any form of `random_state`. None draws from NumPy's global state, as in scikit-learn."""
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int((random_state or np.random).random() * (1 << 53))
    check_parameters({"random_state": random_state})
    is_generator = isinstance(random_state, np.random.Generator)
    return int(random_state.integers(1 << 62) if is_generator else random_state)
