"""HTML becomes its text, and text that only has a `<` or quotes code stays as it is."""

import polars as pl
import pytest

MAIL = (
    '<html xmlns:o="urn:x"><head><title>Mail</title><style>p {margin: 0}</style></head>\n<body>'
    "<!--[if mso]><xml>96</xml><![endif]--><p>Take 2<span>.5</span>&nbsp;mg\nif x &lt; 3.<o:p>"
    "</o:p></p><script>track()</script><p>Zo&euml;</p></body></html>"
)
HTML = {
    MAIL: "Take 2.5 mg if x < 3.\nZoë",
    '<?xml version="1.0"?>\n<!DOCTYPE html><html><body>Cut of': "Cut of",
    '<div dir="ltr">Hello<div><br></div><div>It broke.</div></div>\n': "Hello\nIt broke.",
    "<P>One.</P><UL><LI>a<LI>b</UL>": "One.\na\nb",
    "<html><body><p>Hi</p></body></html>\nSent by a list": "Hi\nSent by a list",
    "<i>One.</i>\n<i>Two.</i>": "One.\nTwo.",
    "<p>One.<p>Two.": "One.\nTwo.",
    "Hi <b>Ann</b>,<br>It broke.<br/>Bob": "Hi Ann,\nIt broke.\nBob",
    'I liked "Up".<br /><br />See it.': 'I liked "Up".\nSee it.',
    "<b>Note</b>: it broke.": "Note: it broke.",
    "<table><tr><td>Dose<td>5<tr><td>Days<td>7</table>": "Dose | 5\nDays | 7",
    "<table><tr><th>Drug<th>Day<th>Night<tr><td>Insulin<td><td>10</table>": (
        "Drug | Day | Night\nInsulin | | 10"
    ),
    "<table><tr><td><p>Hi</p><td><p>Bye</p></table>": "Hi\nBye",
    "<p>4.5 x 10<sup>9</sup>/L of O<sub>2</sub> on the 3<sup>rd</sup></p>": (
        "4.5 x 10^9/L of O2 on the 3rd"
    ),
    "<p>Take <del>20</del><ins>10</ins> mg <s>twice <del>a day</del></s></p>": "Take 10 mg",
    '<div style="DISPLAY: none"><p hidden>Advert</p></div><p style title="a<b">Hi</p>': "Hi",
    "<p>Glucose <normal, call <ann@example.org> if K<low.</p>": (
        "Glucose <normal, call <ann@example.org> if K<low."
    ),
    "<p>Run</p><pre>a = 1\n<b>b</b> = 2\n</pre>": "Run\na = 1\nb = 2",
    "<div>" * 3000 + "Deep</div>": "Deep",
}
PLAIN = [
    "The marker was <5 mg/L, and a<b but c>d. AT&amp;T",
    "From: Ann <ann@example.org>\nIt broke.",
    "Ann <ann@example.org> wrote:<br>It broke.",
    "<t> foxes run . </t> <t> birds sing . </t>",
    "<S> we show that . </S>",
    "Use <br> for a break, and close <div> with </div>.",
    "In line 3:<br> is shown, and <div>x</div> too. Mend the <table> tag.",
    "<div> is not centred. I tried <div align=center>x</div>",
    "<html> needs a language, as in <html lang=en></html>",
    "I wrote `<p>Hello<br>world</p>`, and it fails.",
    'It fails at print("a<br>b") in List<String>.',
    "My page:\n<html><body><p>Hi</p></body></html>",
    '<div class="a">Hi</div>\n\nWhy is this not red?',
    "| a | b |\n|---|---|\n| one<br>two | three |",
    "<note><to>Ann</to></note>",
]


def test_html_becomes_its_text(save, pairs_in):
    rows = pl.DataFrame({"body": list(HTML), "summary": list(HTML)}).with_row_index("id")
    path = save("a.parquet", rows)
    assert pairs_in(path) == [(text, text) for text in HTML.values()]


def test_plain_text_stays_as_it_is_beside_html(save, pairs_in):
    path = save("a.jsonl", [{"text": text} for text in [MAIL, *PLAIN]])
    assert [document for document, _ in pairs_in(path)[1:]] == PLAIN


@pytest.mark.parametrize(
    ("value", "document"),
    [
        (["<p>One.</p>", "<p>Two.</p>"], "One. Two."),
        (
            [{"author": "Ann", "body": "<p>Hi</p>"}, {"author": "Bo", "body": "Yo"}],
            "Ann: Hi\nBo: Yo",
        ),
    ],
)
def test_html_in_lists_and_turns(save, pairs_in, value, document):
    assert pairs_in(save("a.jsonl", [{"text": value}])) == [(document, None)]
