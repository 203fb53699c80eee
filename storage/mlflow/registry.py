"""MLflow's model registry. A version is a logged model of the experiment, so it needs no run."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
import regex
from mlflow.models import Model

from sumsift.errors import InputError
from sumsift.models.saved import saved_model
from sumsift.storage.files import digest_of_file, digest_of_value
from sumsift.storage.locations import is_served
from sumsift.storage.mlflow.client import connected, experiment_id

# What summarising imports. sumsift is on no index, so its code goes with the model instead.
REQUIREMENTS = (
    "huggingface-hub",
    "icu4py",
    "mlflow",
    "polars",
    "pydantic",
    "safetensors",
    "sentencex",
    "torch",
    "transformers",
)

_OF_A_KIND = {"causal": ("peft",), "endpoint": ("openai",)}

_DIGEST, _CARD, _CODE = "sumsift.digest", "README.md", "served.py"


@dataclass(frozen=True)
class Version:
    """A version of a registered model."""

    uri: str
    is_new: bool


def register(
    folder: Path, name: str, experiment: str, tags: Mapping[str, str], home: Path
) -> Version:
    """The version of `name` that holds the exported model in `folder`, made if there is none."""
    if not regex.fullmatch(r"\w[\w.+-]{0,99}", name):  # unlike re's, its \w has vowel signs
        fix = "Use at most 100 letters, digits and the marks _ . + -"
        raise InputError(f"'{name}' cannot name a registered model. {fix}")
    digest = _digest(folder)
    with connected(home) as client:
        if same := client.search_model_versions(
            f"name = '{name}' and tag.`{_DIGEST}` = '{digest}'"
        ):
            return Version(f"models:/{name}/{same[0].version}", is_new=False)

        tagged = {**tags, _DIGEST: digest}
        logged = client.create_logged_model(
            experiment_id(client, experiment, home), name.replace(".", "_"), tags=tagged
        )
        with TemporaryDirectory(dir=home, prefix=".sumsift-") as scratch:
            _package(folder, Path(scratch), logged.model_id)
            client.log_model_artifacts(logged.model_id, scratch)
        client.finalize_logged_model(logged.model_id, "READY")

        if not client.search_registered_models(f"name = '{name}'"):
            client.create_registered_model(name)
        # A server wants the id. SQLite would look it up in a new mlflow.db in the working folder.
        model_id = logged.model_id if is_served(home) else None
        made = client.create_model_version(
            name, logged.artifact_location, tags=tagged, model_id=model_id
        )
        return Version(f"models:/{name}/{made.version}", is_new=True)


def _digest(folder: Path) -> str:
    """The digest of a model without its card, which changes with the metrics that were run."""
    paths = [path for path in folder.rglob("*") if path.is_file() and path.name != _CARD]
    return digest_of_value({p.relative_to(folder).as_posix(): digest_of_file(p) for p in paths})


def _package(folder: Path, out: Path, model_id: str) -> None:
    needed = [*REQUIREMENTS, *_OF_A_KIND.get(saved_model(folder).kind, ())]
    # A local version, such as torch's +cpu, is on no index either.
    pins = [f"{name}=={version(name).partition('+')[0]}" for name in needed]
    model = Model(model_id=model_id)
    mlflow.pyfunc.save_model(
        out,
        python_model=Path(__file__).with_name(_CODE),
        artifacts={"model": str(folder)},
        code_paths=[str(files("sumsift"))],
        pip_requirements=pins,
        mlflow_model=model,
    )
    # MLflow notes this machine's paths, which are private.
    flavour = model.flavors[mlflow.pyfunc.FLAVOR_NAME]
    flavour["model_code_path"] = _CODE
    flavour["artifacts"]["model"]["uri"] = flavour["artifacts"]["model"]["path"]
    model.save(out / "MLmodel")
