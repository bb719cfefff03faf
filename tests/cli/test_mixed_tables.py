"""Categories, places, vectors and weights in the command."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from kentroid import load

N = 300
GROUPS = np.repeat([0, 1, 2], [150, 100, 50])
NOISE = np.random.default_rng(0).normal(size=(N, 6))


def clusters(path="out/labels.csv"):
    return (pd.read_csv if path.endswith("csv") else pd.read_parquet)(path)["cluster"].to_numpy()


def mixed():
    return pd.DataFrame(
        {
            "plan": np.array(["basic", "tier 2", "=gold"])[GROUPS],
            "who": [f"Person{i} Secret" for i in range(N)],
            "phone": np.array(["555-010-2233", "555-010-4455"])[np.arange(N) % 2],
            "area": np.where(np.arange(N) % 5, np.array(["north", "south", "east"])[GROUPS], "west"),
            "age": (40 + NOISE[:, 0] + 4 * GROUPS).round(2),
        }
    )


def test_categories_count_and_personal_text_reaches_nothing(kentroid):
    table = mixed()
    table.loc[3, "plan"], table.loc[4, "area"] = " BASIC", "Secret valley"
    table.to_csv("mixed.csv", index=False)
    summary = kentroid("fit mixed.csv -k 3 -o out").out
    assert "Categories, each counting as one column: plan, area" in summary
    assert_array_equal(clusters(), GROUPS)
    centers = pd.read_csv("out/centers.csv")
    assert list(centers) == ["cluster", "size", "age", "plan", "area", "plan_share", "area_share"]
    assert centers.plan.tolist() == ["basic", "tier 2", "'=gold"]
    assert_allclose(centers[["plan_share", "area_share"]], [[1, 119 / 150], [1, 0.8], [1, 0.8]], atol=1e-4)
    files = [Path("out", name).read_bytes() for name in ("model.npz", "report.html", "centers.csv")]
    assert not any(cell in text for cell in (b"Secret", b"555-010") for text in (*files, summary.encode()))

    table.assign(plan=table.plan.str.upper()).iloc[:, ::-1].to_csv("new.csv", index=False)
    assert "'Secret valley' in row 5" in kentroid("predict out new.csv -o new-labels.csv").err
    assert_array_equal(clusters("new-labels.csv"), GROUPS)


@pytest.mark.parametrize(
    ("option", "used"),
    [
        ("", ["age", "x", "y", "z", "job"]),
        ("--categories all", ["plan", "area", "age", "x", "y", "z", "job"]),
        ("--categories job,area", ["area", "age", "x", "y", "z", "job"]),
        ("--columns plan,x", ["plan", "x"]),
        ("--ignore x,y,z --categories none", ["age", "job"]),
    ],
)
def test_which_categories_count(kentroid, option, used):
    mixed().assign(x=NOISE[:, 1], y=NOISE[:, 2], z=NOISE[:, 3], job=GROUPS + 5).to_csv("t.csv", index=False)
    assert ("only profiled" in kentroid(f"fit t.csv -k 2 -o out --no-report {option}").out) == (not option)
    preparation = load("out/model.npz").model_.preparation
    assert list(preparation.sources) == used
    assert ("job" in preparation.levels) == ("job" in option)


def test_personal_text_is_refused_unless_named_as_categories(kentroid):
    mixed().to_csv("t.csv", index=False)
    assert "'phone'" in kentroid.refusal("fit t.csv --columns phone,age")
    assert "phone" in kentroid.fit("t.csv -k 2 --categories phone")["columns"]


@pytest.mark.parametrize("option", ["", "--medoids --metric manhattan"])
def test_a_table_of_categories_alone(kentroid, option):
    Path("t.csv").write_text("a,b\n" + "".join(f"kind {g},size {g + 3}\n" for g in GROUPS) + "Source: us,\n")
    assert kentroid.fit(f"t.csv -k 3 {option}")["sizes"] == [150, 100, 50]
    assert pd.read_csv("out/centers.csv").a.tolist() == ["kind 0", "kind 1", "kind 2"]
    assert np.isnan(clusters()[-1])


def test_a_long_tail_is_tamed_unless_told_not_to(kentroid):
    pd.DataFrame(np.floor(np.exp(2 * NOISE[:, :2])), columns=["likes", "shares"]).to_csv("t.csv", index=False)
    assert min(kentroid.fit("t.csv -k 3")["sizes"]) > 30
    for option in ("--no-tame", "--scale none"):
        assert min(kentroid.fit(f"t.csv -k 3 {option}")["sizes"]) < 10


def islands():
    middles = np.array([[-17, 180], [-20, -170], [-10, 165]])[GROUPS]
    latitude, longitude = (middles + NOISE[:, :2]).T
    return pd.DataFrame(
        {"Longitude": (longitude + 180) % 360 - 180, "people": 1 + GROUPS, "Latitude": latitude}
    )


def test_places_across_the_date_line(kentroid):
    islands().to_csv("t.csv", index=False)
    assert kentroid.json("fit t.csv -k 3 -o out")["columns"] == ["Longitude", "Latitude"]
    assert_array_equal(clusters(), GROUPS)
    centers = pd.read_csv("out/centers.csv")
    assert_allclose(centers.Longitude % 360, [180, 190, 165], atol=0.3)
    assert_allclose(centers.radius_km, 111 * np.sqrt(1.9), rtol=0.15)
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert page.index(">170°E<") < page.index(">180°<") < page.index(">170°W<") < page.index(">20°S<")
    assert "people" in kentroid.fit("t.csv -k 3 --coordinates none")["columns"]


def test_places_round_a_pole_and_half_a_place(kentroid):
    table = pd.DataFrame(
        {"y": 89.5 - 8 * GROUPS + NOISE[:, 0] / 10, "x": np.where(GROUPS, 20, 170 * np.sin(np.arange(N)))}
    )
    table.loc[0, "x"] = np.nan
    table.to_csv("t.csv", index=False)
    kentroid("fit t.csv -k 3 --coordinates y,x -o out")
    assert_array_equal(clusters(), [np.nan, *GROUPS[1:]])
    assert "km from the pole" in Path("out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("spell", [None, lambda row: str(row.tolist()), str])
def test_a_column_of_vectors_is_what_is_clustered(kentroid, spell):
    vectors = NOISE * [1, 1, 1, 1, 1, 0.001] + 20 * np.eye(6)[GROUPS]
    table = pd.DataFrame({"text": "some words", "v": [*map(spell or np.array, vectors)], "n": NOISE[:, 0]})
    table.loc[N] = ["no vector", None, 1.0]
    file = "t.csv" if spell else "t.parquet"
    (table.to_csv if spell else table.to_parquet)(file, index=False)
    assert kentroid.fit(f"{file} -k 3")["columns"] == ["v"]
    assert_array_equal(clusters(f"out/labels{file[1:]}"), [*GROUPS, np.nan])
    model = load("out/model.npz")
    assert_allclose(model.model_.centers[0], vectors[GROUPS == 0].mean(axis=0), atol=1e-6)
    assert_array_equal(model.predict(table), [*GROUPS, -1])
    assert_array_equal(model.predict(vectors), GROUPS)
    kentroid(f"predict out {file} -o again.csv")
    assert_array_equal(model.predict(pd.read_csv("again.csv")), [*GROUPS, -1])
    if not spell:
        pd.testing.assert_frame_equal(
            pd.read_parquet("out/labels.parquet").iloc[:, :3], pd.read_parquet(file)
        )


def test_a_vector_that_was_printed_in_part_is_refused(kentroid):
    Path("t.csv").write_text("v,n\n" + "".join(f"[{i} 2 ... 5 6],{i % 7}\n" for i in range(20)))
    assert "cut off" in kentroid.refusal("fit t.csv -k 2")


def test_a_weight_is_a_count_of_rows(kentroid):
    table = mixed().drop(columns=["who", "phone"]).assign(n=np.arange(N) % 4)
    table.to_csv("counted.csv", index=False)
    table.loc[table.index.repeat(table.n)].drop(columns="n").to_csv("repeated.csv", index=False)
    repeated, expected = kentroid.fit("repeated.csv -k 3"), pd.read_csv("out/centers.csv")
    weighted, centers = kentroid.fit("counted.csv -k 3 --weight n"), pd.read_csv("out/centers.csv")
    assert weighted["inertia"] == pytest.approx(repeated["inertia"])
    assert weighted["silhouette"] == pytest.approx(repeated["silhouette"], abs=0.01)
    assert centers.weight.tolist() == repeated["sizes"]
    pd.testing.assert_frame_equal(centers.drop(columns=["size", "weight"]), expected.drop(columns="size"))


@pytest.mark.parametrize("cell", ["", "-1", "many"])
def test_a_bad_weight_is_refused_with_its_row(kentroid, cell):
    Path("t.csv").write_text(f"x,n\n1.5,1\n2.5,2\n7,{cell}\n9,1\n8,4\n")
    assert "row 3" in kentroid.refusal("fit t.csv -k 2 --weight n")


@pytest.mark.parametrize("sample_rows", [100_000, 120])
@pytest.mark.parametrize("kind", ["mixed", "places", "vectors"])
def test_a_folder_gives_what_one_file_gives(kentroid, client, monkeypatch, kind, sample_rows):
    monkeypatch.setattr(pytest.importorskip("kentroid.cli.folder"), "SAMPLE_ROWS", sample_rows)
    vectors = pd.DataFrame({"v": list(NOISE + 20 * np.eye(6)[GROUPS])})
    table = {"mixed": mixed(), "places": islands(), "vectors": vectors}[kind].assign(n=1 + np.arange(N) % 3)
    table.to_parquet("whole.parquet")
    Path("parts").mkdir()
    for start in (0, 100, 200):
        table[start : start + 100].to_parquet(f"parts/{start}.parquet", index=False)
    options = "-k 3 --weight n" + " --column-weight age=2" * (kind == "mixed")
    whole = kentroid.json(f"fit whole.parquet {options} --no-report -o whole")
    expected = load("whole/model.npz")
    record = kentroid.fit(f"parts {options} --scheduler {client.scheduler.address}")
    assert record["inertia"] == pytest.approx(whole["inertia"], rel=0.05)
    assert_array_equal(clusters("out/labels.parquet"), GROUPS)
    assert_array_equal(load("out/model.npz").model_.weights, expected.model_.weights)
