"""Traits, rules, outcomes, keywords, colours and the diagram of other k, each against a plain reference."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.spatial import Delaunay

from kentroid.report.alternatives import Alternative, flow_diagram, new_parts
from kentroid.report.keywords import find_keywords, words_of
from kentroid.report.marks import Marks
from kentroid.report.outcomes import estimate
from kentroid.report.profiles import profile_clusters
from kentroid.report.rules import find_rules
from kentroid.report.traits import find_traits
from kentroid.report.variables import Variable, categorical, numeric


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def described(labels, *variables):
    profiles = profile_clusters(variables, labels, labels.max() + 1)
    return [list(map(str, each)) for each in find_traits(variables, profiles, labels, np.ones(len(labels)))]


def test_the_largest_cluster_is_told_by_what_it_lacks(rng):
    labels = np.repeat([0, 1], [950, 50])
    teens = np.r_[np.zeros(931), np.ones(19), np.full(50, 2)]
    first, second = described(labels, numeric("teens", teens), numeric("noise", rng.normal(size=1000)))
    assert (first, second) == (["no teens: 98%"], ["high teens (2.00)"])


def test_a_cluster_at_the_average_is_mid_range_and_a_year_has_no_separator():
    labels = np.repeat([0, 1, 2], 100)
    born = numeric("born", 1950 + 20 * labels + np.arange(300) % 3 - 1)
    assert described(labels, born) == [["early born (1950)"], ["mid-range born (1970)"], ["late born (1990)"]]


def test_the_middle_of_three_classes_is_not_high_for_lying_above_the_largest(rng):
    labels = np.repeat([0, 1, 2], [700, 200, 100])
    traits = described(labels, numeric("a", rng.normal(10 * labels)))
    assert [each[0].split()[0] for each in traits] == ["low", "mid-range", "high"]


def test_one_extreme_cell_does_not_make_a_cluster_high(rng):
    labels, income = np.repeat([0, 1], 200), rng.normal(50, 5, 400)
    income[0] = 1e6
    first, _ = described(labels, numeric("income", income), numeric("member", labels))
    assert first == ["no member: 100%"]


def test_categories_are_told_by_a_level_by_its_absence_and_by_gaps():
    labels = np.repeat([0, 1, 2], 90)
    codes = np.r_[np.zeros(90), np.tile([1, 2, 3], 30), np.full(90, np.nan)]
    plan = categorical("plan", codes, "ABCD")
    assert described(labels, plan)[::2] == [["plan is A: 100%"], ["plan is empty: 100%"]]
    assert described(labels[:180], plan.among(np.arange(180)))[1] == ["plan is not A: 100%"]


def test_gaps_in_a_number_are_no_trait_of_its_values(rng):
    labels, values = np.repeat([0, 1], 500), rng.normal(size=1000)
    values[:400] = np.nan
    assert described(labels, numeric("a", values), numeric("b", labels)) == [["no b: 100%"], ["with b: 100%"]]


@pytest.mark.parametrize("seed", range(3))
def test_the_rules_as_printed_give_their_counts(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.lognormal(8, 1, 3000), "b": rng.normal(0, 1e-5, 3000)})
    frame["c"], frame["f"], codes = (
        rng.poisson(1, 3000),
        rng.integers(2, size=3000),
        rng.integers(3, size=3000),
    )
    scores = [np.log(frame.a) - 8, frame.b * 1e5, 1 - frame.c, 2 * frame.f - 1, 3 * (codes == 1) - 1]
    labels = np.where(rng.random(3000) < 0.02, -1, np.argmax(scores, axis=0))
    frame.loc[::50, "a"] = np.nan
    variables = [*(numeric(name, frame[name]) for name in frame), categorical("g", codes, "xyz")]
    rules = find_rules(variables, labels, np.arange(0, 3000, 3), np.ones(1000))
    frame = frame.fillna(frame.median()).assign(g=np.array(list("xyz"))[codes])[labels >= 0]

    def holds(condition):
        match condition.split(" ", 2):
            case ["no" | "with" as word, name]:
                return (frame[name] == 0) == (word == "no")
            case [name, "is", levels]:
                return frame[name].isin(levels.split()) != levels.startswith("not")
        return frame.eval(condition.replace(",", "").replace("≤", "<=").replace("≥", ">="))

    met = np.array([np.all(list(map(holds, rule.conditions)), axis=0) for rule in rules])
    assert (met.sum(axis=0) == 1).all()
    for rule, rows in zip(rules, met, strict=True):
        assert (rule.rows, rule.right) == (rows.sum(), (labels[labels >= 0][rows] == rule.cluster).sum())
    assert sum(rule.right for rule in rules) > 0.8 * len(frame)
    assert max(len(rule.conditions) for rule in rules) <= 4


def test_a_small_cluster_gets_a_rule_with_a_round_threshold(rng):
    labels = np.repeat([0, 1], [995, 5])
    rules = find_rules([numeric("x", rng.random(1000) + 17 * labels)], labels, np.arange(1000), np.ones(1000))
    assert rules == [(("x < 10",), 0, 995, 995), (("x ≥ 10",), 1, 5, 5)]


def test_intervals_are_students_and_wilsons(rng):
    labels, spend = np.repeat([0, 1, 2, -1], [40, 7, 1, 5]), rng.normal(100, 9, 53)
    spend[3] = np.nan
    (mean,) = estimate(numeric("spend", spend), labels, 4, None)
    (share,) = estimate(numeric("bought", spend > 105), labels, 4, None)
    for at, rows in ((0, labels == 0), (1, labels == 1), (-1, labels >= 0)):
        expected = stats.ttest_1samp(spend[rows], 0, nan_policy="omit").confidence_interval()
        assert (mean.lows[at], mean.highs[at]) == pytest.approx(expected)
        expected = stats.binomtest((spend[rows] > 105).sum(), rows.sum()).proportion_ci(method="wilson")
        assert (share.lows[at], share.highs[at]) == pytest.approx(expected)
    assert mean.rows.tolist() == [39, 7, 1, 0, 47]
    assert (mean.interval(2), mean.with_interval(3)) == ("", "no values")


def test_weights_move_an_outcome_but_their_unit_does_not_narrow_it():
    flag, labels = Variable("a", "flag", np.tile([1.0, 0], 50)), np.zeros(100, int)
    small, large = (estimate(flag, labels, 1, unit * np.tile([3.0, 1], 50))[0] for unit in (1, 1e6))
    assert small.with_interval(0) == large.with_interval(0) == "75.0% (64.5% to 83.2%)"


def test_an_interval_scales_with_huge_values(rng):
    values, labels = rng.normal(size=20), np.zeros(20, int)
    plain, huge = (estimate(numeric("a", unit * values), labels, 1, None)[0] for unit in (1, 1e300))
    np.testing.assert_allclose(huge.highs / 1e300, plain.highs)


def test_a_rare_outcome_is_not_rounded_to_none():
    (fraud,) = estimate(numeric("fraud", np.arange(100_000) < 3), np.zeros(100_000, int), 1, None)
    assert fraud.text(0) == "0.003%"


def test_words_leave_out_addresses_codes_and_numbers():
    text = "Don't mail ann@example.org, see https://a.example/bob or AB12cd: 555 größer, 退款了"
    assert words_of(text) == {"mail", "see", "größer", "退款", "款了"}


def test_keywords_mark_their_cluster_even_if_it_holds_most_texts():
    texts = [{"the", "order", "refund", "refunds"}] * 9 + [{"the", "order", "parcel"}] * 2
    assert find_keywords(texts, [0] * 9 + [1] * 2, [1] * 11, 3) == [["refund"], ["parcel"], []]


@pytest.mark.parametrize("k", [9, 30, 100])
def test_neighbours_on_the_map_differ_in_colour(rng, k):
    centers = np.r_[[[0, 0], [1, 1]], rng.random((k - 2, 2))]
    points = np.r_[centers, rng.random((5000, 2))]
    colours = Marks.on_map(points, centers, np.arange(k)).colours
    nearest = np.linalg.norm(points[:, None] - centers, axis=2).argsort(axis=1)
    assert (colours[nearest[:, 0]] != colours[nearest[:, 1]]).all()
    corners = colours[Delaunay(centers).simplices]
    assert (corners == np.roll(corners, 1, axis=1)).mean() < 0.02


def test_a_number_keeps_its_colour_when_others_vanish(rng):
    centers = rng.random((3, 2))
    assert Marks.on_map(centers, centers, np.array([0, 3, 12])).colours.tolist() == [0, 3, 4]


def test_a_split_is_named_and_its_bands_fill_their_blocks():
    labels, finer = np.repeat([0, 1], [60, 40]), np.repeat([2, 0, 1], [35, 25, 40])
    alternatives = [Alternative(2, labels, 1, ()), Alternative(3, finer, 1, [["a"], ["b"], ["c"]])]
    parts = new_parts(alternatives[1], labels, np.ones(100))
    assert [(round(share, 2), *rest) for share, *rest in parts] == [
        (0.25, [(0, 1)], ["a"]),
        (0.35, [(0, 1)], ["c"]),
    ]
    blocks, bands = flow_diagram(alternatives, labels, np.ones(100), 0.1)
    right = sorted((block.top, block.height) for block in blocks if block.column == 1)
    np.testing.assert_allclose(sorted((band.next_top, band.height) for band in bands), right)
    assert [band.cluster for band in sorted(bands, key=lambda band: band.next_top)] == [0, 0, 1]
