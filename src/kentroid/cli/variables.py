"""From a table's columns to the variables that describe its clusters, and to those of --outcome."""

import re
from collections.abc import Sequence

import numpy as np

from kentroid.cli.inputs import PreparedTable
from kentroid.cli.privacy import MIN_CATEGORY_ROWS
from kentroid.model.transforms import Angle, Place, Vector
from kentroid.report.variables import Variable, categorical, numeric
from kentroid.tables.arrays import ArrayTable
from kentroid.tables.cell_table import CellTable
from kentroid.tables.levels import FLAG_LEVELS, NotCategoriesError, find_levels, level_key, level_numbers
from kentroid.tables.numbers import read_columns
from kentroid.tables.personal import is_personal
from kentroid.wording import counted, quoted

# So many columns that differ only in a number are a vector: if they have both signs, and in any case.
# Weekly sales and hourly loads have one sign, and each of their columns means something.
_SIGNED_VECTOR_LENGTH, _VECTOR_LENGTH = 32, 100
_HEAD_ROWS = 100  # that show the signs
_MAX_OUTCOME_LEVELS = 8  # the rest are pooled


def telling_columns(data: PreparedTable) -> list[int]:
    """The raw columns that mean something by themselves, which the numbers of a vector do not."""
    names = data.features.columns
    tells = np.ones(len(names), bool) if data.preparation is None else ~data.preparation.is_of(Vector)
    families: dict[str, list[int]] = {}
    for j in np.flatnonzero(tells).tolist():
        families.setdefault(re.sub(r"\d+", "0", names[j]), []).append(j)
    for family in families.values():
        if len(family) >= _SIGNED_VECTOR_LENGTH:
            is_signed = (data.features.values[:_HEAD_ROWS, family] < 0).any(axis=0).mean() > 0.5
            tells[family] = not is_signed and len(family) < _VECTOR_LENGTH
    return np.flatnonzero(tells).tolist()


def clustered_variables(
    data: PreparedTable, columns: Sequence[int], rows: np.ndarray | slice
) -> list[Variable]:
    preparation, variables = data.preparation, []
    levels = preparation.levels if preparation else {}
    is_angle = preparation.is_of(Angle, Place) if preparation else np.zeros(len(data.features.columns), bool)
    for j in columns:
        name, values = data.features.columns[j], data.features.values[rows, j]
        if name in levels:
            variables.append(categorical(name, values, levels[name]))
        else:
            variables.append(Variable(name, "angle", values) if is_angle[j] else numeric(name, values))
    return variables


def read_outcomes(
    data: PreparedTable, names: Sequence[str], read_as: Sequence[tuple[str, str]]
) -> tuple[list[Variable], list[str]]:
    """The columns of --outcome in the clustered rows, and warnings."""
    table, outcomes, warnings = data.table, [], []
    for name in dict.fromkeys(map(table.find, names)):
        subject = f"The --outcome column {quoted(name)}"
        if name in data.features.columns:
            raise ValueError(f"{subject} is one that the model clusters on.")
        if isinstance(table, ArrayTable):
            outcomes.append(numeric(name, _finite(table.array[:, table.positions[name]])))
            continue
        assert isinstance(table, CellTable)
        (column,) = read_columns(table, [name], read_as={table.find(each): unit for each, unit in read_as})
        if column.kind == "date":
            raise ValueError(f"{subject} holds dates. An outcome is a number, a yes or no, or a category.")
        if column.kind != "number":
            outcomes.append(_text_outcome(data, name, subject))
            continue
        for rows, problem, advice in column.doubts:
            if len(rows):
                raise ValueError(f"{subject}: {column.cell(table, rows)} {problem}. {advice}")
        values = _finite(column.values[data.features.usable])
        if np.isnan(values).all():
            raise ValueError(f"{subject} has no values.")
        warnings += column.warnings
        if len(column.non_numbers):
            cells, first = counted(len(column.non_numbers), "cell"), column.cell(table, column.non_numbers)
            warnings.append(f"{subject} has {cells} with no usable number, left out: first {first}.")
        outcomes.append(numeric(name, values))
    return outcomes, warnings


def _finite(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan)


def _text_outcome(data: PreparedTable, name: str, subject: str) -> Variable:
    codes, texts = data.table.categories(name)
    codes, is_labelled = codes[data.features.usable], name in data.label_columns
    try:
        levels = find_levels(name, codes, texts, named=True)
    except NotCategoriesError as error:
        raise ValueError(f"{subject} is {error}.") from None
    numbers = level_numbers(codes, texts, levels)
    is_gap, keys = np.isnan(numbers), [level_key(level) for level in levels]
    if set(keys) <= set(FLAG_LEVELS):
        return Variable(
            name, "flag", np.array([*map(float, keys), np.nan])[np.where(is_gap, -1, numbers).astype(int)]
        )
    counts = np.bincount(numbers[~is_gap].astype(int))[:_MAX_OUTCOME_LEVELS]
    shown = levels[: np.count_nonzero(counts >= (1 if is_labelled else MIN_CATEGORY_ROWS))]
    if not is_labelled and (not shown or is_personal(name, shown)):
        raise ValueError(f"{subject} may identify people. To show its values, name it in --label too.")
    others = [f"({counted(len(levels) - len(shown), 'other')})"] if len(shown) < len(levels) else []
    return Variable(name, "category", np.minimum(numbers, len(shown)), (*shown, *others))
