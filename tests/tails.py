"""An experiment whose models train at once: each writes the last words of a document."""

import json

from rivals import reports

TAIL = """
import json
import sumsift

class Tail(sumsift.Model):
    words: int
    lexicon: str = ""

    def train(self, job):
        (job.out / "words.json").write_text(json.dumps(self.words))

    def load(self, folder, device):
        return Writer(json.loads((folder / "words.json").read_text()))

class Writer(sumsift.Summariser):
    def __init__(self, words):
        self.words = words

    def summarise(self, documents, decode):
        return [" ".join(document.split()[-self.words:]) for document in documents]
"""


def write_tails(folder, words, rows=None, **sections):
    """A system `last_N` for each number of words. Most summaries are the last seven or eight."""
    (folder / "tail.py").write_text(TAIL, encoding="utf-8")
    (reports() if rows is None else rows).write_csv(folder / "reports.csv")
    experiment = {
        "name": "reports",
        "data": {"target": "reports.csv"},
        "models": {f"m{n}": {"kind": "tail:Tail", "words": n} for n in words},
        "systems": {f"last_{n}": {"model": f"m{n}", "train_on": ["target"]} for n in words},
    }
    experiment["systems"] |= sections.pop("systems", {})
    file = folder / "reports.yaml"
    file.write_text(json.dumps(experiment | sections), encoding="utf-8")
    return file
