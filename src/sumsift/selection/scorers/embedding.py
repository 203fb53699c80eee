"""Cosine similarity to the target's pairs, under a sentence encoder.

A pool larger than `shortlist` is embedded only in part: first a sample, which is stored for each
file, and then the rows for which a regression on words predicts the highest similarity.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field, PositiveInt, model_validator

from sumsift.core.parallel import in_parallel
from sumsift.corpus.shards import count_rows
from sumsift.networks.pretrained import ModelName
from sumsift.selection.likeness import is_unlike
from sumsift.selection.scorer import Corpora, Scorer, ScoreShard
from sumsift.selection.shard import Shard, lengths_of, sample_of, shards_at

Floats = NDArray[np.float32]

_TARGET_ROWS = 1000  # a larger target is sampled
_OTHER_SCRIPT = 0.2  # the share of letters that are not Latin, from which a target is multilingual
_SAMPLE_SHARE = 1 / 3  # of the shortlist, at most
_ROUNDS = 2  # each round learns from the rows that the last one embedded
_ANCHORS_AT_A_TIME = 32

_IS_EMBEDDED = pl.col("vector").is_not_null()


class Embedding(Scorer):
    runs_a_model: ClassVar[bool] = True
    fit_only: ClassVar[tuple[str, ...]] = ("method", "shortlist")

    method: Literal["mean", "neighbours"] = "neighbours"
    shortlist: PositiveInt = 10_000  # the most rows of the pool to embed
    encoder: ModelName = "sentence-transformers/all-MiniLM-L6-v2"
    multilingual_encoder: ModelName | None = (
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    )
    document_tokens: int = Field(64, ge=4, le=512)
    summary_tokens: int = Field(32, ge=4, le=512)

    @model_validator(mode="before")
    @classmethod
    def _own_encoder_for_every_script(cls, given: Any) -> Any:
        is_own = isinstance(given, dict) and "encoder" in given
        return {"multilingual_encoder": None, **given} if is_own else given

    def prepare_options(self, target: Sequence[Shard], pool: Sequence[Shard]) -> dict[str, Any]:
        from sumsift.selection.encoder import fastest_precision

        documents = _texts(sample_of(target, _TARGET_ROWS))["document"]
        letters, latin = (documents.str.count_matches(it).sum() for it in (r"\pL", r"\p{Latin}"))
        rows = max(count_rows(shard.text for shard in side) for side in (target, pool))
        # A power of two, so that the stored samples stay valid until the pool doubles.
        share = 2.0 ** math.floor(math.log2(_SAMPLE_SHARE * self.shortlist / max(1, rows)))
        return {
            "multilingual": float(latin) < (1 - _OTHER_SCRIPT) * float(letters),
            "precision": fastest_precision(),
            "share": share if rows > self.shortlist else 1.0,
        }

    def prepare(self, shard: Shard, **options: Any) -> pl.DataFrame:
        """The `vector` of each row in the sample, and null for the others."""
        rows = _listed([shard])
        in_sample = rows.filter(pl.col("hash") / 2.0**64 <= options["share"])
        return self._embedded(rows, in_sample, [shard], options).select("vector")

    def fit(self, corpora: Corpora) -> ScoreShard:
        shards, options = corpora.pool, corpora.options
        target = self._sampled(corpora.target, _TARGET_ROWS, options)
        target = target.bottom_k(_TARGET_ROWS, by="hash")
        pool = self._sampled(shards, math.ceil(_SAMPLE_SHARE * self.shortlist / 2), options)
        sides = corpora.target, shards
        texts = 2 if all(lengths_of(side)["summary_words"].count() for side in sides) else 1
        # Without the pool's mean, texts that are a little like everything would come first.
        centre = _vectors(pool, texts).mean(axis=0)
        anchors = _joined(_vectors(target, texts) - centre)

        def similarities(rows: pl.DataFrame) -> Floats:
            vectors = _joined(_vectors(rows, texts) - centre)
            if self.method == "mean":
                return np.asarray(vectors @ anchors.mean(axis=0))
            nearest = [(vectors @ some.T).max(axis=1) for some in _parts(anchors)]
            return np.asarray(np.max(nearest, axis=0))

        for rounds_left in range(_ROUNDS, 0, -1):
            pool = self._with_estimates(pool, similarities(pool), shards, texts)
            count = max(0, self.shortlist - pool["vector"].count()) // rounds_left
            best = pool.filter(~_IS_EMBEDDED).top_k(count, by=["score", "hash"])
            pool = self._embedded(pool, best, shards, options)

        scores = similarities(pool)
        if self.method == "neighbours":
            scores = _round_robin(_joined(_vectors(pool, texts) - centre), anchors)
            pool = pool.with_columns(pl.col("score") - len(scores) - 2)  # below every neighbour
        scored = _by_content(pool).with_columns(score=pl.Series(scores, dtype=pl.Float64))
        pool = pool.update(scored.select("shard", "row", "score"), on=["shard", "row"])
        corpora.stats["embedded"] = scored.height
        corpora.stats["unlike_target"] = is_unlike(
            _joined(_vectors(target, texts)), _joined(_vectors(pool, texts))
        )
        numbers = {shard.text: number for number, shard in enumerate(shards)}
        return lambda shard: pool.filter(shard=numbers[shard.text])["score"]

    def _sampled(
        self, shards: Sequence[Shard], size: int, options: Mapping[str, Any]
    ) -> pl.DataFrame:
        """Their rows, with the stored vectors, and with new ones if those are fewer than `size`."""
        rows = _listed(shards).with_columns(pl.concat(s.prepared()["vector"] for s in shards))
        missing = rows.bottom_k(size, by="hash").filter(~_IS_EMBEDDED)
        return self._embedded(rows, missing, shards, options)

    def _embedded(
        self,
        rows: pl.DataFrame,
        wanted: pl.DataFrame,
        shards: Sequence[Shard],
        options: Mapping[str, Any],
    ) -> pl.DataFrame:
        """`rows`, with a vector for each of `wanted`: its document's and summary's, as float16."""
        if wanted.is_empty():
            return rows
        from sumsift.selection.encoder import encode

        encoder = (options["multilingual"] and self.multilingual_encoder) or self.encoder
        texts = _texts(shards_at(shards, wanted))
        halves = [
            encode(texts[name].to_list(), encoder, tokens, options["precision"])
            for name, tokens in [
                ("document", self.document_tokens),
                ("summary", self.summary_tokens),
            ]
        ]
        vectors = pl.Series("vector", [row.tobytes() for row in np.hstack(halves).astype("<f2")])
        places = wanted.select("shard", "row").sort("shard", "row")
        return rows.update(places.with_columns(vectors), on=["shard", "row"])

    def _with_estimates(
        self, rows: pl.DataFrame, similarities: Floats, shards: Sequence[Shard], texts: int
    ) -> pl.DataFrame:
        """`rows`, with the `score` that a ridge regression on their first words predicts."""
        if not rows["vector"].has_nulls():
            return rows
        from scipy import sparse
        from sklearn.linear_model import Ridge

        from sumsift.selection.features import tf_idf

        known = rows.filter(_IS_EMBEDDED)
        examples = shards_at(shards, known)
        blocks = [
            tf_idf(lambda shard: shard.documents().head(self.document_tokens), examples),
            tf_idf(lambda shard: shard.summaries().head(self.summary_tokens), examples),
        ][:texts]

        def features(shard: Shard) -> sparse.csr_array:
            return sparse.hstack([block(shard) for block in blocks], format="csr")

        seen = sparse.vstack(list(in_parallel(features, examples)), dtype=float)
        model = Ridge().fit(seen[np.argsort(known["hash"].to_numpy(), stable=True)], similarities)
        estimates = in_parallel(lambda it: model.predict(features(it)), shards_at(shards, rows))
        return rows.with_columns(score=np.concatenate(list(estimates)))


def _listed(shards: Sequence[Shard]) -> pl.DataFrame:
    """`shard`, `row` and `hash` of each row, with no `vector` or `score` yet."""
    return pl.concat(
        pl.DataFrame({"hash": shard.hashes()}).with_row_index("row").with_columns(shard=number)
        for number, shard in enumerate(shards)
    ).with_columns(vector=pl.lit(None, pl.Binary), score=pl.lit(None, pl.Float64))


def _texts(shards: Sequence[Shard]) -> pl.DataFrame:
    return pl.concat(shard.rows().select("document", "summary").fill_null("") for shard in shards)


def _by_content(rows: pl.DataFrame) -> pl.DataFrame:
    """The embedded rows, in an order that does not depend on the files' names or order."""
    return rows.filter(_IS_EMBEDDED).sort("hash", maintain_order=True)


def _vectors(rows: pl.DataFrame, texts: int) -> Floats:
    """Embedded rows × texts × dimensions. The first text is the document."""
    stored = _by_content(rows)["vector"]
    both = np.frombuffer(b"".join(stored), "<f2").reshape(len(stored), 2, -1)
    return both[:, :texts].astype(np.float32)


def _joined(vectors: Floats) -> Floats:
    """One vector for each row, such that a dot product is the mean of the texts' cosines."""
    norms = np.linalg.norm(vectors, axis=2, keepdims=True).clip(min=1e-6)
    return np.asarray(vectors / norms / vectors.shape[1] ** 0.5).reshape(len(vectors), -1)


def _parts(anchors: Floats) -> list[Floats]:
    return np.array_split(anchors, math.ceil(len(anchors) / _ANCHORS_AT_A_TIME))


def _round_robin(vectors: Floats, anchors: Floats) -> Floats:
    """Every anchor's nearest row, then every anchor's second, and so on.

    A score is minus the turn in which a row is first taken, plus under one half for its cosine.
    """
    best = []
    for some in _parts(anchors):
        cosines = some @ vectors.T
        turns = np.argsort(np.argsort(-cosines, stable=True))
        best.append((cosines / 3 - turns).max(axis=0))
    return np.asarray(np.max(best, axis=0))
