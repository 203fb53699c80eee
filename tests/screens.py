"""Reading a system's name and verdict as a user does. Each reader returns the two as a pair."""

import os
import re
import shutil
from contextlib import contextmanager

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--no-proxy-server"]
PATIENCE_MS = 180_000  # which only keeps a broken test from hanging


@contextmanager
def chromium():
    if not (program := shutil.which("chromium")):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


def page_of(browser):
    """A laptop's screen, which reaches no other machine."""
    page = browser.new_page(viewport={"width": 1366, "height": 800})
    page.set_default_timeout(PATIENCE_MS)
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), lambda route: route.abort())
    return page


def in_text(text):
    """From the terminal, or from the text of a page such as Prefect's artifact."""
    [found] = re.findall(r"Chosen: '(.+?)'\. Verdict: (.+?)\.", " ".join(text.split()))
    return found


def in_report(page, file):
    page.goto(file.as_uri())
    system, verdict = in_text(page.inner_text(".headline"))
    row = page.locator(".forest tbody tr", has=page.locator(".badge"))
    assert row.inner_text().startswith(system)
    assert row.locator(".verdict").inner_text() == verdict
    return system, verdict


def in_card(page, folder):
    card = (folder / "README.md").read_text(encoding="utf-8").split("---\n", 2)[2]
    page.set_content(MarkdownIt().enable("table").render(card))
    return page.inner_text("h1"), page.inner_text("h2").removeprefix("Verdict: ")


def in_mlflow(page, link):
    """From the first run that is tagged as chosen, whose name must not be cut."""
    page.goto(link)
    tagged = page.locator(".ag-row", has=page.locator('[col-id*="chosen"]', has_text="true"))
    # The grid draws a row in two parts: the names, and the columns that scroll.
    row = page.locator(f'.ag-row[row-id="{tagged.first.get_attribute("row-id")}"]')
    name = row.locator("a", has_text=re.compile(r"\d{4}-\d\d-\d\d"))
    assert name.evaluate("it => it.scrollWidth <= it.clientWidth")
    verdict = row.locator('[col-id*="finding"]')
    expect(verdict).to_be_in_viewport(ratio=0.9)
    return re.split(r"/seed-| \d{4}-", name.inner_text())[0], verdict.inner_text()
