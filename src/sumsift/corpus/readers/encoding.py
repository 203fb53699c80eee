"""Ask chardet how a file's text is encoded."""

import io
import re

import chardet

_BLOCK_BYTES = 2**12
_SAMPLE_BYTES = 2**18
_SEARCHED_BYTES = 2**25
_ASCII_RUN = re.compile(rb"[\x00-\x7f]{62,}")


def telling_bytes(file: io.BufferedIOBase) -> bytes:
    """A sample without the long runs of ASCII, which would outvote a few Japanese words."""
    while file.tell() < _SEARCHED_BYTES and (block := file.read(_BLOCK_BYTES)):
        if block.isascii() and block.count(0) < len(block) / 4 and b"\x1b$" not in block:
            continue
        sample = block + file.read(_SAMPLE_BYTES)
        if b"\0" in block or b"\x1b$" in block:
            return sample  # in UTF-16 and ISO-2022, bytes that look like ASCII may be anything
        # Unpadded, a text that opens with "BMW" passes for a bitmap.
        padding = b"\n" if block[:1].isalnum() else b""
        return padding + _ASCII_RUN.sub(lambda run: run[0][:30] + b" " + run[0][-30:], sample)
    return b""


def detect(sample: bytes) -> str | None:
    # Encodings that nobody saves in today only add wrong guesses on short texts.
    era = chardet.EncodingEra.MODERN_WEB
    return chardet.detect(sample, encoding_era=era, prefer_superset=True)["encoding"]


def is_mostly_utf8(sample: bytes) -> bool:
    text = sample.decode("utf-8", "replace")
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    return 2 * text.count("\ufffd") < beyond_ascii
