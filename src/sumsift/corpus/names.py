"""What people call their columns and their splits."""

import re
import unicodedata
from pathlib import PurePath

SPLITS = ("train", "validation", "test")
SPLIT_SPELLINGS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev", "development"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}

# For each role, groups of names from the surest to the least sure. The first group with a match
# decides, and two matches within it are ambiguous.
_USUAL = {
    "document": (
        "document",
        "article text body content dialogue dialog conversation transcript story doc documents "
        "article_text document_text source_text input_text full_text main_text "
        "本文 記事 文書 原文 正文",
        "source src input prompt report description",
        "abstract",
    ),
    "prediction": (
        "prediction",
        "predictions pred predicted predicted_summary generated generated_summary generated_text "
        "generation hypothesis hyp candidate system_summary model_output decoded",
        "output",
    ),
    "summary": (
        "summary",
        "summaries highlights tldr summary_text reference reference_summary gold gold_summary ref "
        "要約 摘要",
        "target tgt target_text abstract abstract_text section_text",
        "headline output completion 見出し",
        "references",
    ),
    "id": ("id", "doc_id document_id article_id paper_id uid uuid guid"),
    "split": ("split", "data_split dataset_split"),
    "source": ("source",),
    "references": ("references",),
}

# In the names of text files and of their folders.
DOCUMENT_WORDS = {
    *("document", "documents", "doc", "docs", "article", "articles", "text", "texts"),
    *("source", "sources", "src", "input", "inputs", "body", "本文", "記事"),
}
ONE_SUMMARY_WORDS = {
    *("summary", "summ", "reference", "highlights", "abstract", "headline", "title"),
    *("要約", "見出し"),
}
SUMMARY_WORDS = ONE_SUMMARY_WORDS | {
    *("summaries", "target", "targets", "tgt", "references", "ref", "refs", "abstracts"),
    *("headlines", "titles", "output", "outputs"),
}


def plain(name: str) -> str:
    """A column's name without its case, spacing, punctuation or character width."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


USUAL_NAMES = {
    role: [{plain(name) for name in group.split()} for group in groups]
    for role, groups in _USUAL.items()
}


def split_named_in(name: str) -> str | None:
    """The split in a name such as `train-00001` or `ValidationSet`, if it holds exactly one."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    found = {SPLIT_SPELLINGS.get(word.lower()) for word in words} - {None}
    return found.pop() if len(found) == 1 else None


def split_in(path: PurePath) -> str | None:
    """The innermost name that holds a split decides."""
    return next(filter(None, map(split_named_in, reversed(path.parts))), None)
