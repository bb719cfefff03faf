import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kentroid import load

ODD = '=1+1 <b>"*/'


@pytest.fixture
def named(kentroid):
    kentroid.fit("shops.csv -k 3")
    kentroid("name out 0=Small", f"2={ODD}")
    return kentroid


def next_month(change):
    change(pd.read_csv("shops.csv", dtype={"shop_id": str})).to_csv("next.csv", index=False)


def replace_middle(shops):
    shops.loc[shops.kind == "B", ["sales", "staff"]] += [900, 30]
    return shops


def test_names_are_listed_taken_away_and_stay_text(named, read_rows):
    assert named("name out").out.splitlines() == ["0 Small", "1", f"2 {ODD}"]
    named("predict out shops.csv -o again.csv")
    assert {row["cluster_name"] for row in read_rows("again.csv")} == {"Small", "", f"'{ODD}"}
    named("fit shops.csv --from out -o out")
    assert [row["cluster_name"] for row in read_rows("out/centers.csv")] == ["Small", "", f"'{ODD}"]
    page = Path("out/report.html").read_text()
    assert "Small" in page and "Since the earlier model" in page and '<b>"*/' not in page
    named("name out 0=")
    assert load("out/model.npz").cluster_names_ == ["", "", ODD]


def test_a_fresh_fit_does_not_overwrite_names(named):
    assert "--from out" in named.refusal("fit shops.csv -o out")
    assert load("out/model.npz").cluster_names_[0] == "Small"


def test_numbers_and_preparation_stay_when_sizes_and_headings_change(named):
    next_month(lambda shops: shops[25:][::-1].rename(columns=str.upper))
    record = named.json("fit next.csv --from out -o next")
    assert record["sizes"] == [5, 20, 10] and record["names"] == ["Small", "", ODD]
    assert set(record["left_out"]) == {"SHOP_ID", "KIND"}
    before, after = (load(f"{name}/model.npz").model_.preparation for name in ("out", "next"))
    assert after.transforms == before.transforms


def test_clusters_appear_and_vanish_and_no_number_returns(named, read_rows):
    next_month(replace_middle)
    summary = named("fit next.csv --from out -k auto -o next --no-report").out
    assert "Appeared" in summary and "Vanished" in summary
    assert [row["cluster"] for row in read_rows("next/centers.csv")] == ["0", "2", "3"]
    assert {(row["kind"], row["cluster"]) for row in read_rows("next/labels.csv")} == set(
        zip("ABC", "032", strict=True)
    )
    record = named.json("fit shops.csv --from next -k auto -o last --no-report")
    assert record["clusters"] == [0, 2, 4]
    assert [(each["cluster"], each["share"]) for each in record["changes"]][2] == (3, None)


def test_the_header_has_the_numbers_and_names(named):
    next_month(replace_middle)
    named("fit next.csv --from out -k auto -o next --no-report")
    named("export next -o m.h")
    Path("main.c").write_text(
        '#include <stdio.h>\n#include "m.h"\n'
        'int main(void) { printf("%d %s", (int)m_cluster_id(1), m_cluster_name(1)); return 0; }\n'
    )
    subprocess.run(["cc", "-std=c99", "-Wall", "-Werror", "main.c", "-lm", "-o", "main"], check=True)
    assert subprocess.check_output(["./main"], text=True) == f"2 {ODD}"


@pytest.mark.parametrize("options", ["--medoids --metric manhattan", "--trim 0.1 --log sales"])
def test_the_settings_of_the_earlier_fit_carry_over(kentroid, options):
    kentroid.fit(f"shops.csv -k 3 {options}")
    kentroid("fit shops.csv --from out -o next --no-report")
    for name in ("labels.csv", "centers.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(f"next/{name}"), pd.read_csv(f"out/{name}"))


def test_an_array_and_a_folder_can_follow(named):
    np.save("a.npy", np.random.default_rng(0).normal(size=(90, 3)))
    sizes = named.json("fit a.npy -k 4 -o a --no-report")["sizes"]
    assert named.json("fit a.npy --from a -o a")["sizes"] == sizes
    Path("parts").mkdir()
    pd.read_csv("shops.csv")[25:].to_parquet("parts/one.parquet")
    assert named.json("fit parts --scheduler local --from out -o next --no-report")["sizes"] == [5, 20, 10]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit shops.csv --from out -o next --log sales", "leave out --log"),
        ("fit shops.csv --from out -o next --ignore sales", "clusters on 'sales'"),
        ("fit shops.csv --from out -o next --init random", "--init"),
        ("fit shops.csv --from out -o next --refine", "Refinement"),
        ("fit shops.csv --from out -o next --metric cosine", "'euclidean'"),
        ("fit wine.csv --from out -o next", "no column 'sales'"),
        ("name out 7=Far", "7"),
    ],
)
def test_refusals(named, line, cause):
    assert cause in named.refusal(line)


def test_a_following_fit_does_not_overwrite_names_that_it_lacks(named):
    named("fit shops.csv --from out -o next --no-report")
    named("name out 0=Little")
    named("fit shops.csv --from out -o next --no-report")
    named("name next 1=Middling")
    assert "--from next" in named.refusal("fit shops.csv --from out -o next")


def test_stability_is_that_of_the_kept_clusters_and_a_range_holds(kentroid):
    kentroid.fit("shops.csv -k 5")
    record = kentroid.json("fit shops.csv --from out -k auto -o next")
    assert record["k"] == 5 and "k=3" in record["choice"]["reason"]
    assert record["stability"] == kentroid.json("fit shops.csv --from out -o next --no-report")["stability"]
    assert kentroid.json("fit shops.csv --from out -k 2:4 -o next --no-report")["sizes"] == [30, 20, 10]


@pytest.mark.parametrize("command", ["fit next.csv --from out -o next --no-report", "predict out next.csv"])
@pytest.mark.parametrize(("factor", "is_doubted"), [(0.001, True), (100, True), (1.5, False)])
def test_a_column_in_another_unit_is_named(named, command, factor, is_doubted):
    next_month(lambda shops: shops.assign(sales=shops.sales * factor))
    assert ("'sales' is typically" in named(command).err) == is_doubted


def test_a_new_level_is_not_called_rare(kentroid):
    kentroid.fit("shops.csv -k 3 --columns kind,staff")
    next_month(lambda shops: shops.replace({"kind": {"A": "New"}}))
    record = kentroid.json("fit next.csv --from out -o next --no-report")
    assert "kind is a rare or new value: 100%" in record["descriptions"][0]


def test_weights_are_missed_and_may_be_a_clustered_column(kentroid):
    before = kentroid.fit("shops.csv -k 3 --columns sales,staff --weight staff")
    after = kentroid.json("fit shops.csv --from out --weight staff --label sales -o next --no-report")
    assert after["weights"] == pytest.approx(before["weights"])
    assert "give --weight" in kentroid("fit shops.csv --from out -o next --no-report").err
