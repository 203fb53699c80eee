"""The releases' files, and the command line. Nothing here knows an internal module."""

import gc
import io
import json
import logging
import runpy
import shlex
import sys
import tarfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

RELEASES = Path(__file__).parent  # a folder for each, named for its commit
# 20342ba wrote the whole path of a local model into these, so they are mended as its users would.
_WITH_PATHS = [
    "trained/experiment.yaml",
    "trained/sumsift_train.json",
    "exported/judged/reranking.json",
]


def unpack(folder, release="f18e315"):
    """Experiments, data and plug-ins, with `home`, `exported` and `summaries` made from them."""
    with tarfile.open(RELEASES / release / "home.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    for file in filter(Path.exists, map(folder.joinpath, _WITH_PATHS)):
        text = file.read_text(encoding="utf-8")
        file.write_text(text.replace("/tmp/sumsift-20342ba", str(folder)), encoding="utf-8")
    return folder


def cli(line, status=0):
    """What `python -m sumsift` prints. It runs in this process, so torch is imported only once."""
    out, err, found = io.StringIO(), io.StringIO(), 0
    log, threshold = logging.getLogger("sumsift"), gc.get_threshold()
    handlers, propagate, level = list(log.handlers), log.propagate, log.level
    try:
        arguments = patch.object(sys, "argv", ["sumsift", *shlex.split(line)])
        with arguments, redirect_stdout(out), redirect_stderr(err):
            runpy.run_module("sumsift", run_name="__main__")
    except SystemExit as stop:
        found = stop.code or 0
    finally:
        log.handlers, log.propagate = handlers, propagate
        log.setLevel(level)
        gc.set_threshold(*threshold)
    assert found == status, f"sumsift {line}\n{out.getvalue()}{err.getvalue()}"
    return err.getvalue() if status else out.getvalue()


def plan(file):
    return {step["stage"]: step for step in json.loads(cli(f"plan {file} --json"))}
