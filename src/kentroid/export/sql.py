"""A model as one SELECT that gives each row of a table its cluster. See docs/sql.md."""

from collections.abc import Iterable, Sequence

import numpy as np

from kentroid.export.seal import sealed
from kentroid.export.sql_columns import Piece, literal, number, piece_for, quoted
from kentroid.model.record import Model

MAX_FEATURES, MAX_CENTER_VALUES = 1000, 200_000
"""A row of PostgreSQL holds about 1,000 doubles, and the text should stay within a few MB."""
_TERMS_AT_ONCE = 20
"""Sums are bracketed in groups, since SQLite and DuckDB nest expressions only 1,000 deep."""
_ROUNDING = 1e-12
"""A training row lies exactly at the trim threshold. This share keeps it in, as in Python."""


def to_sql(model: Model, table: str, feature_names: Sequence[str] | None = None) -> str:
    """Columns without names are x0, x1, ... A dot in `table` follows a schema's name."""
    if model.objective.sql_term is None:
        raise ValueError(f"A model of {model.metric} distances has no centres that SQL can measure.")
    centers = model.measured_centers()
    if centers.shape[1] > MAX_FEATURES or centers.size > MAX_CENTER_VALUES:
        raise ValueError(
            f"The model has {centers.shape[1]:,} features and {centers.size:,} values in its centres. "
            f"SQL takes {MAX_FEATURES:,} and {MAX_CENTER_VALUES:,}."
        )
    if not (isinstance(table, str) and all(table.split("."))):
        raise ValueError(f"The table needs a name, such as customers or sales.customers. Got {table!r}.")
    if model.preparation:
        pieces = [piece_for(transform) for transform in model.preparation.transforms]
    else:
        names = [f"x{j}" for j in range(centers.shape[1])] if feature_names is None else feature_names
        pieces = [Piece([number(name)], ["{0}"]) for name in names]
    results = {"cluster": "-1", "cluster_name": "NULL"} if model.names else {"cluster": "-1"}
    selected = ",\n".join(
        f"{_nearest(model, pieces, name, none)} AS {name}" for name, none in results.items()
    )
    source = ".".join(quoted(part, '"') for part in table.split("."))
    text = f"{_centers(model)}\nSELECT t.*,\n{selected}\nFROM {source} AS t\n"
    return sealed(text, "query")


def _centers(model: Model) -> str:
    centers = model.measured_centers()
    clusters = model.clusters_of(np.arange(len(centers)))
    prices = np.zeros(model.k) if model.prices is None else model.prices
    lines = []
    for at, (cluster, center) in enumerate(zip(clusters, centers, strict=True)):
        name = quoted(model.names[cluster], "'") if model.names and model.names[cluster] else "NULL"
        values = [literal(value) for value in (prices[cluster], *center)]
        # One row of doubles makes PostgreSQL hold the others as doubles too.
        values = values if at else [f"CAST({value} AS DOUBLE PRECISION)" for value in values]
        lines.append(f"    ({at}, {model.ids[cluster]}, {name}, {', '.join(values)})")
    features = ", ".join(f"f{j}" for j in range(centers.shape[1]))
    head = f"WITH kentroid_centers (place, cluster, cluster_name, price, {features}) AS (VALUES"
    return head + "\n" + ",\n".join(lines) + "\n)"


def _nearest(model: Model, pieces: list[Piece], result: str, none: str) -> str:
    """A subquery, so that no helper column reaches the output. A LIMIT keeps a step from being redone."""
    values, features = list[str](), list[str]()
    for piece in pieces:
        names = [f"v{len(values) + j}" for j in range(len(piece.values))]
        values += [f"{value} AS {name}" for value, name in zip(piece.values, names, strict=True)]
        features += [feature.format(*names) for feature in piece.features]
    known = " OR ".join(_grouped([f"v{j} IS NOT NULL" for j in range(len(values))], " OR "))
    named = [f"{feature} AS f{j}" for j, feature in enumerate(features)]
    objective, every = model.objective, range(len(features))
    length = f"SQRT({_sum(f'f{j} * f{j}' for j in every)})"
    factor = " / x.length" * objective.unit_rows
    cost = _sum(str(objective.sql_term).format(f"(x.f{j}{factor} - c.f{j})") for j in every) + " + c.price"
    rows = f"{_select(named)} FROM ({_select(values)} LIMIT 1) AS v WHERE {known} LIMIT 1"
    if objective.unit_rows:  # a row of zeros is at a right angle to every centre
        rows = f"SELECT f.*, {length} AS length FROM ({rows}) AS f LIMIT 1"
        cost = f"CASE WHEN x.length = 0 THEN 2 ELSE {cost} END"
    limit = objective.length(model.trim_threshold) ** objective.power * (1 + _ROUNDING)
    within = f"cost <= {literal(limit)}" if limit < np.inf else "cost IS NOT NULL"
    return f"""COALESCE((
    SELECT {result} FROM (
        SELECT c.place, c.{result}, {cost} AS cost
        FROM kentroid_centers AS c CROSS JOIN ({rows}) AS x
    ) AS costs WHERE {within} ORDER BY cost, place LIMIT 1
), {none})"""


def _select(expressions: list[str]) -> str:
    return "SELECT" + ",".join(f"\n            {each}" for each in expressions) + "\n       "


def _sum(terms: Iterable[str]) -> str:
    return " + ".join(_grouped(list(terms), " + "))


def _grouped(terms: list[str], operator: str) -> list[str]:
    return [
        f"({operator.join(terms[at : at + _TERMS_AT_ONCE])})" for at in range(0, len(terms), _TERMS_AT_ONCE)
    ]
