"""Descriptions, --outcome, rules, other values of k and keywords, through the command."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

TOPICS = ("refund invoice charged", "parcel courier late", "password login locked")


def report():
    return Path("out/report.html").read_text(encoding="utf-8")


@pytest.fixture
def customers(kentroid):
    rng, groups = np.random.default_rng(0), np.repeat([0, 1, 2], [150, 100, 50])
    frame = pd.DataFrame({"income": rng.normal(30 + 30 * groups, 3).round(1), "teens": 2 * (groups == 1)})
    frame["replied"] = np.where(rng.random(300) < 0.1 + 0.3 * groups, "Yes", "no")
    frame["spend"] = rng.normal(100 + 50 * groups, 20).round(2)
    frame["plan"] = rng.choice(["<b>basic", "plus", "PLUS ", "gold"], 300)
    frame["email"] = [f"p{i % 4}@example.org" for i in range(300)]
    frame["joined"] = "2024-03-01"
    frame.loc[::30, ["replied", "spend"]] = None
    frame.to_csv("customers.csv", index=False)
    return frame.assign(group=groups)


def test_outcomes_are_left_out_of_the_fit_and_agree_with_pandas(kentroid, customers):
    record = kentroid.fit("customers.csv -k 3 --columns income,teens,spend --outcome replied,spend,plan")
    assert record["columns"] == ["income", "teens"]
    replied, spend, *plans = record["outcomes"]
    known = customers.dropna().assign(replied=customers.replied == "Yes")
    for outcome, statistic in ((replied, "share"), (spend, "mean")):
        column = known[outcome["column"]]
        assert (outcome["statistic"], outcome["overall"]) == (statistic, pytest.approx(column.mean()))
        assert outcome["values"] == pytest.approx(column.groupby(known.group).mean().tolist())
        assert outcome["rows"] == known.group.value_counts().tolist()
        assert np.all(np.diff([outcome["lows"], outcome["values"], outcome["highs"]], axis=0) > 0)
    assert sorted(each["level"].lower() for each in plans) == ["<b>basic", "gold", "plus"]


def test_the_summary_and_the_report_tell_the_same(kentroid, customers):
    line = "fit customers.csv -k 3 --columns income,teens --outcome replied,plan -o out"
    record, summary = kentroid.json(line, "--no-report"), " ".join(kentroid(line).out.split())
    assert "no teens: 100%" in record["descriptions"][0]
    assert record["descriptions"][0] in summary
    assert [(rule["cluster"], rule["right"]) for rule in record["rules"]] == [(0, 150), (1, 100), (2, 50)]
    low, high = (record["outcomes"][0][key][2] for key in ("lows", "highs"))
    for text in (summary, report()):
        assert f"{low:.1%} to {high:.1%}" in text
    assert ("<b>basic" in report(), "&lt;b&gt;basic" in report()) == (False, True)
    assert re.findall(r">k = (\d)</text>", report()) == ["2", "3", "4", "5"]


@pytest.mark.parametrize(
    ("column", "cause"),
    [("email", "name it in --label"), ("joined", "holds dates"), ("reply", "Did you mean")],
)
def test_an_outcome_that_cannot_be_shown_is_refused(kentroid, customers, column, cause):
    assert cause in kentroid.refusal(f"fit customers.csv -k 3 --outcome {column}")


def test_a_far_row_that_the_fit_sets_aside_spoils_no_mean(kentroid, customers):
    customers.loc[0, "income"] = 1e20
    customers.to_csv("customers.csv", index=False)
    record = kentroid.fit("customers.csv --columns income,teens")
    assert record["separation"]["income"] > 0.9
    assert "e+" not in "".join(record["descriptions"])


@pytest.fixture(params=["a list", "numbered columns"])
def tickets(kentroid, request):
    """Zelda is named in one topic's texts. So is quill, in lower case, who is also in a column of names."""
    rng, groups = np.random.default_rng(0), np.repeat([0, 1, 2], [50, 40, 30])
    vectors = rng.normal(size=(3, 48))[groups] + 0.2 * rng.normal(size=(120, 48))
    extras = ("Zelda said so to quill at zq@example.org", "", "")
    texts = [f"my {TOPICS[g]} {extras[g]} {'and then again ' * 10}<i>end {i}" for i, g in enumerate(groups)]
    frame = pd.DataFrame({"text": texts, "customer": "Ann Quill"})
    if request.param == "a list":
        frame.assign(e=list(vectors)).to_parquet("tickets.parquet")
    else:
        frame.join(pd.DataFrame(vectors).add_prefix("e")).to_parquet("tickets.parquet")


def test_vectors_get_keywords_without_names_and_no_table_of_numbers(kentroid, tickets):
    record = kentroid.json("fit tickets.parquet -k 3 -o out")
    assert [set(words) - {"said"} for words in record["keywords"]] == [set(each.split()) for each in TOPICS]
    assert (record["rules"], record["separation"]) == ([], {})
    page = report().split('id="method"')[0]
    assert not re.search(r"(?i)zelda|quill|example\.org|then again|>e\[?\d", page)


def test_label_shows_typical_texts_in_full(kentroid, tickets):
    summary = kentroid("fit tickets.parquet -k 3 -o out --label text").out
    assert "zelda" in summary
    assert len(re.findall(r"my parcel courier late +(and then again ){10}&lt;i&gt;end \d+<", report())) >= 3


def test_bare_vectors_are_described_by_their_neighbours(kentroid):
    np.save(
        "v.npy", np.random.default_rng(0).normal(size=(90, 40)) + np.repeat([0, 5, 20], [40, 30, 20])[:, None]
    )
    assert kentroid.fit("v.npy -k 3")["descriptions"] == [f"nearest to cluster {j}" for j in (1, 0, 1)]
