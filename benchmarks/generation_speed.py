"""Writing summaries with an exported t5-small, beside transformers' `generate` and CTranslate2.

    python benchmarks/generation_speed.py MODEL PAIRS.parquet [--documents N]

Every way reads the same tokens, stops at the same length, and is timed without loading the model.
CTranslate2 runs only on a CPU.
"""

import argparse
import time
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from sumsift.core.allocator import keep_freed_memory
from sumsift.models.decoding import LEAST_TOKENS, Decode
from sumsift.models.seq2seq.summariser import Seq2SeqSummariser
from sumsift.networks.device import choose_device
from sumsift.networks.sampling import TEMPERATURE, TOP_K
from sumsift.text.rouge import rouge_f

BATCH_SIZE, SAMPLES, MOST_TOKENS = 16, 8, 64
LENGTHS = {"min_new_tokens": LEAST_TOKENS, "max_new_tokens": MOST_TOKENS}
DEVICE = choose_device()
ENGINES = ["transformers"] + ["ctranslate2", "ctranslate2_int8"] * (DEVICE == "cpu")
Write = Callable[[list[str]], list[list[str]]]  # each document's summaries


class Peers:
    """The two libraries, as their own docs use them."""

    def __init__(self, folder: Path, prefix: str, source_tokens: int) -> None:
        self.tokeniser = AutoTokenizer.from_pretrained(folder)
        self.model = AutoModelForSeq2SeqLM.from_pretrained(folder).to(DEVICE)
        self.folder, self.prefix = folder, prefix
        self.cut = {"truncation": True, "max_length": source_tokens}

    @cached_property
    def translator(self) -> Any:
        import ctranslate2

        ctranslate2.set_random_seed(0)
        with TemporaryDirectory() as converted:
            converter = ctranslate2.converters.TransformersConverter(str(self.folder))
            converter.convert(converted, force=True)
            return ctranslate2.Translator(
                converted, compute_type="float32", intra_threads=torch.get_num_threads()
            )

    def generate(self, documents: list[str], **options: object) -> list[list[str]]:
        found = []
        for start in range(0, len(documents), BATCH_SIZE):
            texts = [self.prefix + text for text in documents[start : start + BATCH_SIZE]]
            inputs = self.tokeniser(texts, padding=True, return_tensors="pt", **self.cut)
            ids = self.model.generate(**inputs.to(DEVICE), **LENGTHS, **options)
            written = self.tokeniser.batch_decode(ids, skip_special_tokens=True)
            each = len(written) // len(texts)
            found += [written[n : n + each] for n in range(0, len(written), each)]
        return found

    def sample_in_ctranslate2(self, documents: list[str]) -> list[list[str]]:
        ids = self.tokeniser([self.prefix + text for text in documents], **self.cut)["input_ids"]
        results = self.translator.translate_batch(
            list(map(self.tokeniser.convert_ids_to_tokens, ids)),
            max_batch_size=BATCH_SIZE,
            beam_size=1,
            num_hypotheses=SAMPLES,
            sampling_topk=TOP_K,
            sampling_temperature=TEMPERATURE,
            max_decoding_length=MOST_TOKENS,
        )
        return [list(map(self.tokeniser.convert_tokens_to_string, r.hypotheses)) for r in results]


def ways(folder: Path) -> dict[str, dict[str, Write]]:
    """For each task, its ways. The first is the baseline."""
    ours = Seq2SeqSummariser.load(folder, DEVICE, "auto")
    peers = Peers(folder, ours.text_config.prefix, ours.text_config.source_tokens)

    def search(documents: list[str], **settings: object) -> list[list[str]]:
        return [
            [it] for it in ours.summarise(documents, Decode(max_tokens=MOST_TOKENS, **settings))
        ]

    found: dict[str, dict[str, Write]] = {
        task: {"generate": partial(peers.generate, num_beams=beams)}
        | {f"engine: {engine}": partial(search, beams=beams, engine=engine) for engine in ENGINES}
        for task, beams in {"greedy": 1, "four beams": 4}.items()
    }
    sampling = {"do_sample": True, "top_k": TOP_K, "temperature": TEMPERATURE, "num_beams": 1}
    found["eight samples"] = {
        "generate": partial(peers.generate, num_return_sequences=SAMPLES, **sampling),
        "sumsift": lambda texts: ours.candidates(texts, Decode(max_tokens=MOST_TOKENS), SAMPLES),
    } | ({"CTranslate2": peers.sample_in_ctranslate2} if DEVICE == "cpu" else {})
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--documents", type=int, default=128)
    given = parser.parse_args()
    keep_freed_memory()
    torch.manual_seed(0)
    rows = pl.read_parquet(given.pairs).head(given.documents)
    rows = rows.sort(pl.col("document").str.len_chars())
    documents = rows["document"].to_list()
    for task, own in ways(given.model).items():
        seconds = []
        for name, write in own.items():
            write(documents[:1])  # which converts the model, where that is needed
            started = time.perf_counter()
            written = write(documents)
            seconds.append(time.perf_counter() - started)
            pairs = zip(rows["summary"], written, strict=True)
            rouge = mean(rouge_f(ref, text, "rouge1") for ref, texts in pairs for text in texts)
            ratio = seconds[0] / seconds[-1]
            print(f"{task}, {name}: {ratio:.2f} times, ROUGE-1 {100 * rouge:.2f}", flush=True)


if __name__ == "__main__":
    main()
