import ast
import sys
import tomllib

import pytest
from small_experiment import ROOT

import sumsift

SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
MODULES = {
    ".".join([package, *file.relative_to(ROOT / folder).with_suffix("").parts]): file
    for package, folder in SETUP["package-dir"].items()
    for file in (ROOT / folder).rglob("*.py")
}
LAYERS = {
    "storage": 1,
    "tasks": 2,
    "flows": 3,
    "api": 4,
    "auto": 4,
    "__init__": 4,
    "cli": 4,
    "__main__": 4,
}
ON_A_GPU_HOST = {"torch", "transformers", "accelerate", "pyarrow", "pydantic"}
COMING_WITH_THOSE = {"numpy", "safetensors", "tokenizers", "huggingface_hub"}


def layer(module):
    return LAYERS.get([*module.split("."), "__init__"][1], 0)


def imports(module):
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield whole if whole in MODULES else node.module


def test_imports_run_one_way():
    upward = [
        (module, name)
        for module in MODULES
        for name in imports(module)
        if name.startswith("sumsift") and layer(name) > layer(module)
    ]
    assert not upward


@pytest.mark.parametrize(("library", "lowest"), [("mlflow", "storage"), ("prefect", "tasks")])
def test_the_library_is_free_of_servers(library, lowest):
    users = [m for m in MODULES if any(name.split(".")[0] == library for name in imports(m))]
    assert min(map(layer, users)) == LAYERS[lowest]


def test_models_and_training_run_on_a_bare_gpu_host():
    waiting = [m for m in MODULES if m.split(".")[1] in ("models", "training")]
    # These split text into sentences and words, which takes sentencex and Polars.
    waiting.remove("sumsift.models.commonest")
    waiting.remove("sumsift.models.lead")
    waiting.remove("sumsift.models.pointer_generator.model")
    # These need PEFT, scikit-learn or the openai package.
    optional = ("sumsift.models.causal", "sumsift.models.endpoint", "sumsift.models.prompts")
    waiting = [module for module in waiting if not module.startswith(optional)]
    waiting.remove("sumsift.models.seq2seq.engine")  # which only a CPU uses
    seen_as_settings = {"sumsift.models.pointer_generator.model", "sumsift.models.seq2seq.engine"}
    seen, outside = {*waiting, *seen_as_settings}, set()
    while waiting:
        for name in set(imports(waiting.pop())) - seen:
            seen.add(name)
            waiting.append(name) if name in MODULES else outside.add(name.split(".")[0])
    assert outside - set(sys.stdlib_module_names) <= ON_A_GPU_HOST | COMING_WITH_THOSE


def test_every_package_is_installed():
    assert {module.rpartition(".")[0] for module in MODULES} == set(SETUP["packages"])


def test_the_public_names_exist_and_are_documented():
    page = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    for name in sumsift.__all__:
        assert getattr(sumsift, name).__name__ == name
        assert f"`{name}" in page
