"""A cell gets its right value, or a message that names it: never a guess, and never the median."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from kentroid.tables.columns import choose_columns, select_columns

RNG = np.random.default_rng(0)
X = RNG.integers(10, 60, 40)


def column(cells, delimiter=";"):
    """A table whose column `a` holds the cells between bars, beside one of whole numbers."""
    return f"a{delimiter}x\n" + "".join(
        f"{a}{delimiter}{x}\n" for a, x in zip(cells.split("|"), X, strict=False)
    )


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("5 kg|500 g|7 KG|2 t", [5, 0.5, 7, 2000]),
        ("2 lbs|1 lb|8 oz", [2, 1, 0.5]),
        ("90 min|2 hrs|30 mins", [90, 120, 30]),
        ("5 MW|7 MW|500 kW|2 mW", [5, 7, 0.5, 2e-9]),
        ("1 item|2 items|3 Items", [1, 2, 3]),
        ("5 kg|6|7 kg|0", [5, 6, 7, 0]),
        ("$5|USD 7|900", [5, 7, 900]),
        ("20%|0.25|30%", [0.2, 0.25, 0.3]),
        ("300 K|280 K|310 K", [300, 280, 310]),
        ("5k|12k|800", [5e3, 12e3, 800]),
        ("<0.5|30|>100|40|≤ 2|65+", [0.5, 30, 100, 40, 2, 65]),
        ("<0.5|<0.5|<0.5|30", [0.5, 0.5, 0.5, 30]),
        ("~900|3|800*|700 (est.)|<5", [900, 3, 800, 700, 5]),
        ("10+ years|< 1 year|3 years|6 months", [10, 1, 3, 0.5]),
        ("2 Hz|500 mHz|1 mhz|3 Hz", [2, 0.5, 1e6, 3]),
        ("<500 g|5 kg|7 kg", [0.5, 5, 7]),
        ("3|inf|9|-inf|<LOD|5", [3, 9, 9, 3, 3, 5]),
        ("3|ND|9|BLQ|5|Not detected|7", [3, 3, 9, 3, 5, 3, 7]),
        ("3.5|Infinity|9.5|5.5", [3.5, 9.5, 9.5, 5.5]),
    ],
)
def test_a_cell_gets_its_value(read, cells, values):
    assert_allclose(choose_columns(read(column(cells), header=True, encoding="utf-8")).values[:, 0], values)


@pytest.mark.parametrize(
    ("cells", "cell", "unit", "values"),
    [
        ("300K|280K|310K", "'300K' in row 1", "K", [300, 280, 310]),
        ("950|74K|12K", "'74K' in row 2", "number", [950, 74e3, 12e3]),
        ("5M|7M|9M", "'5M' in row 1", "number", [5e6, 7e6, 9e6]),
        ("20|30|500 g|40", "'500 g' in row 3", "kg", [20, 30, 0.5, 40]),
        ("5 kg|900|7 kg", "'900' in row 2", "g", [5000, 900, 7000]),
        ("20%|30%|25", "'25' in row 3", "%", [20, 30, 25]),
        ("20|30|25%|40", "'20' in row 1", "percent", [20, 30, 25, 40]),
    ],
)
def test_a_doubtful_unit_is_named_and_the_option_settles_it(read, cells, cell, unit, values):
    table = read(column(cells), header=True, encoding="utf-8")
    with pytest.raises(ValueError, match=f"column 'a'.*{cell}.*--read-as"):
        choose_columns(table)
    features = choose_columns(table, read_as=[("A", unit)])
    assert_allclose(features.values[:, 0], values)
    assert_allclose(select_columns(table, features.columns, features.spellings).values, features.values)
    assert choose_columns(table, ignore=["a"]).columns == ("x",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (column("$5|$7|€6"), "'€6' in row 3 cannot be converted"),
        (column("5 °C|7 °C|70 °F"), "'70 °F' in row 3 cannot be converted"),
        (column("5|7|500-600|6"), "'500-600' in row 3 is a range"),
        (column("5|7|500?|6"), r"'500\?' in row 3 is no number, but starts with one"),
        (column("5|7|6|＜0.5"), "'＜0.5' in row 4 is no number, but starts with one"),
        (column("1.234|2.500|3.750"), "'1.234' in row 1 .*--decimal"),
        (column("1,234|2,500|3,750"), "'1,234' in row 1 .*--decimal"),
        (column("1.234|2.500|3.750", "\t"), "'1.234' in row 1 .*--decimal"),
        (column("1.5|2,5|3.5|1,234"), "'1,234' in row 4 .*--decimal"),
        ('height,mass\n"6,11",80.5\n"5,9",71.25\n"6,2",90.0\n', "'6,11' in row 1 .*--decimal"),
    ],
)
def test_a_guess_is_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        choose_columns(read(text, header=True, encoding="utf-8"))


def test_decimal_commas_beside_points_are_read_once_the_user_says_so(read):
    table = read("rent;lat\n6,11;52.5163\n1.200;48.1372\n", decimal=",")
    assert_allclose(choose_columns(table).values, [[6.11, 52.5163], [1200, 48.1372]])


def test_limits_alone_are_categories(read):
    assert choose_columns(read(column("<=50K|>50K|<=50K|>50K"))).spellings[0].levels == ("<=50K", ">50K")


@pytest.mark.parametrize(
    ("trained", "new", "outcome"),
    [
        ("20 kg|40 kg", "500 g|700 g", [0.5, 0.7]),
        ("20 kg|40 kg", "30|35", [30, 35]),
        ("20 kg|40 kg", "30|35|500", [30, 35, 500]),
        ("20 kg|40 kg", "30000|35000", "'30000' in row 1 has no unit"),
        ("20 kg|40 kg", "5 m|7 m", "'5 m' in row 1 cannot be converted to 'kg'"),
        ("$20|$40", "€20|€30", "'€20' in row 1 cannot be converted"),
        ("20|40", "500 g|700 g", "'500 g' in row 1 has a unit"),
        ("20|40", "$25|$30", [25, 30]),
        ("20%|40%", "20|30", "'20' in row 1 has no % sign"),
        ("20%|40%", "0.25|0.45", [0.25, 0.45]),
        ("0|20|40", "20%|30%", "'20%' in row 1 is a percentage"),
        ("0.2|0.4", "20%|30%", [0.2, 0.3]),
        ("20.135,50|40.866,50", "20.100|30.200", [20100, 30200]),
        ("20,5|40,25", "20,100|30,200", [20.1, 30.2]),
        ("20135|40866", "20.100|30.200", [20100, 30200]),
        ("20135.5|40866.5", "20.100|30.200", "'20.100' in row 1 .*--decimal"),
        ("20,5|40,25", "20.5|30.25", [20.5, 30.25]),
        ("74K|7.5M", "300K|20K", [3e5, 2e4]),
        ("280 K|310 K", "300K|290K", [300, 290]),
        ("280|310", "300K|290K", "'300K' in row 1 could have K for a unit"),
        ("20|40", "inf|<LOD", [40, 20]),
    ],
)
def test_new_cells_are_read_as_the_model_learned(read, trained, new, outcome):
    spellings = choose_columns(read(column(trained), header=True, encoding="utf-8")).spellings
    table = read(column(new), header=True, encoding="utf-8")
    if isinstance(outcome, str):
        with pytest.raises(ValueError, match=outcome):
            select_columns(table, ["a", "x"], spellings)
    else:
        assert_allclose(select_columns(table, ["a", "x"], spellings).values[:, 0], outcome)


DAYS = 44_900 + RNG.choice(800, 40, replace=False)


@pytest.mark.parametrize(
    ("name", "values", "is_date"),
    [
        ("Joined", DAYS, True),
        ("Last order", DAYS + 0.25, True),
        ("Born", DAYS * 10 - 430_001, True),
        ("Geburtsdatum", DAYS - 20_000, True),
        ("Admitted", DAYS + 0.25, True),
        ("signup_ts", DAYS * 37_001, True),
        ("Eintritt", DAYS, True),
        ("last_login", DAYS * 37_001, True),
        ("Salary", DAYS, False),
        ("last_price", DAYS, False),
        ("offer", DAYS // 100 * 100, False),
        ("reading", DAYS + 0.25, False),
        ("Last purchase", DAYS - 44_000, False),
        ("toa", DAYS * 37_001, False),
    ],
)
def test_day_counts_are_dates(read, name, values, is_date):
    features = choose_columns(read(name + column("|".join(map(str, values)), ",")[1:]))
    assert [left.kind for left in features.left_out] == ["date"] * is_date


@pytest.mark.parametrize(
    ("foot", "after_blank", "unused"),
    [
        ("Source: census,2021,\n", (), [40]),
        ("Survey of,2021,\n* provisional,35,\n", (), [40, 41]),
        ("Total,900,800\n", (), [40]),
        ("Plan,500,300\n", (40,), [40]),
        ("Plan,500,300\n", (0, 40), [40]),
        ("Target,35,30\nLimit,900,30\n", (40,), [40, 41]),
        ("Far,500,300\n", (), []),
        ("Late,35,30\n", (40,), []),
        ("Short,35,\n", (), []),
        ("Target,35,30\n", (), []),
        ("Far,500,300\n", (20, 40), []),
    ],
)
def test_a_note_below_the_table_gets_no_cluster(read, foot, after_blank, unused):
    body = "".join(f"p{i},{a},{b}\n" for i, (a, b) in enumerate(zip(X, X[::-1], strict=True)))
    table = replace(read(f"name,a,b\n{body}{foot}"), after_blank=after_blank)
    assert np.flatnonzero(~choose_columns(table).usable).tolist() == unused
