from pathlib import Path


def test_one_column_gets_its_ranges_in_rising_order(kentroid):
    prices = [50, 1200.5, 52, 1, "", 51, 2.25, 1202, 55, 1201]
    Path("prices.csv").write_text("name,price\n" + "".join(f"n{i},{p}\n" for i, p in enumerate(prices)))
    ranges = kentroid.fit("prices.csv -k 3 --columns price")["ranges"]
    assert [(r["cluster"], r["low"], r["high"]) for r in ranges] == [
        (2, 1, 2.25),
        (0, 50, 55),
        (1, 1200.5, 1202),
    ]
    out = kentroid("fit prices.csv -k 3 --columns price --no-report").out
    lines = [line.split() for line in out.splitlines()]
    assert lines.index(["1", "2.25", "2", "2"]) < lines.index(["1,200.5", "1,202", "3", "1"])
    assert "exact optimum" in out
    assert "exact optimum" not in kentroid("fit prices.csv -k 3 --columns price --no-report --init first").out


def test_more_columns_have_no_ranges(kentroid):
    assert "ranges" not in kentroid.fit("shops.csv -k 3")
