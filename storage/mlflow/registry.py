"""MLflow's model registry. A version is a logged model of the experiment, so it needs no run."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
import polars as pl
from mlflow.models import Model
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

from sumsift.core.files import digest_of_file, digest_of_value
from sumsift.experiment.evaluation import registered_name
from sumsift.storage.locations import is_served
from sumsift.storage.mlflow.client import connected, experiment_id
from sumsift.storage.mlflow.requirements import requirements_of

_DIGEST, _CARD, _CODE = "sumsift.digest", "README.md", "served.py"
_SEEN = "seen-v1.parquet"  # the number is that of its format


@dataclass(frozen=True)
class Version:
    """A version of a registered model."""

    name: str
    number: int
    is_new: bool = False

    @property
    def uri(self) -> str:
        return f"models:/{self.name}/{self.number}"


def register(
    folder: Path, name: str, experiment: str, tags: Mapping[str, str], seen: pl.Series, home: Path
) -> Version:
    """The version of `name` that holds the exported model in `folder`, made if there is none.

    `seen` holds the digests of the documents that went into the model.
    """
    name, digest = registered_name(name), _digest(folder)
    with connected(home) as client:
        if same := client.search_model_versions(
            f"name = '{name}' and tag.`{_DIGEST}` = '{digest}'"
        ):
            return Version(name, int(same[0].version))

        tagged = {**tags, _DIGEST: digest}
        logged = client.create_logged_model(
            experiment_id(client, experiment, home), name.replace(".", "_"), tags=tagged
        )
        with TemporaryDirectory(dir=home, prefix=".sumsift-") as scratch:
            _package(folder, Path(scratch), logged.model_id)
            seen.to_frame().write_parquet(Path(scratch, _SEEN))
            client.log_model_artifacts(logged.model_id, scratch)
        client.finalize_logged_model(logged.model_id, "READY")

        if not client.search_registered_models(f"name = '{name}'"):
            client.create_registered_model(name)
        # A server wants the id. SQLite would look it up in a new mlflow.db in the working folder.
        model_id = logged.model_id if is_served(home) else None
        made = client.create_model_version(
            name, logged.artifact_location, tags=tagged, model_id=model_id
        )
        return Version(name, int(made.version), is_new=True)


def holder_of(name: str, alias: str, home: Path) -> Version | None:
    with connected(home) as client:
        number = client.get_registered_model(name).aliases.get(alias)
    return Version(name, int(number)) if number else None


def set_alias(version: Version, alias: str, home: Path) -> None:
    with connected(home) as client:
        client.set_registered_model_alias(version.name, alias, str(version.number))


def download(version: Version, out: Path, home: Path) -> tuple[Path, pl.Series | None]:
    """Its exported folder, and the documents that it has seen, if it was registered with them."""
    with connected(home) as client:
        uri = client.get_model_version_download_uri(version.name, str(version.number))
        files = get_artifact_repository(uri, tracking_uri=client.tracking_uri)
        package = Path(files.download_artifacts("", str(out)))
    seen = pl.read_parquet(package / _SEEN).to_series() if (package / _SEEN).exists() else None
    return package / "artifacts" / "model", seen


def note(version: Version, key: str, home: Path, text: str | None = None) -> str | None:
    """A tag of the version, which is first set to `text` if that is given."""
    with connected(home) as client:
        if text:
            client.set_model_version_tag(version.name, str(version.number), key, text)
        tags: dict[str, str] = client.get_model_version(version.name, str(version.number)).tags
    return tags.get(key)


def _digest(folder: Path) -> str:
    """The digest of a model without its card, which changes with the metrics that were run."""
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name != _CARD]
    return digest_of_value({p.relative_to(folder).as_posix(): digest_of_file(p) for p in paths})


def _package(folder: Path, out: Path, model_id: str) -> None:
    model = Model(model_id=model_id)
    mlflow.pyfunc.save_model(
        out,
        python_model=Path(__file__).with_name(_CODE),
        artifacts={"model": str(folder)},
        code_paths=[str(files("sumsift"))],  # since no index has sumsift
        pip_requirements=requirements_of(folder),
        mlflow_model=model,
    )
    # MLflow notes this machine's paths, which are private.
    flavour = model.flavors[mlflow.pyfunc.FLAVOR_NAME]
    flavour["model_code_path"] = _CODE
    flavour["artifacts"]["model"]["uri"] = flavour["artifacts"]["model"]["path"]
    model.save(out / "MLmodel")
