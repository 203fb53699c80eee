"""Shards whose words are integer ids. They are tokenised once, for every scorer."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from sumsift.corpus.words import word_count, words


@dataclass(frozen=True)
class Shard:
    """Some thousands of pairs. Each method reads from disk, and gives the rows in one order."""

    text: Path
    tokens: Path

    def rows(self) -> pl.DataFrame:
        """The records: `id`, `document`, `summary`, `source` and any extra columns."""
        return pl.read_parquet(self.text)

    def lengths(self) -> pl.DataFrame:
        """`source`, `id`, `document_words` and `summary_words`."""
        return pl.read_parquet(
            self.tokens, columns=["source", "id", "document_words", "summary_words"]
        )

    def word_ids(self) -> pl.Series:
        """Each document as a list of row numbers of this shard's `vocabulary`."""
        return pl.read_parquet(self.tokens, columns=["word_ids"]).to_series()

    def vocabulary(self) -> pl.DataFrame:
        """Each `word` of this shard's documents, with its `count`."""
        return pl.read_parquet(vocabulary_path(self.tokens))


def vocabulary_path(tokens: Path) -> Path:
    return tokens.with_name(f"vocabulary-{tokens.name}")


def tokenise(shard: Shard) -> None:
    """Write the shard's tokens. Its ids are its own, so a new file leaves the others valid."""
    rows = pl.read_parquet(shard.text, columns=["source", "id", "document", "summary"])
    documents = rows.select(words(pl.col("document"))).to_series().rechunk().to_arrow()
    encoded = pc.dictionary_encode(documents.values)
    ids = encoded.indices.cast(pa.uint32())
    counts = pl.Series("id", ids).value_counts().sort("id")["count"].cast(pl.Int64)
    vocabulary = pl.DataFrame({"word": pl.Series(encoded.dictionary), "count": counts})
    vocabulary.write_parquet(vocabulary_path(shard.tokens))
    rows.select(
        "source",
        "id",
        document_words=word_count(pl.col("document")),
        summary_words=word_count(pl.col("summary")),
        word_ids=pl.Series(pa.LargeListArray.from_arrays(documents.offsets, ids)),
    ).write_parquet(shard.tokens)
