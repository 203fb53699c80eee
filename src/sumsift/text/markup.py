"""The text of an HTML page or mail body, and the signs that tell HTML from text with a `<`."""

import re

from selectolax.lexbor import LexborHTMLParser

SIGN_OF_HTML = r"</[a-zA-Z]|<(?i:br|p>|html|!doctype)"  # a quick test that all HTML passes

_BLOCKS = (
    "address|article|aside|blockquote|br|caption|center|dd|div|dl|dt|figcaption|figure|footer|"
    "h1|h2|h3|h4|h5|h6|header|hr|li|main|nav|ol|p|pre|section|table|tr|ul"
)
_INLINE = "a|b|code|del|em|font|i|img|ins|o:p|small|span|strong|sub|sup|tbody|td|th|thead|u|wbr"
_REST = r"(?:\s[^<>]*+)?/?>"  # of a tag, after its name
_PREAMBLE = r"(?:\s|<\?xml[^<>]*+>|<!--.*?-->)*+"
_FLAGS = re.IGNORECASE | re.DOTALL

_OPENS_A_PAGE = re.compile(
    rf"{_PREAMBLE}<(?:!doctype html|html|head|body|meta|style){_REST}(?! (?-i:[a-z]))", _FLAGS
)
# "<div> is not centred" speaks of a tag.
_OPENS_A_BLOCK = re.compile(rf"{_PREAMBLE}<(?:{_BLOCKS}){_REST}(?! (?-i:[a-z]))", _FLAGS)
_OPENS_INLINE = re.compile(rf"\s*<(?:{_INLINE}){_REST}(?! (?-i:[a-z]))", _FLAGS)
_FIRST_BLOCK = re.compile(rf"<(?:{_BLOCKS}){_REST}", _FLAGS)
_ENDS_A_PART = re.compile(rf"</(?:{_BLOCKS}|{_INLINE})>|<br{_REST}|<p>", _FLAGS)
_UNKNOWN_TAG = re.compile(rf"<(?!/?(?:{_BLOCKS}|{_INLINE}){_REST})[a-z/]", _FLAGS)
_CODE = re.compile(r"""[`{]|\w\(|=\s*['"]|\n""")
# A browser takes the rest of "K<low or falling" for a tag, and drops it.
_STARTS_NO_TAG = re.compile(r"""<(?![!?]|/?[a-z][\w:-]*+(?:\s(?:="[^"]*+"|[^<>])*+)?/?>)""", _FLAGS)
_UNSEEN = "head, script, style, template, title, xml, [hidden]"
_HIDING = re.compile(r"display\s*:\s*none", _FLAGS)
_STRUCK_OUT = "del, s, strike"
_BREAK = "\u2029"  # Unicode's own end of a paragraph


def as_shown(text: str | None) -> str | None:
    """The text itself, unless it is HTML."""
    return html_text(text) if text and is_html(text) else text


def is_html(text: str) -> bool:
    """Whether the text is written in HTML, and does not just quote some."""
    if _OPENS_A_PAGE.match(text):
        return True
    if not _ENDS_A_PART.search(text) or _has_plain_ending(text):
        return False
    if _OPENS_A_BLOCK.match(text):
        return True
    if _UNKNOWN_TAG.search(text):  # such as <ann@example.org>, which a parser would drop
        return False
    if _OPENS_INLINE.match(text):
        return True
    # A body may open with bare text, as in "Hello,<br>". Quoted code stands apart from the words.
    block = _FIRST_BLOCK.search(text)
    if not block or re.match(" [a-z]", text[block.end() : block.end() + 2]):
        return False
    before = re.sub(r"<[^<>]*+>", "", text[: block.start()])
    return bool(re.fullmatch(r"[^\s'\"(]", before[-1:])) and not _CODE.search(before)


def html_text(html: str) -> str:
    """The words that a browser shows, with a line for each paragraph, item or row."""
    has_layout = _OPENS_A_PAGE.match(html) or _FIRST_BLOCK.search(html)
    html = _STARTS_NO_TAG.sub("&lt;", html)
    page = LexborHTMLParser(html if has_layout else html.replace("\n", _BREAK))
    hidden = [it for it in page.css("[style]") if _HIDING.search(it.attributes["style"] or "")]
    for node in [*hidden, *page.css(f"{_UNSEEN}, {_STRUCK_OUT}")]:
        node.decompose(recursive=False)  # which leaves the nodes within it valid
    for raised in page.css("sup"):
        if raised.text().strip() not in ("st", "nd", "rd", "th", ""):
            raised.insert_before("^")  # or ten to the ninth would be 109
    for block in page.css(_BLOCKS.replace("|", ",")):
        block.insert_before(_BREAK)
        block.insert_after(_BREAK)
    for cell in page.css(":is(td, th):not(:first-child)"):
        cell.insert_before(" | ")  # an empty cell keeps its place
    for code in page.css("pre"):
        for node in list(code.traverse(include_text=True)):
            if node.is_text_node:
                node.replace_with(node.text().replace("\n", _BREAK))
    lines = (" ".join(line.split()) for line in page.text().split(_BREAK))
    return "\n".join(line for line in lines if line.strip("| "))


def _has_plain_ending(text: str) -> bool:
    """Whether lines of text follow the markup, as a question follows the code it is about."""
    tail = text.rpartition(">")[2]
    return "\n" in tail.rstrip() and "<" not in tail
