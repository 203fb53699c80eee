"""Taking a summary out of what a chat model puts around it: reasoning, a lead-in and a fence."""

import re
from collections.abc import Sequence

from sumsift.models.prompts import Message

_TAG = r"(?:seed:)?(?:think|thinking|thought|reasoning)"
_OPENING = re.compile(rf"<{_TAG}>|\[THINK]|◁think▷|<\|channel\|>analysis<\|message\|>")
_CLOSING = re.compile(rf"</{_TAG}>|\[/THINK]|◁/think▷|<\|channel\|>final<\|message\|>")

_SUMMARY = "(?:summary|tl;dr|résumé|zusammenfassung|resumen|resumo|riassunto|摘要|总结|要約)"
_ANSWER = rf"(?:{_SUMMARY}|summari[sz]ed|(?:key|main) points|(?:concise|short\w*) version)"
_ASSENT = "(?:sure thing|sure|certainly|of course|absolutely|okay|alright|bien sûr|gerne|好的)"
_HERE = "(?:here(?: is|['’]s| are)|below is|the following is|voici|hier ist|aqu[ií]|ecco|以下)"
_ARTICLE = "(?:an?|the|my) "
_TEXT = "(?:article|chat|conversation|dialogue|document|e-?mail|passage|text|thread|transcript)"
_WORDS = r"[^\n:.：。]{0,100}"
_LEAD_INS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in [
        rf"\A{_ASSENT}[,.!，！][^\n]{{0,80}}?(?:{_HERE}|here (?:it|you) ){_WORDS}[:：][ \t]*\n",
        rf"\A(?:{_ASSENT}[,.!，！]\s*)?\**{_HERE}{_WORDS}{_ANSWER}{_WORDS}(?::\**\s|：)",
        rf"\A(?:{_ASSENT}[,.!]\s*)?{_HERE}{_WORDS}{_ANSWER}(?: of (?:the|this|your) \w+)?\.\n\n",
        rf"\A[^\n:]{{0,80}}?\b{_HERE} {_ARTICLE}(?:\w+,? ){{0,3}}{_ANSWER}[^\n:]{{0,100}}:\**\s",
        rf"\A[#* ]*{_SUMMARY} of (?:the|this|your) {_TEXT}(?::\**\s|\**:\s|\**[ \t]*\n)",
        rf"\A{_ASSENT}(?:[!！]\s|\.\n\n)",
    ]
]
_OFFER = re.compile(
    r"\n\n(?:(?:please )?let me know if you|(?:i )?hope (?:this|that) helps|would you like me to)"
    r"[^\n]*\Z",
    re.IGNORECASE,
)
# After the fence, a paragraph of its own is a remark on the summary.
_FENCE = re.compile(r"\A```[\w-]*[ \t]*\n((?:(?!```).)*)(?:```(?:\n\n[A-Z][^\n`]*)?)?\Z", re.DOTALL)
# Where more headings follow, this one is the first of the summary's own.
_HEADING = re.compile(
    rf"\A(?:#+ )?\**{_SUMMARY}(?:\**[:：]\**|\**[ \t]*\n)"
    r"(?!.*\n(?:#+ |\**\w[\w ]{0,30}\**[:：]|\*\*[\w ]+\*\*\n))",
    re.IGNORECASE | re.DOTALL,
)


def cleaned(reply: str, messages: Sequence[Message]) -> str:
    """The reply's summary. What the prompt or its examples show to belong to it is kept."""
    question = messages[-1]["content"]
    examples = [message["content"] for message in messages if message["role"] == "assistant"]

    def is_style(pattern: re.Pattern[str]) -> bool:
        return any(pattern.search(example.strip()) for example in examples)

    text = _after_reasoning(reply.strip(), question).strip()
    for pattern in (*_LEAD_INS, _OFFER):
        found = pattern.search(text)
        if found and found[0].strip() not in question and not is_style(pattern):
            text = pattern.sub("", text).strip()
    for pattern, kept in [(_HEADING, ""), (_FENCE, r"\1"), (_HEADING, "")]:
        if not is_style(pattern):
            text = pattern.sub(kept, text).strip()
    return text


def _after_reasoning(text: str, question: str) -> str:
    """Some chat templates write the opening tag themselves, so the reply has only the other."""
    opening = _OPENING.match(text)
    if _OPENING.search(question) or _CLOSING.search(question):
        # The summary may then quote a tag, so only one on a line of its own ends the reasoning.
        if closing := re.search(rf"^(?:{_CLOSING.pattern})$", text, re.MULTILINE):
            return text[closing.end() :]
        if not opening or text[opening.end() :].startswith(" "):
            return text
    closing = _CLOSING.search(text)
    if opening:
        return text[closing.end() :] if closing else ""
    if not closing:
        return text
    before, after = text[: closing.start()], text[closing.end() :]
    is_quoted = re.search(r"""(\w |[`'"])\Z""", before) and not after.startswith("\n")
    return text if is_quoted or _OPENING.search(before) else after
