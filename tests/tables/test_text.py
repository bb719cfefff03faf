import csv
import io
import os
import sys

import numpy as np
import psutil
import pytest
from numpy.testing import assert_array_equal

from kentroid.tables import limits
from kentroid.tables.columns import choose_columns
from kentroid.tables.options import ReadOptions
from kentroid.tables.reading import read_table

HEADER = "name,height,balance\n"
BODY = "Ann,1.5,-1200.25\nBo,1.75,30\nCy,2.25,45000.5\n"
CLEAN = HEADER + BODY
VALUES = [[1.5, -1200.25], [1.75, 30], [2.25, 45000.5]]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "doubled tabs": CLEAN.replace(",", "\t").replace("Bo\t", "Bo\t\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "aligned": '  name  height   balance\n  Ann 1.5 \t-1200.25\n Bo   1.75   30 \n"C y" 2.25 45000.5\n',
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas and spaces": EUROPEAN.replace(";", " "),
    "quoted decimal commas": HEADER + 'Ann,"1,5","-1200,25"\nBo,"1,75",30\nCy,"2,25","45000,5"\n',
    "thousands commas": HEADER + 'Ann,1.5,"-1,200.25"\nBo,1.75,30\nCy,2.25,"45,000.5"\n',
    "thousands points": EUROPEAN.replace("1200", "1.200").replace("45000", "45.000"),
    "thousands spaces": EUROPEAN.replace("1200", "1\u202f200").replace("45000", "45 000"),
    "thousands apostrophes": CLEAN.replace("1200", "1'200").replace("45000", "45'000"),
    "accounts": HEADER + 'Ann,1.5,"($1,200.25)"\nBo,1.75,30\nCy,2.25,$45000.5\n',
    "units": HEADER + "Ann,1.5 m,1200.25-\nBo,1.75 m,30\nCy,2.25m,4.50005E+04\n",
    "minus sign and full width": CLEAN.replace("-", "−").replace("1.75", "１．７５"),
    "byte-order mark": "\ufeff" + CLEAN,
    "byte-order mark and quotes": '\ufeff"name","height","balance"\r\n' + BODY.replace("\n", "\r\n"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("30\n", "30\r\n").rstrip(),
    "title": "Sales report, 2024\n\n" + CLEAN,
    "title as wide as the table": "Sales, north, March\n" + CLEAN,
    "numbers in the text": HEADER
    + "12 Main 444,1.5,-1200.25\n13 High 555,1.75,30\n14 Low 666,2.25,45000.5\n",
    "padded title": "Sales,,\nRows,3,\n,,\n" + CLEAN,
    "comments": "# made by a script\n# " + CLEAN,
    "groups above the names": ",body,money\n" + CLEAN,
    "line for Excel": "sep=;\n" + EUROPEAN,
    "empty rows": "\n" + CLEAN.replace("30\n", "30\n\n  \n") + ",,\n,,\n\n",
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters below the header": HEADER + BODY.replace("\n", ",,\n"),
    "padding": CLEAN.replace(",", " , ").replace("Bo , 1.75", '"Bo, jr" ,   "1.75"'),
    "line break in a cell": CLEAN.replace("Bo", '"B\no"'),
    "stray quotes in the header": CLEAN.replace("name", '""name'),
    "stray quotes": CLEAN.replace("Bo", '"Big" Bo').replace("Cy", 'Cy 5"'),
    "R's row names": 'height balance\n"1" 1.5 -1200.25\n"2" 1.75 30\n"3" 2.25 45000.5\n',
    "units row": HEADER + ",m,EUR\n" + BODY,
    "totals": CLEAN + "Total,5.5,43830.25\n",
    "footnote": CLEAN + "\nSource: a survey, by post, by phone, online\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_a_messy_file_gives_the_clean_result(read, form):
    features = choose_columns(read(FORMS[form]))
    assert features.columns == ("height", "balance")
    assert_array_equal(features.values, VALUES)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        (BODY, VALUES),
        ("Survey of 2024\n\n" + BODY, VALUES),
        ("1,5;2,5\n3,5;4,25\n", [[1.5, 2.5], [3.5, 4.25]]),
        ("\ufeff1.5,2\n3,7\n", [[1.5, 2], [3, 7]]),
        ('12" pipes\n1.5,2\n3,7\n', [[1.5, 2], [3, 7]]),
        ("\n1.5,2\n3,7\n", [[1.5, 2], [3, 7]]),
        ("1,5\n3,7\n", [[1, 5], [3, 7]]),
        ("# points\n1,5\n3,7\n", [[1, 5], [3, 7]]),
        ('"1,5" "2,5"\n"3,5" "4,25"\n', [[1.5, 2.5], [3.5, 4.25]]),
        ("100 200\n300 500\n", [[100, 200], [300, 500]]),
        ("1,2,3\n4,5,6\n7,8,9\n", [[1, 2, 3], [4, 5, 6], [7, 8, 9]]),
        ("1.5,,\n2,3,4\n4,5,7\n6,9,8\n", [[1.5, np.nan, np.nan], [2, 3, 4], [4, 5, 7], [6, 9, 8]]),
        ("oops,1.5,2.5\n2,3,4\n4,5,7\n", [[np.nan, 1.5, 2.5], [2, 3, 4], [4, 5, 7]]),
        ("1.5\n\n2.5\n", [[1.5], [2.5]]),
    ],
)
def test_without_a_header_the_first_row_is_data(read, text, values):
    table = read(text)
    assert table.names[0] == "column_1"
    assert_array_equal(choose_columns(table).values, values)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("land,2019,2020\nA,5,7\nB,6,9\nC,8,8\n", ("land", "2019", "2020")),
        ("0,1\n0.5,1.5\n0.25,3.5\n", ("0", "1")),
        (",0,1,2\n0,0.5,1.5,2.0\n1,0.25,3.5,1.0\n", ("column_1", "0", "1", "2")),
        ("400,410,420\n0.5,0.7,0.1\n0.2,0.3,0.9\n", ("400", "410", "420")),
        ("400nm,25%\n0.5,0.7\n0.2,0.3\n", ("400nm", "25%")),
        ("name,v\nAnn 1,1\nBo 2,2\nCy 3,7\n", ("name", "v")),
        ("size,mass\ncm,kg\n1,2\n3,5\n4,4\n", ("size", "mass")),
        ("Rows,5\n\nname,v\nA,1\nB,2\nC,4\nD,5\nE,1\n", ("name", "v")),
        ("weight\n1,5\n2,25\n", ("weight",)),
        ("a,a,a_2,,A\n1,2,3,4,5\n6,7,8,9,0\n", ("a", "a_3", "a_2", "column_4", "A")),
        ('" two\nlines ",b\n1,2\n3,5\n', ("two lines", "b")),
    ],
)
def test_column_names(read, text, names):
    assert read(text).names == names


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        *[("Größe Müller Köln Düsseldorf", encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")],
        *[("城市 北京市 上海市 广州市", encoding) for encoding in ("utf-8", "utf-16-le", "gbk")],
        ("名前 さくら ひなた たなか", "shift_jis"),
    ],
)
def test_encodings(read, words, encoding):
    name, *cells = words.split()
    table = read(f"{name},x\n{''.join(f'{cell},1{chr(10)}' for cell in cells * 9)}".encode(encoding))
    assert table.names == (name, "x")
    assert table.cells(range(3), [name]) == [(cell,) for cell in cells]


def test_the_encoding_option_overrides_the_guess(read):
    assert read("temp °C,año\n1,2\n3,5\n".encode("cp1252"), encoding="cp1252").names == ("temp °C", "año")


@pytest.mark.parametrize(
    ("cell", "written", "guessed"),
    [("£{}", "utf-8", "cp949"), ("{} €", "cp1252", "cp775"), ("{}°C", "cp1252", "gbk")],
)
def test_numbers_with_a_garbled_sign_stop_and_name_the_encoding(read, cell, written, guessed):
    content = ("price,x\n" + "".join(f"{cell.format(i)},{i % 3}\n" for i in range(30))).encode(written)
    with pytest.raises(ValueError, match=f"--encoding {written}"):
        choose_columns(read(content, encoding=guessed))
    assert choose_columns(read(content, encoding=guessed), ignore=["price"]).sources == ("x",)


def test_codes_with_a_letter_of_their_own_encoding_are_not_garbled(read):
    content = ("ward,x\n" + "".join(f"{i}区,{i % 3}\n" for i in range(30))).encode("gbk")
    assert choose_columns(read(content, encoding="gbk")).sources == ("x",)


def test_a_missing_column_points_to_the_encoding(read):
    with pytest.raises(ValueError, match=r"read as cp1251 text \(--encoding\)"):
        read("año,x\n1,2\n3,5\n".encode("cp1252"), encoding="cp1251").find("año")


@pytest.mark.parametrize(
    ("content", "option", "settled", "values"),
    [
        ("a;b\n1.234;1\n850;2\n", "--decimal", {"decimal": ","}, [[1234, 1], [850, 2]]),
        ("a;b\n1.234;1\n850;2\n", "--decimal", {"decimal": "."}, [[1.234, 1], [850, 2]]),
        ("a\tb\n1,234\t1\n2,500\t2\n", "--decimal", {"decimal": "."}, [[1234, 1], [2500, 2]]),
        ("0,1,2\n3,1,1\n0,4,2\n", "--header", {"header": True}, [[3, 1, 1], [0, 4, 2]]),
        ("0,1,2\n3,1,1\n0,4,2\n", "--no-header", {"header": False}, [[0, 1, 2], [3, 1, 1], [0, 4, 2]]),
        ("land,2020\n" + "A,1.5\nB,2.5\n" * 3, "--header", {"header": True}, [[1.5], [2.5]] * 3),
        ("1,5\n2\n3,5\n", "--delimiter", {"delimiter": ";"}, [[1.5], [2], [3.5]]),
        ("My points\n1,5\n3,7\n", "--delimiter", {"delimiter": ","}, [[1, 5], [3, 7]]),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, content, option, settled, values):
    with pytest.raises(ValueError, match=option):
        choose_columns(read(content))
    assert_array_equal(choose_columns(read(content, **settled), categories="none").values, values)


def test_another_column_settles_the_decimal_mark(read):
    assert_array_equal(choose_columns(read("a;b\n1.234;1,5\n850;2\n")).values, [[1234, 1.5], [850, 2]])
    assert_array_equal(choose_columns(read("a;b\n1.234;1.5\n850;2\n")).values, [[1.234, 1.5], [850, 2]])


def test_skip_names_the_header_line(read):
    assert read("9,8\n7,6\nx,y\n1,2\n3,5\n", skip=2).names == ("x", "y")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "is empty"),
        (" \n,,\n", {}, "is empty"),
        (HEADER, {}, "no rows"),
        ("#", {}, "no rows"),
        (CLEAN + "Di, jr,1.5,2\n", {}, "Line 5 has 4 cells"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", {}, "Line 2 has 4 cells"),
        ("name,pay\nA,1,200\nB,2,300\n", {}, "Line 2 has 3 cells"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", {}, "Line 3 has 2 cells"),
        (CLEAN.replace("Bo", '"B\r\no"') + "\nDi,1,2,3\n", {}, "Line 7 has 4 cells"),
        (CLEAN + '"Di,1,2\n' + BODY, {}, "Line 5 opens a quote"),
        (bytes(range(256)), {}, "neither a known format nor text"),
        (b"\x1f\x8b\x08", {}, "damaged, or not a gzip file"),
        (b"\xfd7zXZ\0", {}, "compressed"),
        (b"\xff" + CLEAN.encode(), {"encoding": "utf-8"}, "not utf-8"),
        (CLEAN, {"encoding": "klingon"}, "not a known text encoding"),
        (CLEAN, {"delimiter": "ab"}, "one character"),
        (CLEAN, {"skip": 9}, "Nothing is left"),
        pytest.param("1.5," * 10_001, {}, "limit for a table is 10,000", id="wide"),
        pytest.param("a" * 2_000_001, {}, "Line 1 is longer", id="long"),
    ],
)
def test_bad_text_is_refused_with_its_cause(read, content, options, message):
    with pytest.raises(ValueError, match=message):
        read(content, **options)


def test_a_file_too_large_for_memory_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "memory_bytes", lambda: 100)
    with pytest.raises(ValueError, match="GB of memory"):
        read(HEADER + BODY * 50_000)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(EUROPEAN.encode("utf-16"))))
    assert_array_equal(choose_columns(read_table("-", ReadOptions())).values, VALUES)


def test_oddities_far_below_the_header_are_found(read):
    values = np.random.default_rng(0).normal(size=(5000, 2)).round(4)
    lines = [f"{a},{b}" for a, b in values]
    lines[4000], lines[4500] = 'broken,"1,234.5"', "7"
    values[4000], values[4500] = (np.nan, 1234.5), (7, np.nan)
    table = read("a,b\n" + "\n".join(lines))
    features = choose_columns(table)
    assert_array_equal(features.values, values)
    assert "'broken' in row 4001" in features.warnings[0]
    assert "line 4502" in table.notes[1]


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("tail", ["", "   \r\n"], ids=["regular", "irregular"])
def test_any_cell_is_read_as_typed(read, seed, tail):
    rng = np.random.default_rng(seed)
    pieces = [*"ab,;\"'\n\t#\\é名", "\r\n", "NULL", " x"]
    rows = [("".join(rng.choice(pieces, 4)), f" {i}.50", f"00{i}") for i in range(40)]
    text = io.StringIO()
    csv.writer(text).writerows([("t", "x", "y"), *rows])
    assert read(text.getvalue() + tail, encoding="utf-8").cells(range(40)) == rows


@pytest.mark.parametrize("blank", ["\n", "  \r\n\n"])
def test_rows_that_follow_a_blank_line_are_known(read, blank):
    assert read(f"Title\n\n{CLEAN}{blank}Di,1,2\nEd,3,4\n{blank}Note\n\n,,\n").after_blank == (3, 5)


def test_the_memory_limit_is_known_without_sysconf(monkeypatch):
    total = psutil.virtual_memory().total
    monkeypatch.delattr(os, "sysconf", raising=False)  # as on Windows
    assert 0 < limits.memory_bytes.__wrapped__() < total
