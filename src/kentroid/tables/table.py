"""A file's rows and columns, whatever its format."""

import difflib
import re
import unicodedata
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from kentroid.wording import listed, quoted


@dataclass(eq=False)
class Table(ABC):
    source: str  # the file's name, for messages
    format: str  # "text" | "workbook" | "parquet" | "array"
    names: tuple[str, ...]  # unique; column_1, column_2, ... where the file gives none
    n_rows: int
    notes: tuple[str, ...]  # how the file was read, a sentence each, with the option that overrides it
    encoding: str | None = field(default=None, kw_only=True)  # of a text file; CSV output is written in it
    typed_names: dict[str, str] = field(default_factory=dict, kw_only=True)  # with every character kept

    @property
    def default_scale(self) -> str:
        return "none" if self.format == "array" else "standard"

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name: j for j, name in enumerate(self.names)}

    def find(self, name: str) -> str:
        """The column that the user means by a name, or by a number from 1; else ValueError."""
        if name.isdecimal() and name not in self.positions and 1 <= int(name) <= len(self.names):
            return self.names[int(name) - 1]
        return self.find_named(name)

    def find_named(self, name: str) -> str:
        """The column of this name, forgiving letter case and spacing; else ValueError."""
        if name in self.positions:
            return name
        matches = self._by_loose_name.get(_loosen(name), [])
        if len(matches) == 1:
            return matches[0]
        close = matches or difflib.get_close_matches(name, self.names, n=1)
        hint = f"Did you mean {listed(close)}? " if close else ""
        if self.encoding and not "".join(self.names).isascii():
            hint += f"It was read as {self.encoding} text (--encoding). "
        raise ValueError(
            f"{self.source} has no column {quoted(name)}. {hint}Its columns are {listed(self.names, 30)}."
        )

    @cached_property
    def _by_loose_name(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for name in self.names:
            index[_loosen(name)].append(name)
        return index

    @abstractmethod
    def cells(self, rows: Sequence[int], names: Sequence[str] | None = None) -> list[tuple[str, ...]]:
        """A few rows as typed, in the order asked for; an empty cell is ""."""

    @abstractmethod
    def categories(self, name: str) -> tuple[np.ndarray, tuple[str, ...]]:
        """A column as (n_rows,) int32 codes, -1 where missing, and the text of each code, commonest first."""


def _loosen(name: str) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def default_name(position: int) -> str:
    return f"column_{position + 1}"


def are_unnamed(names: Sequence[str]) -> bool:
    return all(name == default_name(j) for j, name in enumerate(names))


def on_one_line(name: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f\ufeff]+", " ", name).strip()


def unique_names(header: Sequence[str]) -> tuple[str, ...]:
    """Names on one line each, with blanks filled in and repeats numbered: a, a_2, a_3."""
    typed = [on_one_line(name) for name in header]
    reserved, names, copies = set(typed), {}, defaultdict[str, int](lambda: 1)
    for j, own in enumerate(typed):
        name = stem = own or default_name(j)
        while name in names or (name != own and name in reserved):
            copies[stem] += 1
            name = f"{stem}_{copies[stem]}"
        names[name] = j
    return tuple(names)
