"""What counts as a word, for selection and for the Pointer-Generator.

The expressions see a run of Japanese, Chinese or Thai as one word, until `all_spaced` parts it.
"""

import re
from collections.abc import Sequence

import polars as pl

from sumsift.text.scripts import all_spaced, closed_up

_WORD_OR_MARK = r"\w+|[^\w\s]"
_SPACE_TO_CLOSE = re.compile(
    r"""
      (?<=\d[.,:])\ (?=\d)                              # 3,000
    | \ (?=[.,;:!?%)\]”।॥\n-]) | (?<=[(\[“¿¡$£€\n-])\   # marks that lean on a word
    | \ (?=['’]\ (?:s|t|d|m|re|ve|ll)\b)                # don't
    | (?<=['’])\ (?=(?:s|t|d|m|re|ve|ll)\b)
    """,
    re.VERBOSE,
)


def _normalised(text: pl.Expr) -> pl.Expr:
    return text.str.normalize("NFKC").str.to_lowercase()


def words(text: pl.Expr) -> pl.Expr:
    """Lower-cased words and punctuation marks, as a list for each text."""
    return _normalised(text).str.extract_all(_WORD_OR_MARK)


def word_count(text: pl.Expr) -> pl.Expr:
    """The length of each text, in which punctuation marks do not count."""
    return text.str.count_matches(r"\w+")


def one_line(text: str, width: int) -> str:
    """Its start, without the control characters that a terminal would obey."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\s]+", " ", text).strip()
    return text if len(text) <= width else text[: width - 1] + "…"


class WordTokeniser:
    """Words, and line breaks too: in many summaries nothing else parts the sentences."""

    def split(self, texts: Sequence[str]) -> list[list[str]]:
        text = _normalised(pl.col("text")).str.strip_chars().str.replace_all(r"\n\s+", "\n")
        frame = all_spaced(pl.Series("text", texts, pl.String)).to_frame()
        return frame.select(text.str.extract_all(rf"{_WORD_OR_MARK}|\n")).to_series().to_list()

    def join(self, tokens: Sequence[str]) -> str:
        return closed_up(_SPACE_TO_CLOSE.sub("", " ".join(tokens)).strip())
