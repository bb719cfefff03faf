"""What is handed on (the report, the summary and the JSON) names no person unless --label asks for it."""

from pathlib import Path

import pytest

from kentroid.cli.privacy import without_cells
from kentroid.tables.personal import is_personal

SECRETS = ("Quill", "Zelda", "471-", "0770", "77009", "example.org", "1971-", "90210555")


@pytest.fixture
def people(kentroid):
    """Six people with ten visits each, so that their details repeat as categories do."""
    lines = ["Visits of Zelda Quill", "", "ref,who,first_name,c1,c2,c3,c4,line,mixed,region,spend,visits"]
    for i in range(60):
        p = i % 6
        spend = "ask Zelda on 07700 900123" if i == 7 else f"{i % 2 * 90 + i / 7:.2f}"
        mixed = f"Quill {i}" if i % 2 else i
        lines.append(
            f"471-22-{i:04},Ann{'abcdef'[p]} Quill,Zelda{'abcdef'[p]},0770 090 01{p},p{p}@example.org,"
            f"1971-03-0{p + 1},Quill{i // 2},9021055512,{mixed},{('north', 'south')[i % 2]},{spend},{i % 7}.5"
        )
    Path("people.csv").write_text("\n".join(lines))
    return kentroid


def handed_on(kentroid, options):
    line = f"fit people.csv -k 2 -o out {options}"
    record = kentroid(f"{line} --json --no-report").out
    return record + kentroid(line).out + Path("out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("options", ["--medoids", "--columns spend,visits --truth who"])
def test_no_personal_cell_is_handed_on(people, options):
    text = handed_on(people, options)
    assert [secret for secret in SECRETS if secret in text] == []
    assert "north" in text
    assert "the cell in row 8" in text


def test_label_shows_its_columns_alone_and_keeps_them_out_of_the_fit(people):
    text = handed_on(people, "--medoids --label who,visits")
    assert ("who=Ann" in text, "471-" in text) == (True, False)
    assert people.fit("people.csv -k 2 --label visits")["left_out"]["visits"] == "named by --label"


def test_the_person_at_the_terminal_is_told_the_cell(people):
    assert "ask Zelda" in people("fit people.csv -k 2 --no-report").err


@pytest.mark.parametrize(
    ("column", "values", "personal"),
    [
        ("CustomerName", ["ann", "bo"], True),
        ("a", ["Müller, Jörg", "Ludwig van Beek"], True),
        ("a", ["Lee,Ann", "Bo Ray (IT)", "cy.young", "Unassigned", "Other"], True),
        ("a", ["example.com", "example.org"], False),
        ("a", ["P00123", "P00124"], True),
        ("Date of birth", ["3 May 71"], True),
        *((name, ["ann", "bo"], True) for name in ("Assigned to", "created_by", "LNAME", "host_name", "ФИО")),
        ("RadarID", ["radar1", "radar2"], False),
        ("customer type", ["new", "old"], False),
        ("state", ["New York", "Ohio"], False),
        ("age", ["18-24", "25-34"], False),
    ],
)
def test_categories_are_told_from_people(column, values, personal):
    assert is_personal(column, values) == personal


@pytest.mark.parametrize(
    "name", ["Phone (home)", "teléfono", "passport", "MRN", "cc_num", "revenue per user"]
)
def test_personal_numbers_are_not_clustered_on(kentroid, name):
    rows = (f"{i % 7},{612_345_678 + 1_234_567 * i}\n" for i in range(40))
    Path("people.csv").write_text(f"visits,{name}\n{''.join(rows)}", encoding="utf-8-sig")
    assert (name in kentroid.fit("people.csv -k 2")["left_out"]) == (name != "revenue per user")


@pytest.mark.parametrize("sender", ["{} Lee", "{}@example.org"])
def test_a_name_in_another_column_is_no_keyword(kentroid, sender):
    topics = [("Olivia", "refund", 0), ("Mateo", "screen", 9)] * 20
    rows = (
        f'{sender.format(who)},{who.lower()} wants a {what} {i},"[{x}, {i / 99}]"\n'
        for i, (who, what, x) in enumerate(topics)
    )
    Path("people.csv").write_text(f"from,text,vector\n{''.join(rows)}")
    record = kentroid("fit people.csv -k 2 --json --no-report").out
    assert ("refund" in record, "olivia" in record.lower()) == (True, False)


def test_a_message_keeps_its_columns_and_short_numbers():
    message = """The column's 'x' has '<0.5', '500 g', "O'Neil" and '555-0100'."""
    assert without_cells([message], ["x"]) == (
        "The column's 'x' has '<0.5', '500 g', the cell and the cell.",
    )


@pytest.mark.parametrize(
    ("column", "values"),
    [("PaymentMethod", ["Credit Card", "Bank Transfer"]), ("income", ["0-9999", "10000-19999", "$50,000+"])],
)
def test_kinds_and_bands_are_not_personal(column, values):
    assert not is_personal(column, values)
