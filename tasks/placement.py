"""Which stages may leave the process that runs the flow."""

from sumsift.experiment.schema import LEAD
from sumsift.tasks.actions.data import Ingest
from sumsift.tasks.actions.evaluation import Evaluate
from sumsift.tasks.actions.predictions import Generate
from sumsift.tasks.actions.selection import Tokenise
from sumsift.tasks.actions.support import Support
from sumsift.tasks.actions.training import Scst, Train
from sumsift.tasks.stage import Stage

_METRICS_WITHOUT_A_MODEL = ("rouge", "coverage")


def runs_a_model(stage: Stage) -> bool:
    match stage.action:
        case Evaluate(metric=metric) | Support(metric=metric):
            return metric.kind not in _METRICS_WITHOUT_A_MODEL
        case Generate():
            return stage.inputs["model"] != [f"train/{LEAD}"]
    return isinstance(stage.action, Train | Scst)


def works_on_one_file(stage: Stage) -> bool:
    return isinstance(stage.action, Ingest | Tokenise)
