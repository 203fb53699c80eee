"""Many texts as one array of word ids, and the sums that scorers and guards take over it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sumsift.selection import compiled
from sumsift.selection.arrays import Hashes, Ids, Indices, Number, offsets_of, spans

MARK = np.uint64(2**63)  # set in the key of a punctuation mark, so that marks sort after words

_BLOCK_WORDS = 2**19


@dataclass(frozen=True)
class Texts:
    ids: Ids  # rows of the shard's vocabulary
    offsets: Indices  # text i is ids[offsets[i] : offsets[i + 1]]
    keys: Hashes  # of each id: a hash of the word, which is the same in every shard; sorted

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> Indices:
        return np.diff(self.offsets)

    def take(self, rows: Indices) -> Self:
        lengths = self.lengths[rows]
        ids = self.ids[spans(self.offsets[rows], lengths)]
        return replace(self, ids=ids, offsets=offsets_of(lengths))

    def digests(self) -> Hashes:
        """A hash of each text's words, in any order."""
        return self.totals(self.keys)

    def totals(self, values: NDArray[Number]) -> NDArray[Number]:
        """The sum of each text's values, of which each word of the vocabulary has one."""
        return compiled.totals(self.ids, self.offsets, values)

    def blocks(self) -> Iterator[tuple[slice, Self]]:
        """A few rows at a time, because small arrays are faster and their memory is reused."""
        ends = np.searchsorted(self.offsets, np.arange(_BLOCK_WORDS, len(self.ids), _BLOCK_WORDS))
        for start, end in pairwise([0, *np.unique([*ends, len(self)])]):
            offsets = self.offsets[start : end + 1]
            ids = self.ids[offsets[0] : offsets[-1]]
            yield slice(start, end), replace(self, ids=ids, offsets=offsets - offsets[0])

    def without_marks(self) -> Self:
        first_mark = int(np.searchsorted(self.keys, MARK))
        ids, offsets = compiled.below(self.ids, self.offsets, first_mark)
        return replace(self, ids=ids, offsets=offsets)

    def ngrams(self, n: int) -> Hashes:
        """A hash of the n words from each place on. Those that run past their text's end are 0."""
        return compiled.ngrams(self.ids, self.offsets, self.keys, n)

    def copied_from(self, sources: Self, most: int) -> NDArray[np.float64]:
        """The share of each text's n-grams that its source has [texts, n − 1], up to n = `most`."""
        counts = compiled.copied(self.ids, self.offsets, sources.ids, sources.offsets, most)
        return np.asarray(counts / (self.lengths[:, None] - np.arange(most)).clip(min=1))

    def bag(self) -> pl.DataFrame:
        """`row`, `id` and `count` of each distinct word of each text, in order of row."""
        rows, ids, counts = compiled.count_words(self.ids, self.offsets, len(self.keys))
        return pl.DataFrame({"row": rows, "id": ids, "count": counts}).set_sorted("row")
