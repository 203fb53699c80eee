"""Words in the scripts that are written without spaces, found by ICU's dictionaries."""

import re
from functools import cache

import polars as pl

THAI = "\u0e00-\u0e7f"
_KANA = "\u3041-\u3096\u3099-\u309f\u30a1-\u30fa\u30fc-\u30ff\u31f0-\u31ff\uff66-\uff9f"
_HAN = "\u3005-\u3007\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
_LAO_BURMESE_KHMER = "\u0e80-\u0eff\u1000-\u109f\u1780-\u17ff"
UNSPACED = _KANA + _HAN + THAI + _LAO_BURMESE_KHMER
_THEIR_MARKS = "\u3001-\u301f\u30fb"

# Of a text's characters. With fewer, it is in another language and only quotes a name.
_LEAST_SHARE = 0.05


def is_unspaced(text: str) -> bool:
    if text.isascii():
        return False
    return sum(map(len, _pattern(f"[{UNSPACED}]+").findall(text))) >= _LEAST_SHARE * len(text)


def spaced(text: str) -> str:
    """With spaces between its words. Text in any other script stays as it is."""
    if not is_unspaced(text):
        return text
    from icu4py.breakers import WordBreaker

    return " ".join(WordBreaker(text, ""))  # the script picks the dictionary, not the locale


def all_spaced(texts: pl.Series) -> pl.Series:
    """`spaced` for each text. If none can need it, the very series that was given."""
    # Such a character takes three bytes or four, so lengths alone rule out nearly all English.
    characters = texts.str.len_chars().fill_null(0).to_numpy()
    further_bytes = texts.str.len_bytes().fill_null(0).to_numpy() - characters
    (rows,) = (further_bytes > 1.9 * _LEAST_SHARE * characters).nonzero()
    if not len(rows):
        return texts
    return texts.clone().scatter(rows, [spaced(text) for text in texts.gather(rows)])


def apart(text: str) -> str:
    """As `spaced`, and a name that another language quotes falls into its characters."""
    if text.isascii() or is_unspaced(text):
        return spaced(text)
    return _pattern(f"[{UNSPACED}]").sub(r" \g<0> ", text)


def closed_up(text: str) -> str:
    """Without the spaces that these scripts do not write."""
    if not is_unspaced(text):
        return text
    tight = f"[{UNSPACED}{_THEIR_MARKS}]"
    closed = _pattern(f" (?={tight})|(?<={tight}) ").sub("", text)
    # NFKC takes the vowel AM of Thai and Lao apart, and no dictionary spells it so.
    return closed.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")


@cache
def _pattern(source: str) -> re.Pattern[str]:
    """Compiled on first use: classes so wide take milliseconds, which English need not pay."""
    return re.compile(source)
