"""The HTML report, in a real browser where there is one."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import parzen
import reference
from reference import EXAMPLES, awkward_data, column

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
CURVES = "plot.data.filter(t => t.uid.startsWith('curve'))"


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def visit(browser):
    """Opens a file offline; the test fails on a script error or a request for anything else."""
    page, faults = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", faults.append)
    page.on("request", lambda r: r.url.startswith(("file:", "data:", "blob:")) or faults.append(r))

    def open_(path):
        page.goto(Path(path).resolve().as_uri())
        page.wait_for_selector(".main-svg")
        return page

    yield open_
    assert faults == []


def test_a_selector_s_mark_shows_its_estimate(cli, visit):
    cli("kde", EXAMPLES / "faithful.csv", "-c", "eruptions", "-o", "report.html")
    page = visit("report.html")
    assert "auto" in page.text_content("#width")
    page.get_by_role("button", name="silverman").click()
    [curve] = page.evaluate(CURVES)
    expected = reference.pdf(column("faithful.csv", "eruptions"), curve["x"], 0.334777)
    np.testing.assert_allclose(curve["y"], expected, atol=2e-3)
    page.locator("#slider").press("Home")
    assert max(page.evaluate(CURVES)[0]["y"]) > 1.3 * expected.max()
    bars = page.evaluate("plot.data[0]")
    assert np.trapezoid(bars["y"], bars["x"]) == pytest.approx(1, abs=1e-3)
    page.hover("#plot", force=True)
    assert "density" in page.wait_for_selector(".hoverlayer .legend").text_content()
    assert "272" in page.text_content("#figures")


def test_groups_toggle_and_names_stay_text(cli, visit):
    name, groups = "</script><b>x</b> &amp; $title", ["<img src=x onerror=alert(1)>", "<i>b</i>"]
    pd.DataFrame({name: np.arange(40.0) ** 2, "g": groups * 20}).to_csv("in.csv", index=False)
    cli("kde", "in.csv", "--by", "g", "-o", "report.html")
    page = visit("report.html")
    assert page.text_content("h1") == f"Density of {name} by g"
    assert page.text_content(".xtitle") == name
    assert sorted(page.locator(".legendtext").all_text_contents()) == sorted(groups)
    assert page.locator("img, b, i").count() == 0
    page.locator(".legendtoggle").first.click()
    page.wait_for_function("() => plot.data.some(t => t.visible === 'legendonly')")
    page.locator("#slider").press("End")
    assert page.evaluate("plot._fullData.map(t => t.visible === true)") == [False, True] * 2


@pytest.mark.parametrize(
    ("command", "drawn"), [("kde", ".contour"), ("histogram", ".hm"), ("knn", ".contour")]
)
def test_two_columns(cli, visit, command, drawn):
    cli(command, EXAMPLES / "faithful.csv", "-c", "1", "-c", "2", "-o", "report.html")
    assert visit("report.html").locator(drawn).count()


def test_the_size_does_not_grow_with_the_rows(tmp_path):
    sizes = []
    for n in (2000, 200_000):
        parzen.kde(awkward_data("normal", n, 1)).export(tmp_path / "report.html")
        sizes.append((tmp_path / "report.html").stat().st_size)
    assert abs(sizes[1] - sizes[0]) < 50_000


def test_a_notebook_shows_figures_and_a_picture():
    shown = parzen.kde({"<b>": [1.0, 2, 4]}, bandwidth=1.25)._repr_html_()
    assert "<td>&lt;b&gt;</td>" in shown
    assert "<td>1.25</td>" in shown
    assert "<img" in shown
