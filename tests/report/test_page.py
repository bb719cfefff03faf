import shutil

import matplotlib
import pytest
from report.made_findings import made_findings

from kentroid.report.page import render_report

MARKUP = '</title></text><img src="x.png">$\\a{$'
A4_PIXELS = 688  # between the margins
QUIET_CHROMIUM = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


def test_a_million_rows_with_too_much_of_everything_stay_under_3_mb():
    names = [f"{j} {'列' * 500}" for j in range(41)]
    page = render_report(made_findings(1_000_000, names, 1000, text="字" * 5000))
    assert len(page.encode()) < 3_000_000
    assert "first 100 of 1,000 clusters" in page


def test_one_cluster_is_reported_as_none_with_advice():
    page = render_report(made_findings(50, ["a"], 1))
    assert "<h1>No clear clusters in some text</h1>" in page
    assert "To split the rows anyway" in page


def test_the_page_repeats_whatever_the_users_matplotlib_style():
    findings = made_findings(50, ["a", "b", "c"], 2, choice=None)
    with matplotlib.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        styled = render_report(findings)
        assert matplotlib.rcParams["text.usetex"]
    assert styled == render_report(findings)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_CHROMIUM)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(("extra_columns", "k"), [(0, 3), (15, 50)])
def test_a_browser_shows_the_users_text_as_text_with_no_errors_or_requests(
    browser, tmp_path, extra_columns, k
):
    names = ["年龄", MARKUP, *map(str, range(extra_columns))]
    file = tmp_path / "report.html"
    file.write_text(render_report(made_findings(500, names, k, text=MARKUP)), encoding="utf-8")
    page, requests, complaints = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", complaints.append)
    page.on("pageerror", complaints.append)
    page.goto(file.as_uri())

    assert (requests, complaints) == ([file.as_uri()], [])
    assert page.locator("img, script").count() == 0
    assert page.title() == page.inner_text("h1") == f"{k} clusters in {MARKUP}"
    assert "年龄" in page.inner_text("#profiles")
    lettering = page.locator("#clusters svg").first.locator("text").all_text_contents()
    assert {*map(str, range(k)), *([] if extra_columns else names)} <= set(lettering)
    for width in (1280, 900, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_PIXELS, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == A4_PIXELS
    assert max(row.bounding_box()["height"] for row in page.locator("#profiles tr").all()[:5]) < 100
