"""ROUGE-1 in which a doubtful sentence earns less, since plain ROUGE prefers a fluent falsehood."""

from collections import Counter
from typing import ClassVar

import polars as pl
from pydantic import SerializeAsAny, field_validator

from sumsift.evaluation.metric import SUPPORTED, Metric, spread, with_words, without_tags
from sumsift.evaluation.metrics.claims import claims
from sumsift.evaluation.metrics.facts import Facts
from sumsift.evaluation.metrics.faithfulness import Faithfulness
from sumsift.text.rouge import AnyScriptTokeniser
from sumsift.text.sentences import prose_sentences, quotations
from sumsift.text.speakers import SpeakerNames

_CREDIT = 0.5  # for a doubtful sentence's words: about half of the judge's doubts are unfounded
_CLAIM_WORDS = 60


class SupportedRouge(Metric):
    """A sentence is doubtful if neither the document nor the reference supports it.

    Omissions lower the score as they do ROUGE's recall.
    """

    needs_summary: ClassVar[bool] = True

    judge: SerializeAsAny[Metric] | None = Faithfulness()
    """None doubts only a sentence with a figure or a date that both lack."""

    @field_validator("judge")
    @classmethod
    def _judges_sentences(cls, judge: Metric | None) -> Metric | None:
        if judge and not isinstance(judge, Faithfulness):
            raise ValueError("the judge is {kind: faithfulness, …}, or null.")
        return judge

    def columns(self) -> list[str]:
        return ["supported_rouge", "supported"]

    def score(self, rows: pl.DataFrame) -> pl.DataFrame:
        pairs = with_words(rows, "document", "summary")
        written = [without_tags(rows["prediction"][row] or "") for row in pairs["row"]]
        pairs = pairs.with_columns(prediction=pl.Series(written, dtype=pl.String))
        doubted, tokeniser = self._doubted(pairs), AnyScriptTokeniser()
        scores = []
        for row, reference, prediction in pairs["row", "summary", "prediction"].iter_rows():
            doubts = doubted.get(row, [])
            wanted, said, unsure = (
                Counter(tokeniser.tokenize(it)) for it in (reference, prediction, " ".join(doubts))
            )
            hits, sure = (said & wanted).total(), ((said - unsure) & wanted).total()
            score = 2 * (sure + _CREDIT * (hits - sure)) / (said.total() + wanted.total())
            scores.append((row, score, float(not doubts), next(iter(doubts), None)))
        schema = {"row": pl.get_index_type(), **dict.fromkeys(self.columns(), pl.Float64)}
        return spread(pl.DataFrame(scores, schema | {"doubted": pl.String}, orient="row"), rows)

    def _doubted(self, pairs: pl.DataFrame) -> dict[int, list[str]]:
        """Each row's doubtful sentences. The judge is slow, so it reads only those left open."""
        doubted, speakers, left_open = {}, {}, []
        for row, document, reference, written in pairs.iter_rows():
            if _is_quoted(written, document):
                continue
            source = f"{document}\n\n{reference}"
            facts = Facts(source)
            said = [claim.sentence for claim in claims(written, _CLAIM_WORDS)]
            doubted[row] = [it for it in said if facts.lacks(it, names=False)]
            if doubted[row]:
                written = "\n\n".join(it for it in said if it not in doubted[row])
            speakers[row] = SpeakerNames.of(document)
            left_open.append((row, speakers[row].named(source), speakers[row].named(written)))
        if isinstance(self.judge, Faithfulness) and any(text for *_, text in left_open):
            rows = pl.DataFrame(left_open, pairs.drop("summary").schema, orient="row")
            judged = self.judge.support(rows).sort("support", maintain_order=True)
            failed = judged.filter(pl.col("support") < SUPPORTED)
            for row, sentence in failed["row", "sentence"].iter_rows():
                doubted[row].append(speakers[row].numbered(sentence))
        return doubted


def _is_quoted(summary: str, document: str) -> bool:
    """Whether it has only whole sentences of the document. A part can say the opposite."""
    return set(summary.splitlines()) <= {*quotations(document), *prose_sentences(document)}
