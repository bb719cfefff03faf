"""A kernel's annotations as the types that it is compiled for."""

import inspect
import itertools
from collections.abc import Callable, Iterator
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numba import types


def signatures_of(function: Callable[..., Any]) -> list[dict[str, Any]]:
    """Numba's type for each parameter, once for each way to choose among the dtypes of unions."""
    hints = get_type_hints(function, include_extras=True)
    declared = {name: hints.get(name) for name in inspect.signature(function).parameters}
    unions = list(dict.fromkeys(union for hint in declared.values() for union in _unions_in(hint)))
    choices = [dict(zip(unions, dtypes, strict=True)) for dtypes in itertools.product(*map(get_args, unions))]
    return [{name: _numba_type(hint, name, chosen) for name, hint in declared.items()} for chosen in choices]


def _fields(hint: Any) -> dict[str, Any]:
    return get_type_hints(hint, include_extras=True) if hasattr(hint, "_fields") else {}


def _unions_in(hint: Any) -> Iterator[Any]:
    if get_origin(hint) in (Union, UnionType):
        yield hint
    else:
        for part in (*get_args(hint), *_fields(hint).values()):
            yield from _unions_in(part)


def _numba_type(hint: Any, name: str, chosen: dict[Any, Any]) -> Any:
    hint = chosen.get(hint, hint)
    if get_origin(hint) is Annotated:
        array, ndim = get_args(hint)
        [dtype] = get_args(get_args(array)[1])
        return types.Array(_numba_type(dtype, name, chosen), ndim, "C")
    if get_origin(hint) is tuple:
        return types.Tuple([_numba_type(part, name, chosen) for part in get_args(hint)])
    if fields := _fields(hint):
        parts = [_numba_type(part, f"{name}.{field}", chosen) for field, part in fields.items()]
        return types.BaseTuple.from_types(parts, hint)
    if isinstance(hint, type) and issubclass(hint, int | float | np.bool_ | np.integer | np.floating):
        return numba.from_dtype(np.dtype(hint))
    raise TypeError(
        f"{name} is declared as {hint}. A kernel takes numbers, arrays such as Array2D[np.float64], "
        "and tuples or named tuples of these."
    )
