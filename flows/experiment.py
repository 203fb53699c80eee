"""The flow: every stage of an experiment, as a Prefect task."""

import logging
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from prefect import flow
from prefect.states import State
from prefect.utilities.annotations import quote

from sumsift import progress
from sumsift.storage.store import Artifact, Store
from sumsift.storage.tracking import Tracker
from sumsift.tasks.graph import COMPARE, Graph, Run
from sumsift.tasks.plan import remember
from sumsift.tasks.prefect_tasks import build_stage, track_run, track_verdicts

log = logging.getLogger(__name__)
