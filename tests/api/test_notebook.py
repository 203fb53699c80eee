"""The Python interface in a notebook, on a real kernel, and with code that has no file."""

import subprocess
import sys

import nbformat
import pytest
from nbclient import NotebookClient
from small_experiment import SMALL, write_corpora
from watching import Prefect, processes_of

import sumsift
from sumsift.flows.services.servers import prefect_server

SCORER = """
class Longest(sumsift.Scorer):
    def fit(self, corpora):
        return lambda shard: shard.lengths()["document_words"] * SIGN
"""
CELLS = [
    """
import asyncio, os, signal, sys
import pandas as pd, polars as pl, sumsift

def process():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    return dict(os.environ), list(sys.path), handlers

assert asyncio.get_running_loop()
before, SIGN = process(), 1
target = pd.read_csv("target.csv")
pool = pd.read_json("pool/matches.jsonl", lines=True)
""",
    SCORER,
    """
class Short(sumsift.Metric):
    def columns(self):
        return ("short",)

    def score(self, rows):
        if "boom" in rows["prediction"]:
            raise KeyError("boom")
        return rows.select(short=(pl.col("prediction").str.len_chars() < 10_000).cast(float))

class Echo(sumsift.Summariser):
    def summarise(self, documents, decode):
        return [document[:9] for document in documents]

class Start(sumsift.Model):
    def train(self, job):
        pass

    def load(self, folder, device):
        return Echo()
""",
    f"""
experiment = {SMALL!r}
longest = sumsift.select(pool, target, 5, scorer=Longest(), guards=experiment["guards"])
SIGN = -1
shortest = sumsift.select(pool, target, 5, scorer=Longest(), guards=experiment["guards"])
assert longest["score"].min() > 0 > shortest["score"].max()
""",
    """
experiment["seeds"] = [1]
experiment["data"] |= {"target": target, "pool": pool}
experiment["selections"]["top"]["scorer"] = Longest()
experiment["models"]["start"] = Start()
experiment["systems"]["alone"]["model"] = "start"
experiment["evaluation"] = {"metrics": ["rouge", Short()]}
assert not sumsift.plan(experiment)["cached"].all()
first = sumsift.run(experiment)
assert set(first.means.filter(metric="short")["mean"]) == {1}
assert set(first.documents["system"]) == {"lead", "commonest", "alone", "with+top", "references"}
assert sumsift.plan(experiment)["cached"].all()
folder = sumsift.export(experiment, system="alone", output="model")
assert sumsift.summarize(folder, ["The council met. It agreed."])["prediction"][0] == "The counc"
assert process() == before
""",
    """
os.environ["SUMSIFT_HOME"] = os.path.abspath("other")
before = process()
target.assign(prediction="boom").to_csv("boom.csv", index=False)
experiment |= {"name": "v1.2", "selections": {}, "systems": {"boom": {"predictions": "boom.csv"}}}
try:
    sumsift.run(experiment)
except sumsift.RunFailedError as error:
    failed = error
assert [type(error) for error in failed.failures.values()] == [KeyError]
assert failed.result.means.filter(system="lead").equals(first.means.filter(system="lead"))
assert process() == before
""",
]


@pytest.mark.slow
def test_a_notebook_selects_from_a_frame_and_runs_two_experiments(tmp_path, home):
    write_corpora(tmp_path)
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    NotebookClient(notebook).execute(cwd=tmp_path)
    printed = "".join(out.get("text", "") for cell in notebook.cells for out in cell.outputs)
    assert "Traceback" not in printed
    assert "Finished in state" not in printed
    assert not processes_of(home)

    with prefect_server(tmp_path / "other") as server:
        [run] = (prefect := Prefect(server.address)).runs()
        assert (run["name"], run["state_type"]) == ("v1.2", "FAILED")
        assert "compare" in prefect.built(run["id"])


def fingerprint(code):
    program = f"import sumsift\n{code}\nprint(Longest().fingerprint())"
    return subprocess.check_output([sys.executable, "-c", program], text=True)


@pytest.mark.slow
def test_the_key_of_a_class_without_a_file_follows_its_code_and_not_its_process():
    helped = SCORER.replace("SIGN", "sign()") + "def sign(): return int('a' in {'a', 'b', 'c'})"
    first = fingerprint(helped)
    assert fingerprint(f"# a comment\nunused = 3\n{helped}") == first
    assert fingerprint(helped.replace("'a' in", "'z' in")) != first


def test_a_mistake_in_a_mapping_names_its_keys():
    with pytest.raises(sumsift.InputError, match=r"selections\.top\.scorer: .*mean 'kl'"):
        sumsift.plan(SMALL | {"selections": {"top": {"scorer": "kll", "n": 2}}})


def test_dir_lists_the_public_names():
    assert {name for name in dir(sumsift) if not name.startswith("_")} == set(sumsift.__all__)
