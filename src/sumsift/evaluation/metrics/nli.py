"""Natural language inference: does a premise entail a hypothesis?"""

from collections.abc import Sequence

import polars as pl
from transformers import AutoModelForSequenceClassification

from sumsift.errors import InputError
from sumsift.evaluation.metrics.inference import Runner
from sumsift.evaluation.metrics.precision import Precision

_NAMES_OF_ENTAILMENT = {"entailment", "entailed", "entails", "supports", "supported"}


class Judge(Runner):
    def __init__(
        self, name: str, precision: Precision, max_tokens: int | None = None, temperature: float = 1
    ) -> None:
        super().__init__(AutoModelForSequenceClassification, name, precision)
        self.limit = min(max_tokens or self.max_tokens, self.max_tokens)
        self.temperature = temperature
        labels: dict[int, str] = self.model.config.id2label
        found = [index for index, label in labels.items() if label.lower() in _NAMES_OF_ENTAILMENT]
        if len(found) != 1 or len(labels) < 2:
            raise InputError(
                f"the model '{name}' has the labels {', '.join(labels.values())}. Name a model for "
                "inference (NLI), whose config.json has 'entailment' and its opposite in id2label."
            )
        self.label = found[0]

    def judge(self, premises: Sequence[str], hypotheses: Sequence[str]) -> pl.DataFrame:
        """`entailment`, a probability, and `entailed`, 1 where it is the likeliest label.

        Only premises are truncated. Both are null where the hypothesis leaves no room for one.
        """
        room = self.limit - self.tokeniser.num_special_tokens_to_add(pair=True)
        sizes = list(zip(self.lengths(premises), self.lengths(hypotheses), strict=True))
        fitting = [index for index, (_, hypothesis) in enumerate(sizes) if hypothesis < room]
        pairs = [(premises[index], hypotheses[index]) for index in fitting]
        lengths = [min(sum(sizes[index]), room) for index in fitting]
        found = dict(zip(fitting, self.in_batches(self._run, pairs, lengths, "pairs"), strict=True))
        return pl.DataFrame(
            [found.get(index, (None, None)) for index in range(len(sizes))],
            schema={"entailment": pl.Float64, "entailed": pl.Float64},
            orient="row",
        )

    def _run(self, pairs: list[tuple[str, str]]) -> list[tuple[float, float]]:
        premises, hypotheses = zip(*pairs, strict=True)
        batch = self.encode(premises, hypotheses, truncation="only_first", max_length=self.limit)
        logits = self.model(**batch).logits.float() / self.temperature
        chances = logits.softmax(-1).tolist()  # pairs × labels
        return [(each[self.label], float(each[self.label] == max(each))) for each in chances]
