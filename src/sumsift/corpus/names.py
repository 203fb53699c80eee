"""What people call their columns and their splits."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import PurePath
from typing import NamedTuple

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
        "messages conversations chat turns utterances",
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

DIALOGUE_NAMES = {
    *("dialogue", "dialog", "conversation", "conversations"),
    *("messages", "chat", "turns", "utterances"),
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
_SET_WORDS = {"set", "data", "dataset", "split"}
_FILLERS = _SET_WORDS | DOCUMENT_WORDS | SUMMARY_WORDS | {"of", "part", "shard", "v", "txt"}


def plain(name: str) -> str:
    """A column's name without its case, spacing, punctuation or character width."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def distinct(names: Sequence[str]) -> list[str]:
    """Columns' names, with those that repeat numbered: `Labels[1]`, `Labels[2]`."""
    times, numbers, result = Counter(names), Counter[str](), []
    for name in names:
        free = name
        while times[name] > 1 and free in times:
            numbers[name] += 1
            free = f"{name}[{numbers[name]}]"
        result.append(free)
    return result


def plain_heading(column: str) -> str:
    """The plain name of a column, without the number that `distinct` gave it."""
    return plain(re.sub(r"\[\d+\]$", "", column))


USUAL_NAMES = {
    role: [{plain(name) for name in group.split()} for group in groups]
    for role, groups in _USUAL.items()
}
KNOWN_NAMES = {name for groups in USUAL_NAMES.values() for group in groups for name in group}


def split_named_in(name: str) -> str | None:
    """The split in a name such as `train-00001` or `ValidationSet`, if it holds exactly one."""
    found = {SPLIT_SPELLINGS.get(word) for word in _words(name)} - {None}
    return found.pop() if len(found) == 1 else None


def split_in(path: PurePath) -> str | None:
    """The split of the innermost name in the path that holds one."""
    return next(filter(None, map(split_named_in, reversed(path.parts))), None)


class NamedSplit(NamedTuple):
    split: str | None  # one of SPLITS, the whole name for a second held-out set, or None
    doubt: str = ""  # what to tell the user, if the name could mean something else


def named_splits(names: Sequence[str]) -> list[NamedSplit]:
    """The split of each of one corpus's files or sheets, judged by its name and the others'.

    A name is sure if it says no more than its split, or if another differs only in the split.
    """
    splits = [split_named_in(name) for name in names]
    rests = [tuple(w for w in _telling_words(name) if w not in SPLIT_SPELLINGS) for name in names]
    splits_of: dict[tuple[str, ...], set[str | None]] = {}
    for split, rest in zip(splits, rests, strict=True):
        splits_of.setdefault(rest, set()).add(split)
    sure = {rest for rest, found in splits_of.items() if not rest or len(found) > 1}
    taken = {split for rest in sure for split in splits_of[rest]}

    def judged(name: str, split: str | None, rest: tuple[str, ...]) -> NamedSplit:
        if split is None or rest in sure:
            return NamedSplit(split)
        if not _is_label(name):
            doubt = f"is not taken for the {split} split, since the word is within its name"
            return NamedSplit(None, doubt if len(set(splits)) > 1 else "")
        if split != "train" and split in taken:
            return NamedSplit(name.lower(), f"is kept apart from the corpus's own {split} split")
        is_alone = split != "train" and "train" not in splits
        return NamedSplit(split, f"is taken for the {split} split by its name" if is_alone else "")

    return list(map(judged, names, splits, rests))


def _is_label(name: str) -> bool:
    """Whether the split opens or closes the name, or is called a set: not in `blood_test_notes`."""
    words, telling = _words(name), _telling_words(name)
    is_a_set = any(a in SPLIT_SPELLINGS and b in _SET_WORDS for a, b in pairwise(words))
    return is_a_set or telling[0] in SPLIT_SPELLINGS or telling[-1] in SPLIT_SPELLINGS


def _telling_words(name: str) -> list[str]:
    return [word for word in _words(name) if word not in _FILLERS]


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
