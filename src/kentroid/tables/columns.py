"""Decide which columns count towards the distance."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from kentroid.model.spelling import Spelling
from kentroid.model.transforms.place import find_coordinates
from kentroid.tables import categories as category_columns
from kentroid.tables import roles, vectors
from kentroid.tables.arrays import ArrayTable
from kentroid.tables.cell_table import CellTable
from kentroid.tables.column import Column
from kentroid.tables.features import (
    Features,
    LeftOut,
    assemble,
    drop_summary_rows,
    from_array,
    not_numbers,
    refuse_guesses,
)
from kentroid.tables.levels import FLAG_LEVELS, NotCategoriesError
from kentroid.tables.numbers import read_columns
from kentroid.tables.spelling import is_number
from kentroid.tables.table import Table, are_unnamed, default_name
from kentroid.tables.vector_cells import longest
from kentroid.wording import counted, listed, quoted

_TEXTS_PER_NUMBER = 4  # a column of text with a larger share of numbers is worth a warning
_COLUMNS_PER_CATEGORY = 3  # categories count by themselves if they are over a third of the usable columns
_MOST_NUMBERS_OF_PLACES = 4  # coordinates are what a table is about if they are half of its numbers


def choose_columns(
    table: Table,
    *,
    columns: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    truth: str | None = None,
    keep: Sequence[str] = (),
    weighted: Sequence[str] = (),
    categories: str | Sequence[str] = "auto",
    coordinates: Sequence[str] | None = None,
    read_as: Iterable[tuple[str, str]] = (),
    extents: Mapping[str, roles.Extent] | None = None,
) -> Features:
    """The `columns` asked for, or else the measurements and `keep` (those that --log and the like name).

    The `weighted` columns are kept too, and unlike `keep` they may be found to be coordinates.
    `categories` is "auto", "all", "none" or the columns to take as such. `coordinates` are found by their
    names if None. `read_as` pairs columns with the unit of their bare numbers. If the table is a sample,
    `extents` describe all rows, and decide which columns are constant or number the rows.
    """
    named = [] if isinstance(categories, str) else [table.find(name) for name in categories]
    pair = None if coordinates is None else [table.find(name) for name in coordinates]
    if columns:
        columns = [*columns, *named, *(pair or ())]
    stated = {table.find(name): unit for name, unit in read_as}
    asked = dict.fromkeys(map(table.find, columns or ()))
    left = {name: LeftOut(name, "ignored", "named by --ignore") for name in map(table.find, ignore)}
    if truth is not None:
        name = table.find(truth)
        left[name] = LeftOut(name, "truth", "the true classes")
    if asked:
        unasked = (name for name in table.names if name not in asked and name not in left)
        left |= {name: LeftOut(name, "unnamed", "not named by --columns") for name in unasked}
    names = [name for name in asked or table.names if name not in left]
    if not names:
        raise ValueError(f"No column of {table.source} is left after --columns, --ignore and --truth.")
    if isinstance(table, ArrayTable):
        if named:
            raise ValueError(f"--categories needs a table, and {table.source} is an array of numbers.")
        features = replace(from_array(table, names), coordinates=tuple(pair or ()))
    else:
        required = {*asked, *map(table.find, keep), *weighted, *stated, *named, *(pair or ())}
        choice = _Choice(cast(CellTable, table), required, left)
        found = choice.vectors(names)
        others = [name for name in names if name not in {*left, *named, *(each.name for each in found)}]
        found += choice.numbers(others, stated, extents or {}, may_be_text={*weighted} - {*asked})
        if pair is None:
            pair = [*find_coordinates({each.name: each.values for each in found if each.kind == "number"})]
            pair = [] if set(pair) & set(map(table.find, keep)) else pair
            are_places = bool(pair) and len(found) <= _MOST_NUMBERS_OF_PLACES
        else:
            are_places = bool(pair)
        if are_places:
            choice.leave_others(
                [each.name for each in found if each.name not in pair], "not clustered beside the coordinates"
            )
        found = [column for column in found if column.name not in left]
        rule = categories if isinstance(categories, str) else "none"
        found += choice.categories([name for name in named if name not in left], rule, len(found), are_places)
        order = {name: j for j, name in enumerate(names)}
        features = choice.features(sorted(found, key=lambda column: order[column.name]), pair, extents or {})
    return replace(features, left_out=tuple(left[name] for name in table.names if name in left))


class _Choice:
    """The steps of `choose_columns`. Each returns the columns that it takes, and adds the rest to `left`."""

    def __init__(self, table: CellTable, required: Collection[str], left: dict[str, LeftOut]) -> None:
        self.table, self.required, self.left = table, required, left
        self.texts: list[Column] = []
        self.warnings: list[str] = []
        self.profiled: tuple[str, ...] = ()
        self.summaries = np.empty(0, np.intp)

    def leave_others(self, names: Iterable[str], reason: str) -> None:
        others = (name for name in names if name not in self.required)
        self.left |= {name: LeftOut(name, "unnamed", f"{reason} (--columns)") for name in others}

    def vectors(self, names: Sequence[str]) -> list[Column]:
        """Where a table has a column of vectors, that is what is clustered."""
        lengths = vectors.find_vectors(self.table, names)
        chosen = [name for name in lengths if name in self.required] or longest(lengths)
        if chosen:
            self.leave_others(
                [name for name in names if name not in chosen], "not clustered beside the vectors"
            )
        return [vectors.read_vectors(self.table, name, lengths[name]) for name in chosen]

    def numbers(
        self,
        names: Sequence[str],
        stated: Mapping[str, str],
        extents: Mapping[str, roles.Extent],
        may_be_text: Collection[str],
    ) -> list[Column]:
        """A required column that mixes numbers and text is taken as numbers, unless it `may_be_text`."""
        table, found = self.table, read_columns(self.table, names, read_as=stated)
        results = roles.earlier_results(table.names)
        numeric = [column for column in found if column.kind == "number" and column.name not in results]
        self.summaries, self.warnings = drop_summary_rows(table, numeric)
        has_values = np.zeros(table.n_rows, bool)
        for column in found:
            has_values |= np.isfinite(column.values)
        n_filled, chosen = int(has_values.sum()), []
        for column in found:
            name, n_numbers = column.name, int(np.isfinite(column.values).sum())
            if name in self.required and n_numbers and (column.kind != "text" or name not in may_be_text):
                column.kind = "number"
                chosen.append(column)
            elif name in self.required and column.kind != "text":
                raise not_numbers(table, column)
            elif verdict := _reason_to_leave(table, column, extents.get(name), n_filled, results):
                self.left[name] = LeftOut(name, *verdict)
                self.texts += [column] if column.kind == "text" else []
            else:
                chosen.append(column)
        return chosen

    def categories(self, named: Sequence[str], rule: str, n_numbers: int, are_places: bool) -> list[Column]:
        """The `named` columns, and those columns of text that the rule takes or the user asked for."""
        table, found, reasons = self.table, {}, {}
        could_count = rule == "all" or (
            rule == "auto" and not are_places and _is_substantial(len(self.texts), n_numbers)
        )
        asked = [column.name for column in self.texts if column.name in self.required]
        unasked = [column.name for column in self.texts if column.name not in {*asked, *table.index}]
        for name in (*named, *asked, *(unasked if could_count else ())):
            try:
                found[name] = category_columns.read_new(table, name, name in named, self.summaries)
            except NotCategoriesError as error:
                reasons[name] = str(error)
        for name in (name for name in reasons if name in self.required):
            advice = "" if name in named else " To take it as categories, name it in --categories."
            raise ValueError(
                f"Column {quoted(name)} of {table.source} holds no numbers or categories to cluster on: "
                f"it is {reasons[name]}.{advice}"
            )
        if rule == "all" or (could_count and _is_substantial(len(found), n_numbers)):
            self.left |= {name: LeftOut(name, "text", reason) for name, reason in reasons.items()}
        else:
            repeats = {each.name for each in self.texts if 2 * len(set(each.head)) <= len(each.head)}
            others = [name for name in unasked if name in (found if could_count else repeats)]
            self.profiled = tuple(others) if rule == "auto" else ()
            found = {name: column for name, column in found.items() if name in self.required}
        for name in found:
            self.left.pop(name, None)
        return list(found.values())

    def features(
        self, chosen: Sequence[Column], coordinates: Sequence[str], extents: Mapping[str, roles.Extent]
    ) -> Features:
        table = self.table
        for column in self.texts:
            _refuse_garbled_numbers(table, column)
        if not chosen:
            left = [self.left[name] for name in table.names if name in self.left][:8]
            reasons = "; ".join(f"{quoted(column.name)} is {column.reason}" for column in left)
            hint = " If it was misread, see --delimiter, --decimal and --skip." * (table.format == "text")
            raise ValueError(
                f"{table.source} has no column of measurements to cluster: {reasons}. "
                f"Name columns of numbers with --columns.{hint}"
            )
        for column in self.texts:
            n_numbers = int(np.isfinite(column.values).sum())
            if column.name in self.left and _TEXTS_PER_NUMBER * n_numbers >= len(column.non_numbers) > 0:
                self.warnings.append(
                    f"Column {quoted(column.name)} is left out: it mixes {counted(n_numbers, 'number')} with "
                    f"text such as {column.cell(table, column.non_numbers)}. "
                    "To use them, name it in --columns."
                )
        features = assemble(table, chosen, self.warnings, coordinates)
        spellings = (
            replace(each, low=float(extent.low), high=float(extent.high))
            if (extent := extents.get(name)) and each.low is not None
            else each
            for name, each in zip(features.sources, features.spellings, strict=True)
        )
        return replace(features, spellings=tuple(spellings), profiled=self.profiled)


def _refuse_garbled_numbers(table: CellTable, column: Column) -> None:
    """In the wrong encoding the signs of 5 € and 20° are letters, and their column would be left out."""
    signed = [cell for cell in column.head if not cell.isascii()]
    if not (signed and table.encoding) or table.encoding.startswith("utf") or any(map(is_number, signed)):
        return
    for encoding in ("utf-8", "cp1252"):
        cells = [cell.encode(table.encoding, "replace").decode(encoding, "replace") for cell in signed]
        if all(map(is_number, cells)):
            raise ValueError(
                f"Read as {table.encoding} text, column {quoted(column.name)} of {table.source} has "
                f"{quoted(signed[0])}, which may stand for {quoted(cells[0])}. "
                f"If so give --encoding {encoding}, and otherwise leave the column out with --ignore."
            )


def _is_substantial(n_categories: int, n_numbers: int) -> bool:
    return _COLUMNS_PER_CATEGORY * n_categories > n_categories + n_numbers


def _reason_to_leave(
    table: CellTable, column: Column, extent: roles.Extent | None, n_filled: int, results: Collection[str]
) -> tuple[str, str] | None:
    if column.kind == "number" and column.name in table.index:
        return "id", "the index of a data frame"
    if column.kind != "number":
        return column.kind, "text" if column.kind == "text" else "a date or time"
    if column.name in results:
        return "result", "the result of an earlier clustering"
    values = column.values[np.isfinite(column.values)]
    if not len(values):
        return "empty", "empty"
    if 2 * len(values) < n_filled:
        return "empty", f"mostly empty: {len(values):,} of {n_filled:,} rows have a value"
    extent = extent or roles.Extent(len(values), values.min(), values.max())
    if extent.low == extent.high:
        return "constant", f"constant: always {values[0]:g}"
    if roles.holds_dates(column, values):
        return "date", "a date or time"
    j = table.positions[column.name]
    unnamed = column.name == default_name(j) and not are_unnamed(table.names)
    reason = len(table.names) > 1 and roles.id_reason(column, values, extent, first=j == 0, unnamed=unnamed)
    return ("id", reason) if reason else None


def select_columns(
    table: Table,
    columns: Sequence[str],
    spellings: Sequence[Spelling] = (),
    read_as: Iterable[tuple[str, str]] = (),
    coordinates: Sequence[str] = (),
) -> Features:
    """A model's `columns` from a new table: by name in any order, or by position if either has no names."""
    spellings = spellings or [Spelling()] * len(columns)
    if isinstance(table, ArrayTable) and [each.length for each in spellings] == [len(table.names)]:
        return from_array(table, table.names)  # each row is one vector
    if len(columns) == len(table.names) and (are_unnamed(columns) or are_unnamed(table.names)):
        names = list(table.names)
    elif are_unnamed(columns) and (table.format == "array" or not table.positions.keys() >= set(columns)):
        raise ValueError(
            f"The model takes {counted(len(columns), 'column')} by position, "
            f"but {table.source} has {len(table.names):,}."
        )
    else:
        names = [table.find_named(name) for name in columns]
        if len(set(names)) < len(names):
            raise ValueError(f"{table.source} needs a column for each of {listed(columns)}.")
    trained, headings = dict(zip(names, spellings, strict=True)), dict(zip(columns, names, strict=True))
    numeric = [name for name, spelling in trained.items() if not (spelling.levels or spelling.length)]
    if isinstance(table, ArrayTable):
        if len(numeric) < len(names):
            raise ValueError(f"The model takes categories or vectors, and {table.source} holds only numbers.")
        return replace(from_array(table, names), sources=tuple(columns), headings=headings)
    table, stated = cast(CellTable, table), {table.find(name): unit for name, unit in read_as}
    numbers = read_columns(table, numeric, [trained[name] for name in numeric], stated)
    summaries, warnings = drop_summary_rows(table, numbers)
    if are_unnamed(table.names) and not are_unnamed(columns):
        warnings.append(f"{table.source} has no column names, so its columns are taken as {listed(columns)}.")
    found = {column.name: column for column in numbers}
    for name, spelling in trained.items():
        if spelling.length:
            found[name] = vectors.read_vectors(table, name, spelling.length)
        elif spelling.levels:
            found[name] = category_columns.read_known(table, name, spelling.levels, summaries)
        elif (column := found[name]).kind != "number" and column.gaps.all():
            if (spelling.low, spelling.high) == (0, 1):  # a flag may be written as yes and no
                answers = category_columns.read_known(table, name, FLAG_LEVELS, summaries).values
                if not (answers < 0).any():
                    column.values, column.non_numbers, column.kind = answers, column.non_numbers[:0], "number"
            if column.kind != "number" and len(column.non_numbers) != 1:
                refuse_guesses(table, column, np.ones(table.n_rows, bool))
                raise not_numbers(table, column)
    pair = [headings[name] for name in coordinates]
    features = assemble(table, [found[name] for name in names], warnings, pair)
    return replace(features, sources=tuple(columns), coordinates=tuple(coordinates), headings=headings)
