"""The loops over every byte and every word of a pool. Numba compiles each once, and caches it."""

from collections.abc import Callable
from functools import cache, wraps
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from sumsift.selection.arrays import Hashes, Ids, Indices, Number

Function = TypeVar("Function", bound=Callable[..., Any])

ODD = np.uint64(0x9E3779B97F4A7C15)  # the golden ratio's bits; a product's top bits depend on all
_ZERO, _ONE = np.uint64(0), np.uint64(1)  # an unsigned index needs no check for a negative value

_SPACE, _MARK, _LETTER, _NOT_ASCII = range(4)
_KINDS = np.array(
    [_LETTER if chr(byte).isalnum() or chr(byte) == "_" else _MARK for byte in range(128)]
    + [_NOT_ASCII] * 128,
    np.uint8,
)
_KINDS[ord(" ")] = _SPACE


def _compiled(function: Function) -> Function:
    """Numba is imported at the first call, since most commands make none."""

    @cache
    def machine_code() -> Any:
        import numba

        return numba.njit(cache=True, nogil=True)(function)

    return cast(Function, wraps(function)(lambda *arguments: machine_code()(*arguments)))


@_compiled
def cut(utf8: NDArray[np.uint8], bounds: Indices, bits: int) -> tuple[Ids, Indices, Indices, bool]:
    """Texts as numbered pieces, their offsets, and the start and end of each distinct piece.

    A piece in ASCII is one word or mark. Any other byte holds its neighbours together, up to a
    space. The last value is False if 2 ** bits slots were too few for the distinct pieces.
    """
    hashes, numbers = np.zeros(2**bits, np.uint64), np.zeros(2**bits, np.uint32)
    pieces, offsets = np.empty(len(utf8) // 4, np.uint32), np.zeros(len(bounds), np.int64)
    spans, count, distinct = np.empty((2**bits // 2, 2), np.int64), 0, 0
    longest = np.diff(bounds).max() + 1 if len(bounds) > 1 else 0
    own, places = np.empty(longest, np.uint64), np.empty((longest, 2), np.int64)
    for text in range(len(bounds) - 1):
        # No branch in this loop depends on the text, so none is mispredicted at a word's end.
        found, before, hashed, start = _ZERO, _SPACE, _ZERO, 0
        for place, byte in enumerate(utf8[bounds[text] : bounds[text + 1]], bounds[text]):
            own[found], places[found, 0], places[found, 1] = hashed, start, place
            goes_on = before + _KINDS[byte] >= 2 * _LETTER
            found += np.uint64((before != _SPACE) & ~goes_on)
            hashed = ((hashed ^ (hashed >> np.uint64(32)) if goes_on else ODD) ^ byte) * ODD
            before, start = _KINDS[byte], start if goes_on else place
        own[found], places[found, 0], places[found, 1] = hashed, start, bounds[text + 1]
        found += np.uint64(before != _SPACE)
        if count + np.int64(found) > len(pieces):
            pieces = np.concatenate((pieces, np.empty(count + np.int64(found), np.uint32)))
        for number, hashed in enumerate(own[:found]):
            slot = hashed >> np.uint64(64 - bits)
            while hashes[slot] != hashed and hashes[slot]:
                slot = (slot + _ONE) & np.uint64(len(hashes) - 1)
            if not hashes[slot]:
                if distinct == len(spans):
                    return pieces, offsets, spans, False
                hashes[slot], numbers[slot], spans[distinct] = hashed, distinct, places[number]
                distinct += 1
            pieces[count] = numbers[slot]
            count += 1
        offsets[text + 1] = count
    return pieces[:count], offsets, spans[:distinct], True


@_compiled
def expand(
    pieces: Ids, offsets: Indices, words: Ids, bounds: Ids, lengths: Ids
) -> tuple[Ids, Indices, Indices]:
    """Texts of pieces as texts of words, with their offsets and lengths.

    Piece p stands for words[bounds[p] : bounds[p + 1]], and counts as lengths[p].
    """
    total = 0
    for piece in pieces:
        total += bounds[piece + 1] - bounds[piece]
    ids, count = np.empty(total, np.uint32), 0
    starts, sums = np.zeros(len(offsets), np.int64), np.zeros(len(offsets) - 1, np.int64)
    for text in range(len(sums)):
        for piece in pieces[offsets[text] : offsets[text + 1]]:
            sums[text] += lengths[piece]
            for place in range(bounds[piece], bounds[piece + 1]):
                ids[count] = words[place]
                count += 1
        starts[text + 1] = count
    return ids, starts, sums


@_compiled
def count_words(ids: Ids, offsets: Indices, vocabulary: int) -> tuple[Ids, Ids, Ids]:
    """The row, id and count of each distinct word of each text, in the order that they come."""
    rows, words = np.empty(len(ids), np.uint32), np.empty(len(ids) + 1, np.uint32)
    counts, seen, end = np.empty(len(ids), np.uint32), np.zeros(vocabulary, np.uint32), 0
    for row in range(len(offsets) - 1):
        start = end
        for word in ids[offsets[row] : offsets[row + 1]]:
            words[end] = word
            end += seen[word] == 0  # an `if` here would be mispredicted half of the time
            seen[word] += 1
        for place in range(start, end):
            rows[place], counts[place], seen[words[place]] = row, seen[words[place]], 0
    return rows[:end], words[:end], counts[:end]


@_compiled
def below(ids: Ids, offsets: Indices, limit: int) -> tuple[Ids, Indices]:
    """The texts with only the ids below the limit."""
    kept, starts, count = np.empty(len(ids), np.uint32), np.zeros(len(offsets), np.int64), 0
    for text in range(len(offsets) - 1):
        for word in ids[offsets[text] : offsets[text + 1]]:
            kept[count] = word
            count += word < limit
        starts[text + 1] = count
    return kept[:count], starts


@_compiled
def totals(ids: Ids, offsets: Indices, values: NDArray[Number]) -> NDArray[Number]:
    """The sum of each text's values, of which each id has one."""
    sums = np.zeros(len(offsets) - 1, values.dtype)
    for text in range(len(sums)):
        total = sums[text]
        for word in ids[offsets[text] : offsets[text + 1]]:
            total += values[word]
        sums[text] = total
    return sums


@_compiled
def copied(ids: Ids, offsets: Indices, source: Ids, bounds: Indices, most: int) -> Indices:
    """How many of each text's n-grams its own source has [texts, n − 1], for n up to `most`."""
    counts = np.zeros((len(offsets) - 1, most), np.int64)
    for text in range(len(counts)):
        own, theirs = (
            ids[offsets[text] : offsets[text + 1]],
            source[bounds[text] : bounds[text + 1]],
        )
        bits = int(np.log2(most * len(own) + 1)) + 3
        hashes, unseen = np.zeros(2**bits, np.uint64), np.zeros(2**bits, np.int64)
        for is_own, words in ((True, own), (False, theirs)):
            for last in range(len(words)):
                hashed = _ZERO
                for n in range(min(most, last + 1)):
                    hashed = (hashed + words[last - n] + _ONE) * ODD
                    slot = hashed >> np.uint64(64 - bits)
                    while hashes[slot] != hashed and hashes[slot]:
                        slot = (slot + _ONE) & np.uint64(len(hashes) - 1)
                    if is_own:
                        hashes[slot], unseen[slot] = hashed, unseen[slot] + 1
                    elif hashes[slot]:
                        counts[text, n], unseen[slot] = counts[text, n] + unseen[slot], 0
                    else:  # then no longer one that ends here is there either
                        break
    return counts


@_compiled
def ngrams(ids: Ids, offsets: Indices, keys: Hashes, n: int) -> Hashes:
    """Σ key[i] · ODD ** (n − i) over the n words from each place on, or 0 past a text's end."""
    hashes, leaving = np.zeros(len(ids), np.uint64), _ONE
    for _ in range(n):
        leaving *= ODD
    for text in range(len(offsets) - 1):
        own, rolling = hashes[offsets[text] : offsets[text + 1]], _ZERO
        for place, word in enumerate(ids[offsets[text] : offsets[text + 1]]):
            own[place] = keys[word]
        for key in own[: n - 1]:
            rolling = (rolling + key) * ODD
        for first, key in enumerate(own[n - 1 :]):
            rolling = (rolling + key) * ODD
            own[first], rolling = rolling, rolling - own[first] * leaving
        own[max(0, len(own) - n + 1) :] = 0
    return hashes


@_compiled
def find(
    wanted: Hashes, table: Hashes, sieve: Hashes, starts: Ids, bits: int
) -> tuple[Indices, Indices]:
    """Which hashes the sorted table has, and the first place of each there.

    For each value of the top bits, `starts` says where those hashes begin, and `sieve` has a bit
    set for the next six bits of each.
    """
    which, places = np.empty(len(wanted) + 1, np.int64), np.empty(len(wanted), np.int64)
    shift, candidates, found = np.uint64(64 - bits), _ZERO, 0
    # Without a branch in this loop, many look-ups wait for memory at once.
    for number, hashed in enumerate(wanted):
        which[candidates] = number
        candidates += (
            sieve[hashed >> shift] >> (hashed >> (shift - np.uint64(6))) % np.uint64(64)
        ) & _ONE
    for number in which[:candidates]:
        top = wanted[number] >> shift
        for place in range(starts[top], starts[top + _ONE]):
            if table[place] == wanted[number]:
                which[found], places[found] = number, place
                found += 1
                break
    return which[:found], places[:found]
