"""Whether one text supports each statement of another: what two metrics have in common."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import polars as pl
from pydantic import Field, PositiveFloat, SerializeAsAny, model_validator

from sumsift.evaluation.metric import SUPPORTED, Metric
from sumsift.evaluation.metrics.claims import Claim, claims
from sumsift.evaluation.metrics.entailment import NliModel
from sumsift.evaluation.metrics.evidence import Evidence
from sumsift.evaluation.metrics.facts import Facts
from sumsift.evaluation.metrics.inference import Precision
from sumsift.evaluation.metrics.judges import Judge
from sumsift.evaluation.metrics.tables import tables_as_prose
from sumsift.networks.pretrained import ModelName

NLI_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"

_NEW_FACT = 0.6  # what is left of a claim's support after each kind of fact that the source lacks
_MISPLACED = 0.4  # and after a rival has beaten it, which is too little to pass
_CLEARLY = 3  # the ratio of odds by which a rival must win where the words do not favour it

_CLAIM = pl.Schema(
    {
        "row": pl.get_index_type(),
        "sentence": pl.String,
        "claim": pl.String,
        "evidence": pl.String,
        "narrow_evidence": pl.String,
        "follows": pl.Boolean,  # whether the claim holds the sentence before it too
        "overlap": pl.Float64,
        "facts": pl.Float64,
        "rivals": pl.List(pl.Struct({"text": pl.String, "is_closer": pl.Boolean})),
    }
)


class SupportMetric(Metric):
    """An NLI model, or else a `judge`, reads each claim with its best evidence."""

    model: ModelName | None = NLI_MODEL
    """Unlike MNLI alone, FEVER and ANLI teach a model to read premises of several sentences."""

    judge: SerializeAsAny[Judge] | None = None

    temperature: PositiveFloat = 2
    """Divides the model's logits, which are overconfident."""

    evidence_words: int = Field(220, ge=8)
    """How much of the source the model reads for each sentence."""

    precision: Precision = "float32"

    @model_validator(mode="before")
    @classmethod
    def _no_model_beside_a_judge(cls, given: Any) -> Any:
        has_judge = isinstance(given, Mapping) and given.get("judge")
        return {"model": None, **given} if has_judge else given

    @model_validator(mode="after")
    def _has_one_judge(self) -> Self:
        if bool(self.model) == bool(self.judge):
            raise ValueError("`model` and `judge` each say who judges. Give one of them.")
        return self

    def judged(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Each `sentence` of the pairs (row, source, summary) that could be judged in full.

        With it come `entailment`, `consistent` (the chance that the source does not contradict it,
        or null if the judge cannot tell), its `overlap` in words, and factors for its new `facts`
        and for the `placement` of its figures.
        """
        found = pl.DataFrame(list(self._claims(pairs)), schema=_CLAIM, orient="row")
        found = found.hstack(self._chances(found))
        found = found.with_columns(placement=self._placement(found))
        chances = pl.col("entailment", "consistent")
        # A sentence that starts with a pronoun was judged together with the one before it.
        given_the_last = (chances / chances.shift().clip(1e-9)).clip(0, 1)
        return found.with_columns(
            pl.when("follows").then(given_the_last).otherwise(chances)
        ).filter(pl.col("entailment").is_not_null().all().over("row"))

    def _placement(self, judged: pl.DataFrame) -> pl.Expr:
        """A judge passes many a wrong figure, but prefers the right one when it is shown both."""
        rivals = judged.with_row_index("index").filter(pl.col("rivals").list.len() > 0)
        rivals = rivals.explode("rivals").unnest("rivals").with_columns(claim="text")
        if rivals.is_empty():
            return pl.lit(1.0)
        own, theirs = pl.col("entailment"), pl.lit(self._chances(rivals)["entailment"])
        has_better_odds = theirs * (1 - own) > _CLEARLY * own * (1 - theirs)
        wins_clearly = has_better_odds & (theirs >= SUPPORTED)
        beaten = rivals.filter(pl.when("is_closer").then(theirs >= own).otherwise(wins_clearly))
        is_beaten = pl.int_range(pl.len()).is_in(beaten["index"].to_list())
        return pl.when(is_beaten).then(_MISPLACED).otherwise(1.0)

    def _chances(self, found: pl.DataFrame) -> pl.DataFrame:
        return self._ask(found["evidence", "claim"], self.model)

    def _ask(self, pairs: pl.DataFrame, model: str | None) -> pl.DataFrame:
        """Each (evidence, claim) is asked once: candidates for reranking share many sentences."""
        distinct = pairs.unique(maintain_order=True)
        answers = distinct.hstack(self._answers(model, *(each.to_list() for each in distinct)))
        return pairs.join(answers, pairs.columns, maintain_order="left").drop(pairs.columns)

    def _answers(
        self, model: str | None, evidence: list[str], statements: list[str]
    ) -> pl.DataFrame:
        if self.judge:
            chances = self.judge.support(evidence, statements, self.precision)
            answers = pl.DataFrame({"entailment": pl.Series(chances, dtype=pl.Float64)})
            return answers.with_columns(consistent=pl.lit(None, pl.Float64))
        nli = NliModel(str(model), self.precision, temperature=self.temperature)
        labels = nli.classify(evidence, statements)
        return labels.select("entailment", consistent=1 - pl.col("contradiction"))

    def _claims(self, pairs: pl.DataFrame) -> Iterator[tuple[Any, ...]]:
        for row, source, summary in pairs.iter_rows():
            source = tables_as_prose(source)
            evidence = Evidence(source, self.evidence_words, in_context=True)
            facts = Facts(source)
            for written in claims(tables_as_prose(summary), self.evidence_words // 2):
                claim = Claim(*map(facts.in_own_notation, (written.sentence, written.before)))
                yield (
                    row,
                    written.sentence,
                    claim.text,
                    evidence.best_for(claim.text),
                    evidence.best_for(claim.text, narrow=True),
                    bool(claim.before),
                    evidence.overlap(claim.sentence),
                    _NEW_FACT ** facts.kinds_of_new(written.sentence),
                    [
                        {"text": Claim(rival.text, claim.before).text, "is_closer": rival.is_closer}
                        for rival in facts.rivals(claim.sentence)
                    ],
                )
