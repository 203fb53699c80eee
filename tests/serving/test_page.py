import pytest
from playwright.sync_api import expect
from screens import PATIENCE_MS, chromium, page_of
from served import Shouting, in_threads

from sumsift.inference.checking import check_summaries
from sumsift.inference.exported import Written

pytestmark = pytest.mark.slow

TOKEN, TAG = "a-secret-of-enough-length", "<img src=x onerror=alert(1)>"
DOCUMENT = f"𠮷田は😀と言う。雨で試合は延期された。\n原因は{TAG}。\n観客は300人だった。"
SUMMARY = f"試合は雨で延期された。観客は500人だった。{TAG}"


class Inventing(Shouting):
    check = staticmethod(check_summaries)

    def write(self, documents):
        return [Written(SUMMARY) for _ in documents]


def test_at_a_phones_width_and_by_keyboard_it_marks_evidence_and_flags_a_doubt():
    with in_threads(Inventing(), TOKEN) as client, chromium() as browser:
        page, strays = page_of(browser), []
        page.set_viewport_size({"width": 340, "height": 700})
        page.on("dialog", lambda dialog: (strays.append(dialog.message), dialog.dismiss()))
        page.on("pageerror", strays.append)
        page.on("request", lambda to: to.url.startswith(page.url[:17]) or strays.append(to.url))
        page.goto(str(client.base_url))
        strays.clear()  # the page itself

        expect(page.get_by_label("Document", exact=True)).to_be_focused()
        page.keyboard.insert_text(DOCUMENT)
        page.keyboard.press("Control+Enter")
        expect(page.get_by_label("token")).to_be_focused()
        page.keyboard.type(f"{TOKEN}\n")
        expect(page.get_by_role("status")).to_contain_text("1 of 3", timeout=PATIENCE_MS)

        assert page.inner_text("#summary") == SUMMARY
        assert page.inner_text("#document") == DOCUMENT
        assert "only figures were checked" in page.inner_text("#warnings")
        assert "lacks a figure" in page.inner_text(".doubtful")
        assert page.inner_text(".doubtful").startswith("観客は500人だった。")
        for evidence in ("雨で試合は延期された。", "観客は300人だった。"):
            page.keyboard.press("Tab")
            assert page.locator("mark.chosen").all_inner_texts() == [evidence]
        assert page.evaluate("document.documentElement.scrollWidth") == 340
        assert not page.locator("img").count()
        assert not strays
