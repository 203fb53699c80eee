"""The `evaluation`, `promote` and `published` sections of an experiment."""

from collections import Counter
from typing import Annotated, Literal, Self

import regex
from pydantic import (
    AfterValidator,
    Field,
    PositiveFloat,
    SerializeAsAny,
    field_validator,
    model_validator,
)

from sumsift.core.errors import InputError, suggest
from sumsift.core.settings import Count, OneOrMore, Settings, Size
from sumsift.evaluation import style
from sumsift.evaluation.metric import Metric
from sumsift.evaluation.metrics.rouge import Rouge
from sumsift.evaluation.verdicts import MARGIN

_TAKEN = ("id", "source", "system", "seed", "prediction", *style.COLUMNS)

Metrics = Annotated[tuple[SerializeAsAny[Metric], ...], OneOrMore, Field(min_length=1)]
Column = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]
Statistic = Literal["pairs", "document_words", "summary_words", "ratio"]


def registered_name(name: str) -> str:
    if not regex.fullmatch(r"\w[\w.+-]{0,99}", name):  # unlike re's, its \w has vowel signs
        fix = "Use at most 100 letters, digits and the marks _ . + -"
        raise InputError(f"'{name}' cannot name a registered model. {fix}")
    return name


class Evaluation(Settings):
    """The metrics, the rows that they score, and the baseline."""

    metrics: Metrics = (Rouge(),)
    primary: str | None = None  # the column that verdicts use; None is the first of all
    choose_by: str | None = None  # the column that every choice uses; None is the primary
    baseline: str | None = None
    prefer: Annotated[tuple[Column, ...], OneOrMore] = ()  # systems, when none is clearly ahead
    choose_from: Annotated[tuple[Column, ...], OneOrMore] = ()  # systems; none is all of them
    split: Literal["test", "validation"] = "test"
    limit: Count | None = None
    limits: dict[str, Count] = Field(default_factory=dict)  # fewer rows for slow metrics
    lead_sentences: Size | None = None
    margin: PositiveFloat = MARGIN  # the least difference in the primary column that matters
    subgroups: Annotated[tuple[Column, ...], OneOrMore] = ()  # columns of the target

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        columns = [column for metric in self.metrics for column in metric.columns()]
        kinds = [metric.kind for metric in self.metrics]
        for names in (kinds, [*_TAKEN, *columns]):
            name, times = Counter(names).most_common(1)[0]
            if times > 1:
                raise ValueError(f"'{name}' would be measured twice. Remove or rename one.")
        for key, wanted in [("primary", self.primary), ("choose_by", self.choose_by)]:
            if wanted is not None and wanted not in columns:
                raise ValueError(f"{key}: no metric gives '{wanted}'. {suggest(wanted, columns)}")
        for kind in self.limits:
            if kind not in kinds:
                raise ValueError(f"limits: '{kind}' is not in metrics. {suggest(kind, kinds)}")
        return self

    @property
    def primary_column(self) -> str:
        return self.primary or self.metrics[0].columns()[0]

    @property
    def choosing_column(self) -> str:
        return self.choose_by or self.primary_column


class Promote(Settings):
    """Registers each run's best model, and gives it the alias if it beats the alias's holder."""

    name: Annotated[str, AfterValidator(registered_name)]
    alias: str = "champion"
    system: Column | None = None  # None is the one that is chosen on validation

    @field_validator("alias")
    @classmethod
    def _is_one_that_mlflow_takes(cls, alias: str) -> str:
        if not regex.fullmatch(r"(?ai)(?!latest$|v\d+$)[\w-]{1,100}", alias):
            raise ValueError("an alias has letters a-z, digits, _ and -, and is not latest or v1.")
        return alias


class Published(Settings):
    """A paper's results, which are only printed beside the experiment's own."""

    source: str
    systems: dict[str, dict[str, float]] = Field(default_factory=dict)
    data: dict[Literal["target", "pool"], dict[Statistic, float]] = Field(default_factory=dict)
