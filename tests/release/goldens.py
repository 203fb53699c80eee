"""What each kind of stage gives, with the version that gave it.

A stage whose result changes needs a higher `version`, or users' stores keep serving the old result.
After raising it, or adding a stage to an experiment in golden/, rewrite golden/outputs.json:

    PYTHONPATH=tests .venv/bin/python -m release.goldens

That refuses to record another result under the same version.
"""

import hashlib
import json
import math
import os
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import polars as pl
import torch
from release.internals import built_stages
from release.support import unpack
from safetensors.numpy import load_file

from sumsift.corpus.joining import MOST_APART

FOLDER = Path(__file__).parent / "golden"
FILE = FOLDER / "outputs.json"
REWRITE = "PYTHONPATH=tests .venv/bin/python -m release.goldens"

# Other CPUs add up in another order, and training magnifies that.
RELATIVE, ABSOLUTE = 1e-4, 1e-5
OF_THE_MACHINE = {"device", "precision", "seconds", "transformers_version"}
OF_A_LIBRARY = {"tokenizer.json", "tokenizer_config.json"}  # their layout follows transformers


def observe(folder):
    """Builds the experiments from nothing. Gives kind → stage → golden, and each stage's inputs."""
    unpack(folder)
    for file in FOLDER.glob("*.yaml"):
        shutil.copy(file, folder)
    (folder / "many").mkdir()
    for number in range(MOST_APART + 1):
        (folder / "many" / f"{number}.csv").write_text(f"document,summary\nNote {number}.,Note")
    goldens, inputs, names = {}, {}, {}
    with _on_one_core():
        for file in sorted(folder.glob("*.yaml")):
            for name, needs, settings, out, facts in built_stages(file, folder / "new-home"):
                stage = names[name] = f"{file.stem}: {name}"
                inputs[stage] = [names[need] for need in needs]
                golden = {"versions": dict(_versions(settings)), **fingerprint(out, facts)}
                goldens.setdefault(settings["kind"], {})[stage] = golden
    return goldens, inputs


def fingerprint(folder, facts):
    """A hash of all but the floats, and a few sums of those, which are compared with tolerance."""
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    parts = {file.relative_to(folder).as_posix(): _read(file) for file in files}
    exact, sums = {}, []
    for name, content in {**parts, "": facts}.items():
        floats = []
        exact[name] = _without_floats(content, floats)
        if floats:  # the root keeps large values from hiding small ones; the ramp sees their order
            values = np.sign(floats) * (np.sqrt(np.abs(floats) + 0.01) - 0.1)
            ramp = np.linspace(1, 2, len(values))
            totals = np.maximum(values, 0) @ ramp, np.maximum(-values, 0) @ ramp
            sums += [float(f"{total:.7g}") for total in totals]
    return {"hash": hashlib.sha256(json.dumps(exact).encode()).hexdigest()[:12], "sums": sums}


def unversioned(recorded, observed, inputs):
    """The stages whose result changed, though no version rose in them or in a changed input."""
    old, new = _by_stage(recorded), _by_stage(observed)
    touched, blamed = set(), []
    for stage, needs in inputs.items():  # each comes after its inputs
        differs = stage not in old or not _agree(old[stage], new[stage])
        has_cause = bool(touched.intersection(needs))
        if differs and not has_cause and stage in old and not _rose(old[stage], new[stage]):
            blamed.append(stage)
        if differs or has_cause:
            touched.add(stage)
    return blamed


def stale(recorded, observed):
    old, new = _by_stage(recorded), _by_stage(observed)
    return sorted(old.keys() ^ new.keys()) + [
        stage
        for stage in new
        if stage in old
        and not (
            old[stage]["versions"] == new[stage]["versions"] and _agree(old[stage], new[stage])
        )
    ]


def read(file=FILE):
    return json.loads(file.read_bytes())


def rewrite(observed, inputs, file=FILE):
    recorded = read(file)
    if blamed := unversioned(recorded, observed, inputs):
        sys.exit(f"Another result under the same version: {', '.join(blamed)}. Raise `version`.")
    old, due, kinds = _by_stage(recorded), set(stale(recorded, observed)), []
    for kind, stages in sorted(observed.items()):
        kept = {stage: stages[stage] if stage in due else old[stage] for stage in sorted(stages)}
        lines = (f"    {json.dumps(stage)}: {json.dumps(golden)}" for stage, golden in kept.items())
        kinds.append(f'  "{kind}": {{\n' + ",\n".join(lines) + "\n  }")
    file.write_text("{\n" + ",\n".join(kinds) + "\n}\n", encoding="utf-8")


@contextmanager
def _on_one_core():
    """With models this small, further threads only wait for each other."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with patch.dict(os.environ, SUMSIFT_DEVICE="cpu", SUMSIFT_PROCESSES="1"):
            yield
    finally:
        torch.set_num_threads(threads)


def _by_stage(goldens):
    return {stage: golden for stages in goldens.values() for stage, golden in stages.items()}


def _agree(old, new):
    return old["hash"] == new["hash"] and np.allclose(old["sums"], new["sums"], RELATIVE, ABSOLUTE)


def _rose(old, new):
    return any(number > old["versions"].get(kind, 0) for kind, number in new["versions"].items())


def _versions(settings):
    """The stage's own, and those of its model, scorer, metric or rewards."""
    if isinstance(settings, dict):
        if "fingerprint" in settings:
            yield settings["kind"], int(settings["fingerprint"].partition("-")[0])
        settings = list(settings.values())
    if isinstance(settings, list):
        for part in settings:
            yield from _versions(part)


def _read(file):
    """The content, since the bytes depend on the version of the library that wrote them."""
    if file.name in OF_A_LIBRARY:
        return None
    if file.suffix in (".parquet", ".arrow"):
        read_rows = pl.read_parquet if file.suffix == ".parquet" else pl.read_ipc
        return read_rows(file.read_bytes()).to_dict(as_series=False)
    if file.suffix == ".safetensors":
        return {name: weights.tolist() for name, weights in load_file(file).items()}
    if file.suffix == ".json":
        return json.loads(file.read_bytes())
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _without_floats(value, floats):
    if isinstance(value, dict):
        keys = sorted(value.keys() - OF_THE_MACHINE)
        return {key: _without_floats(value[key], floats) for key in keys}
    if isinstance(value, list | tuple):
        return [_without_floats(each, floats) for each in value]
    if isinstance(value, float) and math.isfinite(value):
        floats.append(value)
        return 0.0
    return value


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        rewrite(*observe(Path(scratch)))
    print(f"Wrote {FILE}.")
