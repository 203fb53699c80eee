import os
import shutil

import pytest
from playwright.sync_api import sync_playwright
from private_experiment import HOSTILE, INVENTED, SIGN, report
from small_experiment import build_all

from sumsift.tasks.outputs.results import gather

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def opened(browser):
    """A page with all its folds open. It must ask for nothing, and no script may run in it."""
    events = []

    def open_file(file, **options):
        # Without the page's own policy, which would hide a lapse in escaping.
        page = browser.new_page(bypass_csp=True, **options)
        page.on("request", lambda to: to.url == file.as_uri() or events.append(to.url))
        page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        page.goto(file.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        return page

    yield open_file
    assert not events


def centre(element):
    box = element.bounding_box()
    return box["x"] + box["width"] / 2


def test_it_shows_the_figures_without_javascript(built, opened):
    results = gather(*build_all(built / "experiment.yaml"))
    page = opened(report(built), java_script_enabled=False)

    differences = results.differences.filter(metric="rouge1_f").to_dicts()
    assert len(differences) == 2
    ticks = page.locator(".forest thead text")
    value = float(ticks.last.text_content())
    pixels = (centre(ticks.last) - centre(page.locator(".forest .zero").first)) / value
    for expected in differences:
        row = page.locator(".forest tbody tr", has_text=expected["system"])
        shown = " ".join(row.inner_text().replace("−", "-").split())
        assert "{difference:+.3f} {low:+.3f} to {high:+.3f} {verdict}".format(**expected) in shown
        offset = centre(row.locator(".estimate")) - centre(row.locator(".zero"))
        assert offset == pytest.approx(expected["difference"] * pixels, abs=2)
    assert any(abs(each["difference"] * pixels) > 50 for each in differences)

    [sweep] = results.recommendations
    assert page.locator("#sizes .estimate").count() == len(sweep.curve)
    assert page.locator("#sizes tr.chosen th").inner_text() == str(sweep.n)
    assert "ranked by how near its word frequencies" in page.inner_text("#selections")
    curves = page.locator("#training .chart .strong").all()
    assert len(curves) == 4
    assert all(curve.bounding_box()["width"] > 100 for curve in curves)
    assert "was not run" in page.inner_text("#marks")
    assert page.locator("article.reference mark").all_inner_texts() == [INVENTED] * 5


def test_hostile_text_stays_text_and_fits_a_phone(built, opened):
    page = opened(report(built), viewport={"width": 360, "height": 700})
    assert page.locator("img, script, [onerror]").count() == 0
    for place in ["#selections article .text", ".document .text", "article.reference .text"]:
        assert page.locator(place).first.inner_text().startswith(HOSTILE)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_log_text_false_hides_every_word_and_keeps_the_figures(built, opened):
    public = opened(report(built))
    assert SIGN in public.inner_text("#summaries")
    page = opened(report(built, {"log_text": False}))
    for trace in (SIGN, "onerror", "alert"):
        assert trace not in page.content()
    for section in ("header", "#verdicts", "#sizes", "#training", "#data"):
        assert page.inner_text(section) == public.inner_text(section)
    assert "copies in another split" in page.inner_text("header")
    assert "log_text: false" in page.inner_text("#summaries")
    assert "source 1" in page.inner_text("#selections")  # named by a column
    assert "pool/" in page.inner_text("#selections")  # named by its file
