"""What import-linter, whose contracts are in pyproject.toml, does not check."""

import ast
import sys
import tomllib
from collections import Counter

from small_experiment import ROOT

import sumsift

SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
MODULES = {
    ".".join([package, *file.relative_to(ROOT / folder).with_suffix("").parts]): file
    for package, folder in SETUP["package-dir"].items()
    for file in (ROOT / folder).rglob("*.py")
}
ON_A_GPU_HOST = {"torch", "transformers", "accelerate", "pyarrow", "pydantic"}
COMING_WITH_THOSE = {"numpy", "safetensors", "tokenizers", "huggingface_hub", "psutil"}


def imports(module):
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                whole = f"{node.module}.{alias.name}"
                yield whole if whole in MODULES else node.module


def test_no_class_name_stands_for_two_things():
    trees = (ast.parse(file.read_text(encoding="utf-8")) for file in MODULES.values())
    names = Counter(it.name for tree in trees for it in tree.body if isinstance(it, ast.ClassDef))
    assert not [name for name, count in names.items() if count > 1]


def test_models_and_training_run_on_a_bare_gpu_host():
    waiting = [m for m in MODULES if m.split(".")[1] in ("models", "networks", "training")]
    # These split text into sentences and words, which takes sentencex and Polars.
    waiting.remove("sumsift.models.commonest")
    waiting.remove("sumsift.models.lead")
    waiting.remove("sumsift.models.pointer_generator.model")
    # These need PEFT, scikit-learn or an HTTP client.
    optional = (
        "sumsift.models.causal",
        "sumsift.models.endpoint",
        "sumsift.models.prompts",
        "sumsift.models.extract",
    )
    waiting = [module for module in waiting if not module.startswith(optional)]
    on_a_cpu = {"sumsift.models.seq2seq.engine", "sumsift.models.pointer_generator.fused_attention"}
    on_request = {"sumsift.models.pointer_generator.model", "sumsift.training.lora"}
    waiting = list(set(waiting) - on_a_cpu - on_request)
    seen, outside = {*waiting, *on_a_cpu, *on_request}, set()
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
