"""Characters that a tokeniser loses, and adding them to its vocabulary.

T5's tokeniser reads `<`, `≤` and `ř` as one unknown token, and a line break as a space.
`add_tokens` would put a space after each added character, so they become pieces of the Unigram
model itself. Importing this does not import torch, because a stage's key depends on it.
"""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from tokenizers import Regex, Tokenizer, decoders, models, normalizers

from sumsift.training.data import LENGTH_SAMPLE, count_rows, read_rows, sample_rows

MOST_ADDED = 1000
LINE_BREAK = "␤"  # stands for a line break inside the tokeniser, which splits at white space
_WORD_START = "▁"


def lost_in_target(tokeniser: Tokenizer, target: Sequence[Path]) -> list[str]:
    """What it loses of the target's pairs, commonest first. A pool's characters do not count.

    A line break counts only in a summary: in a document, a space says nearly the same.
    """
    counts: Counter[str] = Counter()
    has_lines = False
    rows = sample_rows(count_rows(target), LENGTH_SAMPLE)
    for chunk in read_rows(target, rows, ["document", "summary"]):
        counts.update(unicodedata.normalize("NFC", "".join(chunk["document"] + chunk["summary"])))
        has_lines |= any("\n" in summary.strip() for summary in chunk["summary"])
    lost = unknown(tokeniser, sorted(counts, key=lambda character: (-counts[character], character)))
    keeps_lines = "\n" in tokeniser.decode(tokeniser.encode("a\na").ids)
    return ["\n", *lost] if has_lines and not keeps_lines else lost


def unknown(tokeniser: Tokenizer, characters: Iterable[str]) -> list[str]:
    """Those that it cannot write again, as its normaliser spells them: `½` may give `⁄`."""
    normalise = tokeniser.normalizer.normalize_str if tokeniser.normalizer else str
    spelt = dict.fromkeys(part for each in characters for part in normalise(each))
    visible = [part for part in spelt if part.isprintable() and part not in f" {_WORD_START}"]
    ids = (tokeniser.encode(part, add_special_tokens=False).ids for part in visible)
    return [
        part for part, own in zip(visible, ids, strict=True) if not tokeniser.decode(own).strip()
    ]


def addable(tokeniser: Tokenizer, lost: Sequence[str]) -> list[str]:
    return list(lost[:MOST_ADDED]) if isinstance(tokeniser.model, models.Unigram) else []


def extended(tokeniser: Tokenizer, characters: Sequence[str]) -> Tokenizer:
    """A copy with a piece for each character, in order, after all the ids that it has."""
    layout = json.loads(tokeniser.to_str())
    pieces = layout["model"]["vocab"]  # [text, log-probability], by id
    rarest = min(score for _, score in pieces)
    # Added tokens are numbered after the pieces. As pieces, they keep their ids.
    later_ids = range(len(pieces), tokeniser.get_vocab_size())
    pieces += [[tokeniser.id_to_token(number), rarest] for number in later_ids]
    pieces += [[_WORD_START + LINE_BREAK if new == "\n" else new, rarest] for new in characters]
    copy = Tokenizer.from_str(json.dumps(layout))
    if "\n" in characters:
        marking = [
            normalizers.Replace(Regex(r"\A\s+|\s+\z"), ""),
            normalizers.Replace(Regex(r"\n\s*\n"), "\n\n"),
            normalizers.Replace("\n", f" {LINE_BREAK} "),
        ]
        own = [copy.normalizer] if copy.normalizer else []
        one_space = normalizers.Replace(Regex(" {2,}"), " ")
        copy.normalizer = normalizers.Sequence([*marking, *own, one_space])
        unmarking = decoders.Replace(Regex(f" ?{LINE_BREAK} ?"), "\n")
        copy.decoder = decoders.Sequence([copy.decoder, decoders.Fuse(), unmarking])
    return copy


def listed(characters: Sequence[str], most: int = 10) -> str:
    more = f" and {len(characters) - most:,} more" if len(characters) > most else ""
    return " ".join(map(repr, characters[:most])) + more
