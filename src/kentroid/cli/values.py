"""Turn what the user typed after an option into a value, or say what was expected."""

import csv
import math
import re
from argparse import ArgumentTypeError
from collections.abc import Callable
from pathlib import Path
from typing import Any

MODEL_NAME = "model.npz"


def whole_number(least: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not re.fullmatch(r"\d[\d_]*", text.strip()) or int(text) < least:
            raise ArgumentTypeError(f"expected a whole number of at least {least}, got {text!r}")
        return int(text)

    parse.__name__ = "whole number"
    return parse


def cluster_count(text: str) -> int | range | str:
    """`auto`, a number, or LO:HI with both ends included."""
    if text.strip().lower() == "auto":
        return "auto"
    found = re.fullmatch(r"(\d+)(?:\s*(?::|-|\.\.)\s*(\d+))?", text.strip())
    if found:
        low, high = int(found[1]), int(found[2] or found[1])
        if 1 <= low <= high:
            return low if low == high else range(low, high + 1)
    raise ArgumentTypeError(
        f"expected auto, a number from 1 up, or a rising range such as 2:10, got {text!r}"
    )


def share(text: str) -> float | str:
    if text == "auto":
        return text
    value = _number(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 <= value < 1:
        raise ArgumentTypeError(
            f"expected a share from 0 to below 1, such as 0.05 or 5%, or auto, got {text!r}"
        )
    return value


def size_limits(text: str) -> tuple[Any, Any]:
    """MIN:MAX, where either may be left out, or such a pair for each cluster. None is no limit."""
    pairs = [[side.strip() for side in pair.split(":")] for pair in text.split(",")]
    if all(len(pair) == 2 for pair in pairs) and any(map(any, pairs)):
        lows, highs = [_number(low or "0") for low, _ in pairs], [_number(high or "inf") for _, high in pairs]
        if all(0 <= low <= high and low < math.inf and high for low, high in zip(lows, highs, strict=True)):
            return (
                (lows, highs)
                if len(pairs) > 1
                else (lows[0] if pairs[0][0] else None, highs[0] if pairs[0][1] else None)
            )
    raise ArgumentTypeError(
        f"expected MIN:MAX, such as 200:300, :300 or 200:, with no separators in a number, got {text!r}"
    )


def tolerance(text: str) -> float:
    if not 0 <= _number(text) < math.inf:
        raise ArgumentTypeError(f"expected a number of at least 0, got {text!r}")
    return float(text)


def names(text: str) -> list[str]:
    """Column names between commas. One that holds a comma goes in double quotes, as in a CSV file."""
    listed = [name for name in next(csv.reader([text.replace("\n", " ")], skipinitialspace=True)) if name]
    if not listed:
        raise ArgumentTypeError("expected column names, such as A,B")
    return listed


def categories(text: str) -> str | list[str]:
    return rule if (rule := text.strip().lower()) in ("auto", "all", "none") else names(text)


def coordinates(text: str) -> list[str]:
    if text.strip().lower() == "none":
        return []
    if len(pair := names(text)) != 2:
        raise ArgumentTypeError(
            f"expected the latitude and the longitude, such as lat,lon, or none, got {text!r}"
        )
    return pair


def units(text: str) -> list[tuple[str, float]]:
    pairs = [item.rpartition("=") for item in names(text)]
    if not all(name and 0 < _number(size) < math.inf for name, _, size in pairs):
        raise ArgumentTypeError(f"expected columns with sizes above 0, such as A=5,B=0.2, got {text!r}")
    return [(name, float(size)) for name, _, size in pairs]


def unit_names(text: str) -> list[tuple[str, str]]:
    pairs = [item.rpartition("=")[::2] for item in names(text)]
    if not all(map(all, pairs)):
        raise ArgumentTypeError(f"expected columns with units, such as A=kg,B=number, got {text!r}")
    return pairs


def cluster_name(text: str) -> tuple[int, str]:
    number, equals, name = text.partition("=")
    if not (equals and number.strip().isdecimal()):
        raise ArgumentTypeError(f"""expected a number and a name, such as 0="Big spenders", got {text!r}""")
    return int(number), name.strip()


def model_file(text: str) -> Path:
    """A model's file, or the folder of results that holds it."""
    return Path(text, MODEL_NAME) if Path(text).is_dir() else Path(text)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
