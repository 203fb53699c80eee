"""Sparse features of pairs. Each set of features learns its scale from samples."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from sumsift.core.parallel import in_parallel
from sumsift.selection.hashing import places_in
from sumsift.selection.shard import Shard
from sumsift.selection.texts import Texts

Features = Callable[[Shard], sparse.csr_array]  # rows × features

_KNOTS = np.linspace(-4, 4, 9)  # in the target's standard deviations
_LEAST_SPREAD = 0.05  # so that a target whose summaries are all alike tolerates a near miss


def tf_idf(texts_of: Callable[[Shard], Texts], sample: Sequence[Shard]) -> Features:
    """Logarithmic counts of the words that two texts of the sample have, scaled to length one."""

    def document_frequencies(shard: Shard) -> pl.DataFrame:
        texts = texts_of(shard)
        ids = pl.concat(block.bag()["id"] for _, block in texts.blocks()).value_counts()
        return ids.select("count", key=texts.keys[ids["id"].to_numpy()])

    counts = pl.concat(in_parallel(document_frequencies, sample)).group_by("key").sum().sort("key")
    keys, frequencies = (column.to_numpy() for column in counts.filter(pl.col("count") > 1))
    rows = sum(shard.lengths().height for shard in sample)
    # The last column takes all other words, and is worth nothing.
    idf = np.append(1 + np.log(rows / frequencies), 0).astype(np.float32)

    def features(shard: Shard) -> sparse.csr_array:
        texts = texts_of(shard)
        columns = (places_in(keys, texts.keys) % len(idf)).astype(np.int32)
        return sparse.vstack([_weighted(block, columns, idf) for _, block in texts.blocks()])

    return features


def _weighted(
    texts: Texts, columns: NDArray[np.int32], idf: NDArray[np.float32]
) -> sparse.csr_array:
    row, word, count = (column.to_numpy() for column in texts.bag())
    own = columns.take(word)
    values = (1 + np.log(count, dtype=np.float32)) * idf.take(own)
    offsets = np.searchsorted(row, np.arange(len(texts) + 1, dtype=row.dtype)).astype(np.int32)
    norms = np.sqrt(np.bincount(row, values**2, len(texts))).clip(min=1).astype(np.float32)
    values /= np.repeat(norms, np.diff(offsets))
    return sparse.csr_array((values, own, offsets), shape=(len(texts), len(idf)))


def shape(target: pl.DataFrame) -> Callable[[pl.DataFrame], sparse.csr_array]:
    """Each measure as its nearness to knots around the target's mean.

    A linear model can then prefer the target's range, and not only "more" or "less".
    """
    usual = target.to_numpy()
    mean, spread = usual.mean(axis=0), usual.std(axis=0).clip(min=_LEAST_SPREAD)

    def features(measures: pl.DataFrame) -> sparse.csr_array:
        distance = ((measures.to_numpy() - mean) / spread).clip(_KNOTS[0], _KNOTS[-1])
        nearness = np.exp(-((distance[:, :, None] - _KNOTS) ** 2) / 2)
        return sparse.csr_array(nearness.reshape(-1, len(mean) * len(_KNOTS)) / len(mean) ** 0.5)

    return features


def measures_of_document(shard: Shard) -> pl.DataFrame:
    return shard.lengths().select(document=pl.col("document_words").log1p())


def measures_of_pair(shard: Shard) -> pl.DataFrame:
    """The logarithms of both lengths and their ratio, and the shares of copied n-grams."""
    lengths = shard.lengths().select(pl.col("document_words", "summary_words").fill_null(0))
    document, summary = np.log1p(lengths.to_numpy()).T
    summaries, copied = shard.summaries().without_marks(), []
    for rows, block in shard.documents().blocks():
        written = summaries.take(np.arange(rows.start, rows.stop))
        copied.append(written.copied_from(block.without_marks(), 3))
    shares = {f"copied_{n}": share for n, share in enumerate(np.vstack(copied).T, 1)}
    return pl.DataFrame(
        {"document": document, "summary": summary, "compression": summary - document, **shares}
    )
