"""A model as one self-contained C99 header. See docs/embedded.md."""

import hashlib
import os
import re
import textwrap
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import jinja2
import numpy as np

from kentroid import __version__
from kentroid.export.atomic import write_text
from kentroid.export.c_numbers import Numbers, choose_numbers
from kentroid.export.c_self_test import make_cases
from kentroid.export.seal import sealed
from kentroid.model.record import OUTLIER_SCORE_LIMIT, Model
from kentroid.model.transforms.angle import DEGREES_PER_RADIAN

MAX_CENTER_VALUES = 4_000_000  # about 50 MB of source text
_SUFFIXES = (".h", ".hh", ".hpp", ".hxx", ".c", ".cc", ".cpp", ".inc", "")
_LINE_LENGTH = 110


def write_header(
    model: Model,
    path: str | os.PathLike[str],
    *,
    prefix: str | None = None,
    precision: str = "auto",
    feature_names: Sequence[str] | None = None,
) -> str:
    """Write the header, whole or not at all, and return its C type: "float" or "double".

    Every name in it starts with `prefix`, by default the file's name. The `precision` "auto" means
    float, unless float cannot hold the model's rows well enough to label them.
    """
    if (suffix := Path(path).suffix).lower() not in _SUFFIXES:
        raise ValueError(f"Cannot export as {suffix}. The name of a C header ends in .h, and of SQL in .sql.")
    if model.objective.c_term is None:
        raise ValueError(f"A model of {model.metric} distances has no centres that C can measure.")
    if (size := model.measured_centers().size) > MAX_CENTER_VALUES:
        raise ValueError(f"The centres hold {size:,} values, and a C header takes {MAX_CENTER_VALUES:,}.")
    prefix = prefix_from(Path(path).stem) if prefix is None else prefix
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", prefix):
        raise ValueError(f"prefix must be a letter, then letters, digits or underscores; got {prefix!r}.")
    numbers = choose_numbers(model, precision)
    names = model.preparation.columns if model.preparation else feature_names
    text = _render(model, numbers, prefix, names)
    write_text(path, sealed(text, "header"))
    return _c_type(numbers)


def _render(model: Model, numbers: Numbers, prefix: str, names: Sequence[str] | None) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("kentroid.export"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["inert"] = _inert
    templates.filters["string_literal"] = _string_literal
    templates.filters["literal"] = partial(_literal, numbers.dtype)
    templates.filters["literals"] = partial(_literals, numbers.dtype)
    # With a plain include guard, the second of two models with one prefix would be skipped without a word.
    constants = ascii([numbers.steps.levels, *(step.constants for step in numbers.columns)])
    digest = hashlib.sha256(numbers.centers.tobytes() + constants.encode()).hexdigest()[:8].upper()
    return templates.get_template("header.h.j2").render(
        version=__version__,
        p=prefix,
        P=prefix.upper(),
        real=f"{prefix}_real",
        c_type=_c_type(numbers),
        f="f" if numbers.dtype is np.float32 else "",
        digest=digest,
        model=model,
        numbers=numbers,
        names=names,
        steps=model.preparation and numbers.columns,
        levels=numbers.steps.levels,
        degrees_per_radian=DEGREES_PER_RADIAN,
        trim_limit=_trim_limit(model, numbers),
        score_limit=OUTLIER_SCORE_LIMIT,
        cases=make_cases(model, numbers),
    )


def _trim_limit(model: Model, numbers: Numbers) -> float | None:
    """The trim threshold as a cost, which is what the search measures."""
    if not np.isfinite(model.trim_threshold):
        return None
    # Some training row lies exactly at the threshold. A few roundings more keep it in, as in Python.
    size = min(np.abs(numbers.centers).max(), 100 * model.trim_threshold)
    limit = model.trim_threshold + 2 * float(np.finfo(numbers.dtype).eps) * (model.trim_threshold + size)
    return model.objective.length(limit) ** model.objective.power


def _c_type(numbers: Numbers) -> str:
    return "float" if numbers.dtype is np.float32 else "double"


def prefix_from(stem: str) -> str:
    words = "_".join(re.findall(r"[a-z0-9]+", stem.lower()))
    if not stem.isascii():  # names that differ only in other letters must still differ
        words += f"_{hashlib.sha256(os.fsencode(stem)).hexdigest()[:4]}"
    return words if words[:1].isalpha() else f"model_{words.lstrip('_')}".rstrip("_")


def _literal(dtype: type[np.floating], value: float) -> str:
    with np.errstate(over="ignore"):
        rounded = dtype(value)
    if not np.isfinite(rounded):
        return "NAN" if np.isnan(rounded) else "INFINITY" if rounded > 0 else "-INFINITY"
    # The shortest digits that give the value back, whatever NumPy's print options are.
    return repr(float(np.format_float_scientific(rounded))) + ("f" if dtype is np.float32 else "")


def _literals(dtype: type[np.floating], values: Iterable[float], indent: int) -> str:
    text = ", ".join(_literal(dtype, value) for value in values)
    lines = textwrap.wrap(text, _LINE_LENGTH - indent - 12, break_on_hyphens=False)
    return ("\n" + " " * indent).join(lines)


def _inert(name: str) -> str:
    """Quote a name so that it cannot open or close a comment, end a line or form a trigraph."""
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", r"\\", repr(str(name)))


def _string_literal(text: str) -> str:
    """Octal escapes, which unlike hexadecimal ones end after three digits."""
    escaped = re.sub(rb"[^\w ,.:;()+&%'-]", lambda byte: b"\\%03o" % ord(byte[0]), text.encode())
    return f'"{escaped.decode()}"'
