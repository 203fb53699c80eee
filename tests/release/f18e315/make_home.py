"""The script that made home.tar.xz, at commit f18e315 and with PYTHONPATH=tests.

It is a record. The archive stands for what users have on their disks, so never make it again.
"""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import tiny_bert
import torch
import transformers
from tiny_seq2seq import _t5

from sumsift.corpus.generated import generate

HERE = Path(__file__).resolve().parent
MAIN = """\
name: main
seeds: [1, 2]
data:
  target: target.csv
  pool: [pool, "generated:target"]
  split: {validation: 0.2, test: 0.2}
selections:
  sizes: {scorer: kl, n: [4, 8]}
  chance: {scorer: random, n: 6}
  own: {scorer: "stored_plugins:LikeLength", n: 6}
models:
  small:
    {kind: pointer_generator, steps: 10, batch_size: 4, hidden: 4, embedding: 4, vocabulary: 30,
     learning_rate: 0.5, decode: {beams: 2, no_repeat_ngram: 2}}
  t5:
    {kind: seq2seq, pretrained: models/t5, prefix: "summarize: ", steps: 6, batch_size: 4,
     learning_rate: 0.02, dropout: false, precision: fp32, decode: {beams: 2, no_repeat_ngram: 2}}
systems:
  alone: {model: small, train_on: [target]}
  swept: {model: small, train_on: [target, sizes]}
  phased: {model: small, train_on: [[pool], [target, chance]]}
  untrained: {model: t5, train_on: []}
  tuned:
    model: t5
    train_on: [target, own]
    keep: {metric: {kind: "stored_plugins:Fits", characters: 30}}
  faithful:
    from: tuned
    scst:
      {steps: 2, batch_size: 2, accumulation: 1, learning_rate: 0.01, precision: fp32,
       reward: {kind: mix, parts: [{reward: {kind: coverage, n: 1}},
                                   {reward: {kind: "stored_plugins:KnownNumbers", penalty: 0.25}},
                                   {reward: "stored_plugins:SharedSubwords", weight: 0.5}]}}
  outside: {predictions: outside.csv}
evaluation:
  metrics: [rouge, {kind: "stored_plugins:Fits", characters: 30}]
  limit: 5
"""
SCORERS = """\
name: scorers
data:
  target: target.csv
  pool: pool
  split: {validation: 0.2, test: 0.1, seed: 3, group_by: desk}
guards: {leaks: false, duplicates: false}
selections:
  pair: {n: 6}
  classifier: {scorer: classifier, n: 6, take: bottom}
  moore_lewis: {scorer: moore_lewis, n: 6, match: ratio}
  dsir: {scorer: {kind: dsir, resample: true}, n: 6, match: length}
evaluation:
  metrics:
    - {kind: faithfulness, model: models/nli}
    - {kind: entailment, model: models/nli}
    - {kind: pll, model: models/masked}
    - {kind: feqa, question_model: models/t5, answer_model: models/answers}
    - {kind: coverage, tokeniser: models/t5}
  limits: {feqa: 1, pll: 2}
  lead_sentences: 1
"""


def write_inputs():
    pool = generate("generated:pool").select("source", "id", "document", "summary")
    towns = pool.filter(source="other_towns").drop("source")
    target = towns.tail(40).with_columns(desk=pl.int_range(40) // 2)
    target.write_csv("target.csv")
    target.select("id", prediction=pl.col("summary").str.slice(7)).write_csv("outside.csv")
    towns.slice(100, 4).select("id", "document").write_csv("new.csv")
    Path("pool").mkdir()
    pl.concat([towns.head(12), towns.tail(8)]).write_ndjson("pool/towns.jsonl")  # with leaks
    others = pool.filter(pl.col("source") != "other_towns")
    others.group_by("source", maintain_order=True).head(10).write_csv("pool/others.csv")
    Path("main.yaml").write_text(MAIN, encoding="utf-8")
    Path("scorers.yaml").write_text(SCORERS, encoding="utf-8")
    shutil.copyfile(HERE / "plugins.py", "stored_plugins.py")

    words = pl.concat([target["document"], target["summary"]]).str.split(" ").explode()
    common = words.filter(words.is_duplicated()).value_counts().sort("count", words.name)
    model, tokeniser = _t5([*common[words.name].tail(50), "summarize:"])
    model.config.update({"d_model": 8, "d_kv": 4, "d_ff": 16})
    torch.manual_seed(0)
    type(model)(model.config).save_pretrained("models/t5")
    tokeniser.save_pretrained("models/t5")
    tiny_bert.MAX_TOKENS = 256
    tiny_bert.save_tiny_bert(transformers.BertForSequenceClassification, "models/nli")
    tiny_bert.save_tiny_bert(transformers.BertForMaskedLM, "models/masked")
    tiny_bert.save_tiny_bert(transformers.BertForQuestionAnswering, "models/answers", "ab")


def sumsift(line):
    environment = {**os.environ, "SUMSIFT_HOME": "home", "PYTHONDONTWRITEBYTECODE": "1"}
    subprocess.run([sys.executable, "-m", "sumsift", *line.split()], check=True, env=environment)


def main():
    write_inputs()
    sumsift("run main.yaml")
    sumsift("run scorers.yaml")
    for system in ("swept", "untrained", "tuned", "faithful", "lead"):
        sumsift(f"export main.yaml --system {system} -o exported/{system}")
        sumsift(f"summarize exported/{system} new.csv -o summaries/{system}.jsonl")

    # The databases and logs are large, and name this folder.
    for each in Path("home").iterdir():
        if each.name not in ("store", "results"):
            shutil.rmtree(each) if each.is_dir() else each.unlink()
    files = (file for file in Path().rglob("*") if file.is_file())
    with tarfile.open(HERE / "home.tar.xz", "w:xz", format=tarfile.GNU_FORMAT, preset=9) as archive:
        for file in sorted(files, key=lambda file: (file.name, file)):
            assert str(Path.cwd()).encode() not in file.read_bytes(), file
            entry = tarfile.TarInfo(file.as_posix())
            entry.size = file.stat().st_size
            with file.open("rb") as content:
                archive.addfile(entry, content)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
