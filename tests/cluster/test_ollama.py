"""A decoder-only export runs in Ollama by the commands on its card."""

import os
import re
import shlex
import subprocess

import httpx
import polars as pl
from small_experiment import build_all, write_experiment
from topology import HOST, PATH, free_ports, program
from watching import eventually

import sumsift
from sumsift.flows.services.child_process import child_process

TOWNS = ["Leeds", "York", "Bath", "Hull", "Derby", "Ely", "Truro", "Perth", "Wells", "Ripon"]


def report(town):
    return f"The council of {town} met on Monday. It voted to close the old bridge."


def test_it_writes_what_sumsift_writes(tmp_path):
    pairs = {"document": map(report, TOWNS), "summary": (f"{it}: bridge shut" for it in TOWNS)}
    splits = ["train"] * 8 + ["validation", "test"]
    pl.DataFrame(pairs | {"split": splits}).write_csv(tmp_path / "a.csv")
    model = {"kind": "causal", "pretrained": "HuggingFaceTB/SmolLM2-135M-Instruct", "lora": True}
    model |= {"steps": 12, "batch_size": 1, "learning_rate": 0.002, "decode": {"beams": 1}}
    model["prompt"] = 'Shorten """{document}""" {{ .System }}'
    changes = {"seeds": [1], "data": {"target": "a.csv"}, "selections": {}, "models.tiny": model}
    changes["systems"] = {"tuned": {"model": "tiny", "train_on": ["target"]}}
    build_all(file := write_experiment(tmp_path, changes))
    folder = sumsift.export(file, "tuned", tmp_path / "model")
    [expected] = sumsift.summarize(folder, [report("Dover")])["prediction"]
    assert expected == "Dover: bridge shut"

    [port] = free_ports(1)
    own = {"HOME": str(tmp_path), "OLLAMA_HOST": f"{HOST}:{port}", "OLLAMA_NO_CLOUD": "1"}
    card = (folder / "README.md").read_text("utf-8").replace("The text of a document.", "{}")
    with child_process([program("ollama"), "serve"], own, tmp_path / "ollama.log"):
        eventually(lambda: _answers(port))
        for line in re.findall("^ollama .*", card, re.MULTILINE):
            done = subprocess.run(
                shlex.split(line.format(report("Dover"))),
                cwd=folder,
                env=os.environ | own | {"PATH": PATH},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
            assert not done.returncode, done.stderr
    assert done.stdout.strip() == expected


def _answers(port):
    try:
        return httpx.get(f"http://{HOST}:{port}", trust_env=False).is_success
    except httpx.TransportError:
        return False
