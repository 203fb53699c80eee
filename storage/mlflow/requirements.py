"""The requirements of a registered model, at the versions that are installed."""

from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from sumsift.core.plugins import imports_in

_NOT_NEEDED = {"prefect", "sumsift"}  # a model runs no flow, and it holds sumsift's code


def requirements_of(folder: Path) -> list[str]:
    """What sumsift declares, and the libraries that a custom kind's code in `folder` imports.

    MLflow's own inference misses a library that is imported only for some settings or documents.
    """
    declared = map(Requirement, metadata.requires("sumsift") or ())
    needed = [each for each in declared if not each.marker or each.marker.evaluate()]
    for file in folder.glob("*.py"):
        libraries = metadata.packages_distributions()
        for module in imports_in(file.read_bytes(), ""):
            needed += map(Requirement, libraries.get(module.partition(".")[0], ()))
    return sorted({_pinned(each) for each in needed if each.name not in _NOT_NEEDED})


def _pinned(requirement: Requirement) -> str:
    extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
    version = metadata.version(requirement.name).partition("+")[0]  # no index has torch's +cpu
    return f"{canonicalize_name(requirement.name)}{extras}=={version}"
