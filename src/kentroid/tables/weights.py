"""The column that gives each row its weight."""

from collections.abc import Iterable
from typing import cast

import numpy as np

from kentroid.tables.arrays import ArrayTable
from kentroid.tables.cell_table import CellTable
from kentroid.tables.features import refuse_guesses
from kentroid.tables.numbers import read_columns
from kentroid.tables.table import Table
from kentroid.wording import quoted


def read_weights(
    table: Table, name: str | None, usable: np.ndarray, read_as: Iterable[tuple[str, str]] = ()
) -> np.ndarray | None:
    """The weights of the `usable` rows, or None without a column. A gap has no safe value."""
    if name is None:
        return None
    name = table.find_named(name)
    if isinstance(table, ArrayTable):
        weights = table.array[:, table.positions[name]].astype(np.float64)
    else:
        stated = {table.find(column): unit for column, unit in read_as}
        [column] = read_columns(cast(CellTable, table), [name], read_as=stated)
        refuse_guesses(table, column, usable)
        weights = column.values
    if len(bad := np.flatnonzero(usable & ~((weights >= 0) & (weights < np.inf)))):
        [(cell,)] = table.cells(bad[:1].tolist(), [name])
        raise ValueError(
            f"The --weight column {quoted(name)} of {table.source} has "
            f"{quoted(cell) if cell else 'no value'} in row {bad[0] + 1}. "
            "A weight must be a number of at least 0."
        )
    return weights[usable]
