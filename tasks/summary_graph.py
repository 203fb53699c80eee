"""The stages that write summaries with a given model, and that score them."""

from collections.abc import Mapping

from sumsift.evaluation.metric import Metric
from sumsift.experiment.options import ModelOptions
from sumsift.experiment.schema import Experiment
from sumsift.models.decoding import Decode
from sumsift.tasks.actions.data import Sample
from sumsift.tasks.actions.evaluation import Evaluate
from sumsift.tasks.actions.predictions import Generate
from sumsift.tasks.data_graph import DataGraph
from sumsift.tasks.runs import label_of
from sumsift.tasks.stage import Stages

LABELS = "labels/"  # before their name, it stands where a split's name does


class SummaryGraph:
    """Adds stages to `stages` as they are asked for. Each method gives the names of stages."""

    def __init__(self, experiment: Experiment, data: DataGraph, stages: Stages) -> None:
        self._experiment, self._evaluation = experiment, experiment.evaluation
        self._data, self._add = data, stages.add

    def rows(self, split: str) -> str:
        """The documents of a split, or those of an entry of `labels`."""
        if split.startswith(LABELS):
            labels = self._experiment.labels[split.removeprefix(LABELS)]
            whole, limit = self._data.documents_to_label(), labels.limit
        else:
            whole, limit = self._data.split(split), self._evaluation.limit
        return self._add(f"sample/{split}", Sample(limit=limit), rows=whole) if limit else whole

    def evaluate(self, label: str, predictions: str, split: str, by: Metric) -> str:
        action = Evaluate(metric=by, limit=self._evaluation.limits.get(by.kind))
        stage = f"evaluate/{label}/{split}/{by.kind}"
        return self._add(stage, action, rows=self.rows(split), predictions=predictions)

    def validate(self, label: str, predictions: str) -> str:
        """The scores that choices are made by."""
        column = self._evaluation.choosing_column
        chooser = next(metric for metric in self._evaluation.metrics if column in metric.columns())
        return self.evaluate(label, predictions, "validation", chooser)

    def validate_models(
        self,
        label: str,
        models: Mapping[int | None, str],
        options: ModelOptions,
        decode: Decode | None = None,
    ) -> list[str]:
        """The validation scores of one option of a system, for each seed."""
        action = Generate(decode=decode or options.decodings[0], needs_device=options.needs_device)
        scores = []
        for seed, model in models.items():
            own, rows = label_of(label, seed), self.rows("validation")
            predictions = self._add(f"generate/{own}/validation", action, rows=rows, model=model)
            scores.append(self.validate(own, predictions))
        return scores
