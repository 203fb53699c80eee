"""The script that made home.tar.xz, at commit 20342ba and with PYTHONPATH=tests.

It is a record. The archive stands for what users have on their disks, so never make it again.
"""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import mlflow
import polars as pl
import tiny_bert
import torch
import transformers
from tiny_causal import make_causal
from tiny_seq2seq import _t5

from sumsift.corpus.generated import generate

HERE = Path(__file__).resolve().parent
FOLDER = Path("/tmp/sumsift-20342ba")  # MLflow's database and some models name it
MAIN = """\
name: main
seeds: [1, 2]
data:
  target: target.csv
  pool: pool
  split: {validation: 0.2, test: 0.2}
selections:
  sizes: {scorer: kl, n: [4, 8]}
models:
  small:
    {kind: pointer_generator, steps: 10, batch_size: 4, hidden: 4, embedding: 4, vocabulary: 30,
     learning_rate: 0.5, decode: {beams: 2, no_repeat_ngram: 2}}
  t5:
    {kind: seq2seq, pretrained: models/t5, prefix: "summarize: ", steps: 15, batch_size: 4,
     learning_rate: [0.03, 0.02], dropout: false, precision: fp32,
     decode: {beams: [2, 1], no_repeat_ngram: 2}}
systems:
  tuned: {model: t5, train_on: [target]}
  swept: {model: small, train_on: [target, sizes]}
  agreed: {from: tuned, rerank: {candidates: 6, recall_weight: 1.75}}
evaluation: {limit: 4}
"""
KINDS = """\
name: kinds
data:
  target: target.csv
  pool: pool
  unlabelled: inbox.csv
  split: {validation: 0.2, test: 0.2}
selections:
  sizes: {scorer: kl, n: [8]}
labels:
  taught: {by: keywords, limit: 6}
models:
  t5:
    {kind: seq2seq, pretrained: models/t5, steps: 20, batch_size: 4, learning_rate: 0.03,
     dropout: false, precision: fp32, keep_weights: last, source_tokens: 24,
     long_documents: passages, decode: {beams: 1, no_repeat_ngram: 2}}
  llama:
    {kind: causal, pretrained: models/llama, prompt: Shorten, examples: 1, lora: {rank: 2},
     steps: 4, batch_size: 2, learning_rate: 0.02, precision: fp32,
     decode: {beams: 1, max_tokens: 8}}
  mine: {kind: "stored_kinds:Keywords", size: 10}
systems:
  passages: {model: t5, train_on: [target]}
  adapted: {model: t5, first: [sizes], train_on: [target]}
  student: {model: t5, first: {train_on: [taught], epochs: 2}, train_on: [target]}
  faithful:
    from: passages
    scst:
      {steps: 2, batch_size: 2, accumulation: 1, learning_rate: 0.01, precision: fp32,
       reward: {kind: coverage, n: 1}}
  judged:
    from: passages
    rerank:
      {candidates: 6, shortlist: 3, weight: 3, metric: {kind: faithfulness, model: models/nli}}
  lora: {model: llama, train_on: [target]}
  keywords: {model: mine, train_on: [target]}
evaluation: {limit: 4}
promote: {name: notes, system: student}
"""
SERVED = """\
name: served
data:
  target: target.csv
  split: {validation: 0.2, test: 0.2}
models:
  big: {kind: endpoint, url: "URL", model: echo, examples: 1}
systems:
  prompted: {model: big, train_on: []}
evaluation: {limit: 2}
"""
EXPORTED = {
    "main": ["tuned", "swept", "agreed", "lead", "commonest"],
    "kinds": ["adapted", "student", "faithful", "judged", "lora", "keywords"],
    "served": ["prompted"],
}


class Echo(BaseHTTPRequestHandler):
    """An OpenAI-compatible server that replies with the last five words that it was sent."""

    def do_GET(self):
        self.reply({"object": "list", "data": [{"id": "echo", "object": "model"}]})

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        words = request["messages"][-1]["content"].split()
        message = {"role": "assistant", "content": " ".join(words[-5:])}
        self.reply({"choices": [{"index": 0, "finish_reason": "stop", "message": message}]})

    def reply(self, fields):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(fields).encode())


def write_inputs(url):
    pool = generate("generated:pool").select("source", "id", "document", "summary")
    towns = pool.filter(source="other_towns").drop("source")
    target = towns.tail(40).with_columns(desk=pl.int_range(40) // 2)
    target.write_csv("target.csv")
    target.select("id", prediction=pl.col("summary").str.slice(7)).write_csv("outside.csv")
    towns.slice(100, 4).select("id", "document").write_csv("new.csv")
    towns.slice(120, 8).select("id", "document").write_csv("inbox.csv")
    Path("pool").mkdir()
    pl.concat([towns.head(12), towns.tail(8)]).write_ndjson("pool/towns.jsonl")  # with leaks
    others = pool.filter(pl.col("source") != "other_towns")
    others.group_by("source", maintain_order=True).head(10).write_csv("pool/others.csv")
    Path("main.yaml").write_text(MAIN, encoding="utf-8")
    Path("kinds.yaml").write_text(KINDS, encoding="utf-8")
    Path("served.yaml").write_text(SERVED.replace("URL", url), encoding="utf-8")
    shutil.copyfile(HERE / "plugins.py", "stored_kinds.py")
    shutil.copyfile(HERE.parent / "f18e315" / "plugins.py", "stored_plugins.py")
    write_models(target)


def write_models(target):
    words = pl.concat([target["document"], target["summary"]]).str.split(" ").explode()
    common = words.filter(words.is_duplicated()).value_counts().sort("count", words.name)
    model, tokeniser = _t5([*common[words.name].tail(50), "summarize:"])
    model.config.update({"d_model": 8, "d_kv": 4, "d_ff": 16})
    torch.manual_seed(0)
    type(model)(model.config).save_pretrained("models/t5")
    tokeniser.save_pretrained("models/t5")

    config = transformers.AutoConfig.from_pretrained(make_causal("models/llama", context=512))
    config.update({"hidden_size": 8, "head_dim": 4, "intermediate_size": 16})
    config.update({"num_hidden_layers": 1, "tie_word_embeddings": True, "initializer_range": 0.5})
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained("models/llama")

    tiny_bert.MAX_TOKENS = 256
    tiny_bert.save_tiny_bert(transformers.BertForSequenceClassification, "models/nli")
    tiny_bert.save_tiny_bert(transformers.BertForMaskedLM, "models/masked")
    tiny_bert.save_tiny_bert(transformers.BertForQuestionAnswering, "models/answers", "ab")


def sumsift(*lines):
    """The commands run in one process, which imports torch once."""
    code = "import sys; from release.support import cli\n"
    code += "for line in sys.argv[1:]: print(line, cli(line), flush=True)"
    environment = {**os.environ, "SUMSIFT_HOME": "home", "PYTHONDONTWRITEBYTECODE": "1"}
    environment |= {"HF_HUB_OFFLINE": "1", "HF_HOME": "hub"}  # so `train` finds no judge
    subprocess.run([sys.executable, "-P", "-c", code, *lines], check=True, env=environment)


def use_the_release():
    sumsift("train target.csv -o trained --model models/t5 --minutes 1.6")
    lines = ["summarize trained new.csv -o summaries/trained.jsonl"]
    for experiment, systems in EXPORTED.items():
        lines.append(f"run {experiment}.yaml")
        for system in systems:
            lines.append(f"export {experiment}.yaml --system {system} -o exported/{system}")
            lines.append(f"summarize exported/{system} new.csv -o summaries/{system}.jsonl")
    sumsift(*lines)
    # So small a model does not win the alias, and a user may set it.
    mlflow.MlflowClient("sqlite:///home/mlflow.db").set_registered_model_alias(
        "notes", "champion", "1"
    )


def pack():
    # Prefect's database and the logs are large, and name this machine's folders.
    for each in Path("home").iterdir():
        if each.name not in ("store", "results", "replies", "mlflow.db", "mlflow-artifacts"):
            shutil.rmtree(each) if each.is_dir() else each.unlink()
    with closing(sqlite3.connect("home/mlflow.db")) as database:
        database.execute("VACUUM")
    files = (file for file in Path().rglob("*") if file.is_file())
    with tarfile.open(HERE / "home.tar.xz", "w:xz", format=tarfile.GNU_FORMAT, preset=9) as archive:
        for file in sorted(files, key=lambda file: (file.suffix, file.name, file)):
            for private in (HERE, Path(sys.prefix).parent):
                assert str(private).encode() not in file.read_bytes(), file
            entry = tarfile.TarInfo(file.as_posix())
            entry.size = file.stat().st_size
            with file.open("rb") as content:
                archive.addfile(entry, content)
        for folder in sorted(Path("home/store").glob("*/*/")):
            if not any(folder.iterdir()):  # a stage with stats and no files
                entry = tarfile.TarInfo(folder.as_posix())
                entry.type, entry.mode = tarfile.DIRTYPE, 0o755
                archive.addfile(entry)


if __name__ == "__main__":
    FOLDER.mkdir()
    os.chdir(FOLDER)
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        write_inputs(f"http://127.0.0.1:{server.server_port}/v1")
        use_the_release()
    pack()
    shutil.rmtree(FOLDER)
