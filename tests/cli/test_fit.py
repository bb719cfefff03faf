from pathlib import Path

import numpy as np
import pytest

from kentroid import load


def test_wine_with_no_options_gets_three_clusters_and_every_file(kentroid):
    summary = kentroid("fit wine.csv --truth class").out
    for fact in (
        "3 clusters in wine.csv (178 rows, 13 columns)",
        "96.63%",
        "1277.93",
        "high proline (1,100)",
    ):
        assert fact in summary
    written = sorted(file.name for file in Path("wine-clusters").glob("[!.]*"))
    assert written == ["centers.csv", "labels.csv", "model.npz", "report.html"]
    assert "Why k = 3" in Path("wine-clusters/report.html").read_text(encoding="utf-8")


def test_the_record_labels_and_centres_agree(kentroid, read_rows):
    record = kentroid.fit("shops.csv -k 3 --truth kind")
    assert (record["k"], record["rows"], record["accuracy"]) == (3, 60, 1)
    assert (record["columns"], record["sizes"]) == (["sales", "staff"], [30, 20, 10])
    rows = read_rows("out/labels.csv")
    assert [(row["shop_id"], row["cluster"]) for row in rows[29:31]] == [("0030", "0"), ("0031", "1")]
    assert sum(float(row["distance"]) ** 2 for row in rows) == pytest.approx(record["inertia"], rel=1e-4)
    mean_sales = np.mean([float(row["sales"]) for row in rows[:30]])
    assert float(read_rows("out/centers.csv")[0]["sales"]) == pytest.approx(mean_sales)


@pytest.mark.parametrize(
    ("options", "correct"),
    [
        ("--scale none --init first", 102),
        ("--init first", 170),
        ("--init mst", 111),
        ("--init merge --method alternate", 161),
        ("--scale none --init first --medoids --method alternate", 98),
    ],
)
def test_options_reach_the_cells_of_the_wine_study(kentroid, options, correct):
    assert kentroid.fit(f"wine.csv -k 3 --truth class {options}")["accuracy"] == pytest.approx(correct / 178)


def test_medoids_are_shown_as_the_users_own_rows(kentroid, read_rows):
    summary = kentroid("fit shops.csv -k 3 --medoids --label shop_id --no-report -o out").out
    shops = read_rows("shops.csv")
    numbers = kentroid.fit("shops.csv -k 3 --medoids")["medoid_rows"]
    for number, center in zip(numbers, read_rows("out/centers.csv"), strict=True):
        assert f"shop_id={number:04}" in summary
        assert float(center["sales"]) == float(shops[number - 1]["sales"])


def test_a_range_includes_both_ends(kentroid):
    record = kentroid.fit("shops.csv -k 2:6")
    assert (record["k"], record["choice"]["scores"]["k"]) == (3, [2, 3, 4, 5, 6])


def test_no_structure_is_said_along_with_how_to_split_anyway(kentroid):
    np.save("noise.npy", np.random.default_rng(0).uniform(size=(300, 4)))
    summary = kentroid("fit noise.npy -k 1:8").out
    assert "No clear clusters in noise.npy" in summary
    assert "-k 3" in summary


def test_a_far_row_is_an_outlier_and_trim_sets_it_aside(kentroid, read_rows):
    Path("shops.csv").write_text(Path("shops.csv").read_text() + "0061,A,200,10\n")
    assert kentroid.fit("shops.csv -k 3")["outliers"] == 1
    *_, usual, far = read_rows("out/labels.csv")
    assert (far["cluster"], far["outlier"] != usual["outlier"]) == ("0", True)
    assert kentroid.json("fit shops.csv -k 3 --trim 2% -o out")["trimmed"] == 1
    assert read_rows("out/labels.csv")[-1]["cluster"] == "-1"


def test_row_numbers_count_rows_that_have_no_values(kentroid, read_rows):
    Path("gaps.csv").write_text("name,x,y\na,,\nb,1,1\nc,2,2.5\nd,3,3\ne,50,50\n")
    record = kentroid.fit("gaps.csv -k 2 --medoids")
    assert (record["rows"], record["medoid_rows"]) == (5, [3, 5])
    assert [row["cluster"] for row in read_rows("out/labels.csv")] == ["", "0", "0", "0", "1"]


def test_angles_and_logarithms_come_back_in_their_own_units(kentroid, read_rows):
    Path("pulses.csv").write_text("aoa,width\n358,1e-6\n4,4e-6\n1,2e-6\n170,1e-3\n180,1e-3\n")
    kentroid("fit pulses.csv -k 2 --angle AOA --log width --unit aoa=2 -o out")
    center = read_rows("out/centers.csv")[0]
    assert (float(center["aoa"]), float(center["width"])) == pytest.approx((1, 2e-6))


@pytest.mark.parametrize(
    "options", ["", "--max-samples 100", "--metric cosine", "--medoids --metric manhattan"]
)
def test_an_array_is_clustered_as_it_is_and_python_loads_the_model(kentroid, options):
    X = np.random.default_rng(0).normal(size=(400, 3)).astype(np.float32) * [1, 5, 20]
    np.save("points.npy", X)
    assert kentroid.fit(f"points.npy -k 4 {options}")["scale"] == "none"
    np.testing.assert_array_equal(np.load("out/labels.npy"), load("out/model.npz").predict(X))


def test_the_default_seed_is_zero(kentroid):
    inertias = [
        kentroid.fit(f"wine.csv -k 9 --no-refine {seed}")["inertia"] for seed in ("", "--seed 0", "--seed 1")
    ]
    assert inertias[0] == inertias[1] != inertias[2]


def test_an_unfinished_fit_is_a_warning(kentroid):
    outcome = kentroid("fit wine.csv -k 5 --init first --max-iter 1 --no-report")
    assert "warning: The fit had not settled" in outcome.err


def test_terminal_markup_and_escapes_in_a_name_stay_text(kentroid):
    Path("odd.csv").write_text("[/red]:smile:,\x1b[2Jb\n1,2.5\n1.5,2\n8,9\n9,8.5\n")
    summary = kentroid("fit odd.csv -k 2 --no-report").out
    assert "[/red]:smile:" in summary
    assert "\x1b" not in summary


def test_an_ignored_column_is_not_handed_on_in_the_report(kentroid):
    Path("people.csv").write_text("email,x\na@example.org,1\nb@example.org,2.5\nc@example.org,9\n")
    kentroid("fit people.csv -k 2 --ignore email -o out")
    assert "example.org" not in Path("out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "required: COMMAND"),
        ("fit absent.csv", "absent.csv"),
        ("fit shops.csv -k 0", "a number from 1 up"),
        ("fit shops.csv -k 5:2", "rising range"),
        ("fit shops.csv -k 61", "only 60 rows"),
        ("fit shops.csv --columns sale", "sale"),
        ("fit shops.csv --truth nothing", "nothing"),
        ("fit shops.csv --trim 5", "0.05 or 5%"),
        ("fit shops.csv --unit sales", "A=5"),
        ("fit shops.csv --init best", "k-means++"),
        ("fit shops.csv --medoids --method lloyd", "swap and alternate"),
        ("fit shops.csv --medoids --trim 0.1", "--trim"),
        ("fit shops.csv -k 3 --criterion gap", "-k fixes it"),
        ("fit shops.csv --colour red", "--colour"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(kentroid, line, cause):
    assert cause in kentroid.refusal(line)
    assert sorted(file.name for file in Path().iterdir()) == ["shops.csv", "wine.csv"]


@pytest.mark.parametrize("options", ["-k 4", "-k 4 --medoids"])
def test_too_few_different_rows_is_a_warning(kentroid, options):
    Path("twins.csv").write_text("x,y,z\n" + "1,2,3\n5,7,1\n" * 5)
    record = kentroid.json(f"fit twins.csv {options}")
    assert record["sizes"] == [5, 5, 0, 0]
    assert "too few different rows" in record["warnings"][0]


@pytest.mark.parametrize("k", ["auto", "3", "4"])
def test_a_gross_outlier_is_flagged_even_if_it_gets_a_centre_to_itself(kentroid, read_rows, k):
    with Path("shops.csv").open("a") as file:
        file.write("0061,A,99999.0,10.00\n")
    kentroid.fit(f"shops.csv -k {k}")
    assert [row["shop_id"] for row in read_rows("out/labels.csv") if row["outlier"] == "1"] == ["0061"]


def test_a_log_hears_no_progress_of_a_small_file(kentroid, monkeypatch):
    monkeypatch.setattr("kentroid.cli.status._QUIET_SECONDS", -1)
    assert "clustering" not in kentroid("fit shops.csv -k 3 --no-report").err


def test_the_summary_names_flags_among_the_measurements(kentroid):
    Path("flags.csv").write_text("spend,member\n10.5,0\n12.5,1\n90.5,\n95.5,1\n")
    assert "readily split: member" in kentroid("fit flags.csv -k 2 --no-report").out


def test_predict_warns_of_a_file_in_other_units(kentroid):
    kentroid.fit("shops.csv -k 3")
    Path("cents.csv").write_text("sales,staff\n" + "".join(f"{10_000 + i}.5,10\n" for i in range(6)))
    assert "Most rows are outliers" in kentroid("predict out cents.csv").err
    assert "Most rows" not in kentroid("predict out shops.csv").err


def test_the_report_identifies_a_row_without_its_contact_details(kentroid):
    rows = "".join(f"{i + 1},Name {i},770090{i:04},p{i}@example.org,{i % 2 * 90 + i}.5\n" for i in range(12))
    Path("people.csv").write_text("id,name,phone,email,spend\n" + rows)
    kentroid("fit people.csv -k 2 --label name -o out")
    page = Path("out/report.html").read_text()
    assert ("Name " in page, "770090" in page, "example.org" in page) == (True, False, False)


@pytest.mark.parametrize("clutter", ["-1", "Noise"])
def test_trimmed_clutter_counts_as_right(kentroid, clutter):
    with Path("shops.csv").open("a") as file:
        file.write(f"0061,{clutter},300,20\n0062,{clutter},700,20\n")
    assert kentroid.fit("shops.csv -k 3 --truth kind --trim 0.033")["accuracy"] == 1


def test_only_ignore_drops_a_text_column_from_the_report(kentroid):
    kentroid("fit shops.csv -k 3 --columns sales -o out")
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert ("<h3>kind</h3>" in page, "<h3>staff</h3>" in page) == (True, False)
    kentroid("fit shops.csv -k 3 --columns sales --ignore kind -o out")
    assert "<h3>kind</h3>" not in Path("out/report.html").read_text(encoding="utf-8")


def test_silhouettes_of_thousands_of_clusters_are_estimated_from_few_rows(kentroid, monkeypatch):
    from kentroid.metrics import silhouette, silhouette_score

    def mean_distances(rows, groups, wanted, *more, measure=silhouette._mean_distances):
        pairs.append(len(wanted) * len(groups.order))
        return measure(rows, groups, wanted, *more)

    pairs, X = [], np.random.default_rng(0).normal(size=(16_000, 2))
    np.save("points.npy", X)
    monkeypatch.setattr(silhouette, "_mean_distances", mean_distances)
    record = kentroid.fit("points.npy -k 12000 --init first")
    assert 0 < max(pairs) < len(X) ** 2 / 4
    assert record["silhouette"] == pytest.approx(silhouette_score(X, np.load("out/labels.npy")), abs=0.02)


def test_manhattan_finds_medians_that_predict_and_the_report_use(kentroid, read_rows):
    assert "k-medians" in kentroid("fit shops.csv -k 3 --metric manhattan -o out").out
    kentroid("predict out/model.npz shops.csv -o again.csv")
    labelled = read_rows("out/labels.csv")
    assert [row["cluster"] for row in read_rows("again.csv")] == [row["cluster"] for row in labelled]
    sales = [float(row["sales"]) for row in labelled if row["cluster"] == "0"]
    assert float(read_rows("out/centers.csv")[0]["sales"]) == pytest.approx(np.median(sales))
