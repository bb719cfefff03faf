"""Short if-then rules that approximate the clusters: the leaves of a small decision tree (CART)."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from kentroid.report.numbers import exact
from kentroid.report.style import shorten
from kentroid.report.variables import ANSWERS, Variable

MAX_VARIABLES = 24
"""Of a wide table, so many of the most separating variables serve."""
_MAX_CLUSTERS = 20  # more need more rules than anyone reads
_MAX_LEVELS = 12  # the commonest of a category, for each of which a test is tried
_MAX_CONDITIONS = 4  # the variables in a rule; several tests of one variable make one condition
_MAX_DEPTH = 8  # tests on the way to a rule: 20 clusters need 5 at best
_RULE_COST = 0.01  # a further rule must put this share of the rows right
_AMPLE_ROWS = 2500  # with fewer, chance alone moves a share by more than that, so a rule costs more
_LEAST_CLUSTER_SHARE = 0.04  # that a small cluster counts for, so that it can pay for a rule


class Rule(NamedTuple):
    conditions: tuple[str, ...]
    cluster: int
    rows: int  # that meet the conditions
    right: int  # of those, the rows that are in the cluster


class _Test(NamedTuple):
    """Whether a category is at `level`, or else whether a number is at least `threshold`."""

    variable: int
    level: int | None
    threshold: float = 0.5

    def passes(self, values: np.ndarray) -> np.ndarray:
        return values >= self.threshold if self.level is None else values == self.level


class _Node(NamedTuple):
    cluster: int
    cost: float  # the share of rows that its rules get wrong, plus the cost of those rules
    test: _Test | None = None
    branches: tuple["_Node", ...] = ()  # for the rows that fail the test, and for those that pass


def find_rules(
    variables: Sequence[Variable], labels: np.ndarray, picked: np.ndarray, weights: np.ndarray
) -> list[Rule]:
    """Rules of which each row meets exactly one. They are learnt on the `picked` rows and counted on all."""
    if not 0 < labels.max() < _MAX_CLUSTERS:
        return []
    picked, weights = picked[labels[picked] >= 0], weights[labels[picked] >= 0]
    weights = weights / weights.sum() * min(1, math.sqrt(len(picked) / _AMPLE_ROWS))
    shares = np.bincount(labels[picked], weights)
    worth = np.zeros((len(picked), len(shares)), np.float32)
    worth[np.arange(len(picked)), labels[picked]] = weights
    worth *= np.maximum(1, _LEAST_CLUSTER_SHARE / np.where(shares > 0, shares, 1))
    tests = [
        _Test(j, level)
        for j, variable in enumerate(variables)
        for level in (range(len(variable.levels))[:_MAX_LEVELS] if variable.levels else [None])
    ]
    columns = [(test, variables[test.variable].filled(picked)) for test in tests]
    features = np.array([each if test.level is None else test.passes(each) for test, each in columns], float)
    tree = _grown(tests, features, worth, features.argsort(axis=1), ())
    if tree.test is None:
        return []
    rules = _leaves(tree, variables, labels, np.flatnonzero(labels >= 0), ())
    return sorted(rules, key=lambda rule: (rule.cluster, -rule.right))


def _grown(
    tests: Sequence[_Test],
    features: np.ndarray,
    worth: np.ndarray,
    order: np.ndarray,
    tested: tuple[int, ...],
) -> _Node:
    """The cheapest tree for the rows of `order`, which holds them sorted by each feature.

    `tested` are the variables of the tests that led here.
    """
    totals = worth[order[0]].sum(axis=0)
    leaf = _Node(int(totals.argmax()), float(totals.sum() - totals.max()) + _RULE_COST)
    if len(tested) == _MAX_DEPTH or leaf.cost <= 2 * _RULE_COST:
        return leaf
    ordered = np.take_along_axis(features, order, axis=1)
    present = np.ascontiguousarray(worth[:, totals > 0].T)
    best, feature, cut = np.inf, 0, 0
    for j, rows in enumerate(order):
        is_allowed = len({*tested, tests[j].variable}) <= _MAX_CONDITIONS
        if is_allowed and len(cuts := np.flatnonzero(ordered[j, 1:] > ordered[j, :-1])):
            running = present.take(rows, axis=1).cumsum(axis=1)
            sides = running[:, cuts], running[:, -1:] - running[:, cuts]
            entropy = _entropy(sides[0]) + _entropy(sides[1])
            if entropy.min() < best:
                best, feature, cut = entropy.min(), j, cuts[entropy.argmin()]
    if best == np.inf:
        return leaf
    threshold = _roundest(*ordered[feature, cut : cut + 2].tolist())
    passes = (features[feature] >= threshold)[order]
    branches = tuple(
        _grown(
            tests, features, worth, order[side].reshape(len(order), -1), (*tested, tests[feature].variable)
        )
        for side in (~passes, passes)
    )
    cost = sum(branch.cost for branch in branches)
    test = tests[feature]._replace(threshold=threshold)
    return _Node(leaf.cluster, cost, test, branches) if cost < leaf.cost else leaf


def _entropy(counts: np.ndarray) -> np.ndarray:
    """Of each column, times its sum. Gini's index would split off one cluster at a time, in long rules."""
    counts = counts + np.float32(1e-12)
    return -(counts * np.log(counts / counts.sum(axis=0))).sum(axis=0)


def _roundest(below: float, above: float) -> float:
    """A number with the fewest digits that is over `below` and at most `above`, near their middle."""
    coarsest = -math.floor(math.log10(max(abs(below), abs(above)))) - 1
    for digits in range(coarsest, coarsest + 17):
        for near in (below / 2 + above / 2, above):
            if below < (threshold := round(near, digits)) <= above:
                return threshold + 0.0
    return above


def _leaves(
    node: _Node,
    variables: Sequence[Variable],
    labels: np.ndarray,
    rows: np.ndarray,
    path: tuple[tuple[_Test, bool], ...],
) -> Iterator[Rule]:
    if node.test is None:
        tested = dict.fromkeys(test.variable for test, _ in path)
        conditions = (
            _condition(variables[j], [step for step in path if step[0].variable == j]) for j in tested
        )
        yield Rule(tuple(conditions), node.cluster, len(rows), int((labels[rows] == node.cluster).sum()))
        return
    passes = node.test.passes(variables[node.test.variable].filled(rows))
    for passed, branch in zip((False, True), node.branches, strict=True):
        yield from _leaves(
            branch, variables, labels, rows.compress(passes == passed), (*path, (node.test, passed))
        )


def _condition(variable: Variable, steps: Sequence[tuple[_Test, bool]]) -> str:
    """All that a rule asks of one variable."""
    name = shorten(variable.name)
    passed, failed = ([test for test, outcome in steps if outcome == side] for side in (True, False))
    if variable.levels:
        named = [test.level or 0 for test in passed or failed]
        allowed = (
            named if passed else np.setdiff1d(np.flatnonzero(np.bincount(variable.values)), named).tolist()
        )
        if len(allowed) == 1 and (answer := ANSWERS.get(variable.levels[allowed[0]].lower())):
            return f"{answer} {name}"
        verb, levels = ("is", allowed) if len(allowed) <= len(named) else ("is not", named)
        return f"{name} {verb} {' or '.join(shorten(variable.levels[level], 30) for level in levels)}"
    if variable.kind == "flag":
        return f"with {name}" if passed else f"no {name}"
    if (
        variable.kind == "count"
        and not passed
        and failed[-1].threshold == 1
        and np.nanmin(variable.values) == 0
    ):
        return f"no {name}"
    # A later test of the same side is the tighter one.
    low, high = (
        exact(side[-1].threshold, variable.kind != "year") if side else "" for side in (passed, failed)
    )
    return f"{low} ≤ {name} < {high}" if low and high else f"{name} ≥ {low}" if low else f"{name} < {high}"
