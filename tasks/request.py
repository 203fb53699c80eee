"""A stage for another process to build. It holds references, never data."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel

from sumsift.core.errors import InputError
from sumsift.core.plugins import find_plugins_in
from sumsift.core.settings import checked
from sumsift.storage.store import Artifact, Store
from sumsift.tasks.build import Artifacts, build, recipe_of
from sumsift.tasks.stage import Stage


class StageRequest(BaseModel, frozen=True):
    stage: dict[str, Any]  # not yet a Stage, since reading one imports the user's plug-ins
    key: str
    inputs: dict[str, str]  # name of a stage → its key
    store: str
    plugins: Path
    rerun: str | None

    @classmethod
    def of(
        cls, stage: Stage, artifacts: Artifacts, store: Store, plugins: Path, rerun: str | None
    ) -> Self:
        return cls(
            stage=stage.model_dump(mode="json", by_alias=True),
            key=recipe_of(stage, artifacts, store).key,
            inputs={name: artifacts[name].key for name in stage.needs},
            store=store.place,
            plugins=plugins,
            rerun=rerun,
        )

    @property
    def name(self) -> str:
        return str(self.stage["name"])

    def build(self) -> Artifact:
        find_plugins_in(self.plugins)
        stage, store = checked(Stage, self.stage), Store.at(self.store)
        artifacts = {name: self._find(key, store) for name, key in self.inputs.items()}
        if recipe_of(stage, artifacts, store).key != self.key:
            raise InputError(
                "the worker has another version of sumsift, a plug-in, a model or a file than the "
                "machine that planned the run. Give both the same."
            )
        return build(stage, artifacts, store, self.rerun)

    def result(self, store: Store) -> Artifact:
        """What another process has built for it."""
        return replace(self._find(self.key, store), built_now=True)

    def _find(self, key: str, store: Store) -> Artifact:
        if found := store.find(key):
            return found
        raise InputError(
            f"not every machine sees the same store at {self.store}. Put it on S3 with "
            "SUMSIFT_STORE, or on a disk that they all mount at that path."
        )
