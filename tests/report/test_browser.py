import re

import pytest
from private_experiment import CHANGES, HOSTILE, SIGN, fail, report
from rivals import NORMAL, fair, good, lazy, write_rivals
from screens import chromium
from small_experiment import build_all, write_experiment
from tiny_bert import save_tiny_bert
from transformers import BertForSequenceClassification

from sumsift.storage.store import Store
from sumsift.tasks.last_run import last_run
from sumsift.tasks.outputs.report import write_report
from sumsift.tasks.outputs.results import gather

WIDTHS = pytest.mark.parametrize("width", [1200, 360])
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def opened(browser):
    """A page with all its folds open. It must fit, ask for nothing, and run no script."""
    events = []

    def open_file(file, width=1200, **options):
        # Without the page's own policy, which would hide a lapse in escaping.
        page = browser.new_page(
            bypass_csp=True, viewport={"width": width, "height": 800}, **options
        )
        page.on("request", lambda to: to.url == file.as_uri() or events.append(to.url))
        page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        page.goto(file.as_uri())
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") == width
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
    assert len(differences) == 3
    ticks = page.locator(".forest thead text")
    value = float(ticks.last.text_content())
    pixels = (centre(ticks.last) - centre(page.locator(".forest .zero").first)) / value
    for expected in differences:
        row = page.locator(
            ".forest tbody tr", has_text=re.compile(rf"^\s*{re.escape(expected['system'])}")
        )
        shown = " ".join(row.inner_text().replace("−", "-").split())
        cells = "{difference:+.3f} {verdict_low:+.3f} to {verdict_high:+.3f}"
        assert f"{cells.format(**expected)} {results.verdict(expected['system'])}" in shown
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
    assert page.locator("mark, #marks, article details").count() == 0  # no metric has judged


def test_hostile_text_stays_text_and_fits_a_phone(built, opened):
    page = opened(report(built), 360)
    assert page.locator("img, script, [onerror]").count() == 0
    for place in ["#selections article .text", ".document .text", "article.reference .text"]:
        assert page.locator(place).first.inner_text().startswith(HOSTILE)
    assert page.locator("#sizes tr.chosen").is_visible()


def test_long_names_and_settings_fit_a_phone(built, opened):
    changes = {
        "name": "n" * 80,
        "seeds": [1],
        "selections": {},
        "models.tiny.learning_rate": [0.05, 0.01],
        "systems": {"s" * 80: {"model": "tiny", "train_on": ["target"]}},
    }
    build_all(write_experiment(built, CHANGES | changes))
    page = opened(report(built, changes), 360)
    assert page.locator("#choices table").bounding_box()["width"] < 360


@WIDTHS
def test_log_text_false_hides_every_word_and_keeps_the_figures(built, opened, width):
    public = opened(report(built), width)
    assert SIGN in public.inner_text("#summaries")
    page = opened(report(built, {"log_text": False}), width)
    for trace in (SIGN, "onerror", "alert"):
        assert trace not in page.content()
    for section in (
        ".headline",
        ".reasons",
        "#subgroups",
        "#verdicts",
        "#sizes",
        "#training",
        "#data",
    ):
        assert page.inner_text(section) == public.inner_text(section)
    assert "has a copy or a near copy" in page.inner_text("header")
    assert "log_text: false" in page.inner_text("#summaries")
    assert "source 1" in page.inner_text("#selections")  # named by a column
    assert "pool/" in page.inner_text("#selections")  # named by its file


def rivals_page(folder, home, systems, evaluation):
    graph, _ = build_all(write_rivals(folder, systems, evaluation=evaluation))
    write_report(last_run(graph.experiment, Store(home)), folder / "report.html")
    return folder / "report.html"


@WIDTHS
def test_the_first_screen_says_what_to_do_and_what_is_wrong(tmp_path, home, opened, width):
    evaluation = {"baseline": "fair", "subgroups": "ward"}
    systems = {"good": good, "fair": fair, "lazy": lazy}
    page = opened(rivals_page(tmp_path, home, systems, evaluation), width)
    assert page.inner_text(".headline") == "Chosen: 'good'. Verdict: helps."
    assert "very likely +0." in page.inner_text(".reasons")
    assert NORMAL in page.inner_text("header .warnings")
    assert page.locator(".warnings li").first.bounding_box()["y"] < 700
    heading = "getComputedStyle(document.querySelector('td.difference'), '::before').content"
    assert ("Difference" in page.evaluate(heading)) == (width < 760)
    assert "day case" in page.inner_text("#subgroups")


@WIDTHS
def test_a_failed_system_is_on_the_first_screen(built, home, opened, width):
    fail(built, home, "select/top/n-40")
    page = opened(report(built), width)
    assert page.inner_text(".warnings li").startswith("'with+top' failed")
    assert page.locator(".forest .failed").is_visible()


@WIDTHS
def test_faithfulness_marks_a_sentence(tmp_path, home, opened, width):
    judge = save_tiny_bert(BertForSequenceClassification, tmp_path / "judge")
    metrics = ["rouge", {"kind": "faithfulness", "model": judge, "evidence_words": 8}]
    evaluation = {"metrics": metrics, "limits": {"faithfulness": 20}}
    systems = {"terse": lambda row, n: "A cyst."}  # short enough for the tiny judge
    page = opened(rivals_page(tmp_path, home, systems, evaluation), width)
    assert "the faithfulness metric gives" in page.inner_text("#marks")
    mark = page.locator("article mark", has_text="A cyst.").first
    assert mark.evaluate("it => getComputedStyle(it).backgroundColor") != "rgba(0, 0, 0, 0)"
