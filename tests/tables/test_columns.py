import numpy as np
import pytest
from numpy.testing import assert_array_equal

from kentroid.tables.columns import choose_columns, select_columns
from kentroid.tables.roles import Extent

N = 40
RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=N).round(2)
DISTINCT = RNG.choice(90_000, N, replace=False)


def text(**columns):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("town", ["Oslo", "Rome"] * 20, "text"),
        ("flag", ["true", "false"] * 20, "text"),
        ("seat", [f"{i}{'ABCD'[i % 4]}" for i in range(N)], "text"),
        ("period", [f"2020_{i}" for i in range(N)], "text"),
        ("seen", [f"2024-01-{i % 28 + 1:02} 10:00" for i in range(N)], "date"),
        ("seen", [f"{i % 28 + 1}.1.2024" for i in range(N)], "date"),
        ("seen", [f"{i % 28 + 1} Jan 2024" for i in range(N)], "date"),
        ("seen", [20240101 + i % 28 for i in range(N)], "date"),
        ("OrderDate", 45000 + DISTINCT % 400, "date"),
        ("year", 2007 + DISTINCT % 3, "date"),
        ("rate", [7] * N, "constant"),
        ("rate", ["NA"] * 30 + list(range(10)), "empty"),
        ("rate", [""] * N, "empty"),
        ("CustomerID", DISTINCT, "id"),
        ("store_id", DISTINCT % 5, "id"),
        ("Invoice No.", DISTINCT, "id"),
        ("", np.sort(DISTINCT), "id"),
        ("who", [f"{i:06}" for i in DISTINCT], "id"),
        ("who", range(1, N + 1), "id"),
        ("who", RNG.permutation(N) + 1001, "id"),
        ("cluster", DISTINCT % 3, "result"),
        ("toa", np.sort(NOISE), None),
        ("income", np.sort(DISTINCT), None),
        ("amount_paid", DISTINCT, None),
        ("Reynolds number", DISTINCT, None),
        ("age", range(18, 18 + N), None),
        ("y", range(N), None),
        ("offset", range(0, 5 * N, 5), None),
        ("year_built", 1950 + DISTINCT % 50, None),
        ("distance", DISTINCT, None),
        ("share", [f"{i % 100}%" for i in DISTINCT], None),
        ("score", ["unknown"] * 10 + list(DISTINCT[:30]), None),
    ],
)
def test_only_measurements_are_used(read, name, cells, kind):
    features = choose_columns(read(text(**{name: cells}, x=NOISE)), categories="none")
    assert [column.kind for column in features.left_out] == ([kind] if kind else [])
    assert features.columns == (("x",) if kind else (name, "x"))


def test_stray_text_is_reported_and_counts_as_missing(read):
    features = choose_columns(read("a,b\n1,5 kg\nten,7 kg\n3,heavy\n#DIV/0!,8 kg\n4,9 kg\n"))
    assert_array_equal(features.values, [[1, 5], [np.nan, 7], [3, np.nan], [np.nan, 8], [4, 9]])
    assert "2 cells" in features.warnings[0]
    assert "'ten' in row 2" in features.warnings[0]
    assert "'heavy' in row 3" in features.warnings[1]


def test_a_column_of_numbers_and_codes_is_left_out_with_a_warning(read):
    table = read(text(ticket=[*DISTINCT[:28], *(f"PC{i}" for i in range(12))], x=NOISE))
    assert "'PC0' in row 29" in choose_columns(table).warnings[0]
    assert choose_columns(table, columns=["ticket", "x"]).missing.sum() == 12


def test_a_decimal_comma_among_points_is_read_and_reported(read):
    features = choose_columns(read('a\n1.5\n"2,5"\n3.25\n'))
    assert_array_equal(features.values[:, 0], [1.5, 2.5, 3.25])
    assert "'2,5' in row 2" in features.warnings[0]


def test_missing_cells_are_counted_and_empty_rows_set_aside(read):
    features = choose_columns(read("id,a,b\n1,1,2\n2,NA,3\n3,n/a,?\n,,\n5,4,5\n6,7,NaN\n"))
    assert features.usable.tolist() == [True, True, False, False, True, True]
    assert features.missing.tolist() == [0, 1, 2, 2, 0, 1]
    assert_array_equal(features.values, [[1, 2], [np.nan, 3], [4, 5], [7, np.nan]])
    assert len(features.warnings) == 2


def test_totals_are_told_from_a_row_that_is_only_called_total(read):
    rows = "firm,a,b\n" + "".join(f"F{i},{i * i + 1},{9 - i}\n" for i in range(6))
    assert choose_columns(read(rows + "Total,30,4\n")).usable[-1]
    assert not choose_columns(read(rows + "Total,61,\n")).usable[-1]
    assert not choose_columns(read(rows + ",61,39\n")).usable[-1]


def test_options_override_the_choice(read):
    table = read(text(id=range(N), **{"Mean Size": NOISE}, kind=DISTINCT % 3, town=["Oslo"] * N))
    assert choose_columns(table, columns=["mean_size", "1"]).columns == ("Mean Size", "id")
    assert choose_columns(table, truth="kind", keep=["id"]).columns == ("id", "Mean Size")
    assert choose_columns(table, ignore=["KIND"]).columns == ("Mean Size",)
    with pytest.raises(ValueError, match=r"no column 'knd'. Did you mean 'kind'"):
        choose_columns(table, ignore=["knd"])
    with pytest.raises(ValueError, match=r"'town'.* holds no numbers"):
        choose_columns(table, columns=["town"])
    with pytest.raises(ValueError, match=r"'id' is an ID.*'town' is text"):
        choose_columns(table, ignore=["2", "3"])


def test_a_model_finds_its_columns_by_name_whatever_they_hold(read):
    features = select_columns(read("extra,B,a\nx,7,\ny,7,NA\n"), ["a", "b"])
    assert features.columns == ("a", "b")
    assert_array_equal(features.values, [[np.nan, 7], [np.nan, 7]])
    with pytest.raises(ValueError, match="no column 'c'"):
        select_columns(read("a,b\n1,2\n"), ["a", "c"])
    with pytest.raises(ValueError, match="holds no numbers"):
        select_columns(read("a,b\n1,x\n2,y\n"), ["a", "b"])


def test_without_names_a_model_finds_its_columns_by_position(read):
    assert_array_equal(select_columns(read("1,2\n3,5\n"), ["b", "a"]).values, [[1, 2], [3, 5]])
    assert_array_equal(select_columns(read("x,y\n1,2\n"), ["column_1", "column_2"]).values, [[1, 2]])
    with pytest.raises(ValueError, match="takes 2 columns by position"):
        select_columns(read("x,y,z\n1,2,3\n"), ["column_1", "column_2"])


def test_categories_come_commonest_first(read):
    codes, texts = read("t,x\nb,1\na,2\nNA,3\n a ,4\n,5\nNone,6\n").categories("t")
    assert texts == ("a", "b", "None")
    assert codes.tolist() == [1, 0, -1, 0, -1, 2]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Telephone", 447_000_000_000 + DISTINCT),
        ("Mobile", 7_000_000_000 + DISTINCT % 20),
        ("PLZ", 10_000 + DISTINCT),
        ("ZIP5", 10_000 + DISTINCT % 7),
        ("Order #", 500_000 + DISTINCT % 9),
        ("Region code", DISTINCT % 5),
        ("period", 202401 + DISTINCT % 12),
    ],
)
def test_codes_are_left_out_even_if_they_repeat(read, name, cells):
    assert choose_columns(read(text(**{name: cells}, x=NOISE)), categories="none").columns == ("x",)


@pytest.mark.parametrize("name", ["Mobile", "Account", "lines of code"])
def test_an_amount_under_the_name_of_a_code_is_used(read, name):
    assert choose_columns(read(text(**{name: DISTINCT // 30}, x=NOISE))).columns == (name, "x")


def test_percentages_and_amounts_have_the_values_that_a_workbook_stores(read):
    features = choose_columns(read("a,b,c\n5%,$1.2M,5 m\n12.5%,$500K,7 m\n-3%, $ -  ,8 m\n1%,($30.00),9 m\n"))
    assert_array_equal(features.values, [[0.05, 1.2e6, 5], [0.125, 5e5, 7], [-0.03, 0, 8], [0.01, -30, 9]])


def test_abbreviated_counts_are_multiplied_out(read):
    features = choose_columns(read("fans,x\n74K,5\n7.5M,3\n950,8\n1.5B,1\n2k,9\n"))
    assert_array_equal(features.values[:, 0], [74e3, 7.5e6, 950, 1.5e9, 2e3])
    assert "thousands, millions and billions: '74K' in row 1 was read as 74000" in features.warnings[0]
    assert_array_equal(select_columns(read("fans,x\n7.5M,3\n"), ("fans", "x")).values, [[7.5e6, 3]])


@pytest.mark.parametrize(
    ("cells", "values"), [("12 12B 14 30", [12, np.nan, 14, 30]), ("5m 7m 6M 9m", [5, 7, 6, 9])]
)
def test_a_stray_letter_is_no_magnitude(read, cells, values):
    assert_array_equal(choose_columns(read(text(a=cells.split(), x=NOISE[:4]))).values[:, 0], values)


EAST, WEST = "a,10,3\nb,25,4\nc,7,9\n", "d,31,2\ne,12,8\nf,20,5\n"


@pytest.mark.parametrize(
    ("rows", "unused"),
    [
        (
            f"{EAST}{WEST}Total,105,\nAverage,17.5,5.2\nMax:,31,9\nCount,6,6\nSource: CRM,,\n",
            [6, 7, 8, 9, 10],
        ),
        (f"{EAST}East Total,42,16\n{WEST}West Total,63,15\nGrand Total,105,31\nMean,18,5\n", [3, 7, 8, 9]),
        (f"Total East,42,16\n{EAST}Total West,63,15\n{WEST}", [0, 4]),
        (f"{EAST}{WEST}Max,5,4\nTotal,110,35\n", [7]),
        (f"Total,105,31\n{EAST}{WEST}", [0]),
        (f"{EAST}Total,5,1\n{WEST}Total,110,32\n", [7]),
        (f"{EAST}Colgate Total,5,16\n{WEST}Max,11,9\n", []),
    ],
)
def test_rows_that_sum_up_others_get_no_cluster(read, rows, unused):
    assert np.flatnonzero(~choose_columns(read("name,x,y\n" + rows)).usable).tolist() == unused


def test_a_footnote_with_a_number_does_not_hide_the_total_above_it(read):
    assert not choose_columns(read(f"name,x,y\n{EAST}{WEST}Total,105,31\nRate,1.08,\n")).usable[6]


def test_a_sample_is_judged_by_the_extent_of_all_rows(read):
    sample = read(text(x=NOISE, who=DISTINCT, rare=[0] * N))
    assert choose_columns(sample).columns == ("x", "who")
    extents = {"who": Extent(90_000, 0, 89_999), "rare": Extent(90_000, 0, 1)}
    assert choose_columns(sample, extents=extents).columns == ("x", "rare")
