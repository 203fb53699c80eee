"""The baseline of true_summaries.py: fine-tuning as a good engineer would script it.

Five epochs at 5e-4 on every given pair, then four beams.

    python benchmarks/plain_script.py GIVEN.parquet TEST.parquet PREDICTIONS.parquet
"""

import sys
from tempfile import TemporaryDirectory

import polars as pl
import torch
from transformers import (
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    Seq2SeqTrainer,
    Seq2SeqTrainingArguments,
)

MODEL, PREFIX = "google-t5/t5-small", "summarize: "
SOURCE_TOKENS, SUMMARY_TOKENS, BATCH_SIZE = 512, 128, 8


def main(given: str, test: str, output: str) -> None:
    tokeniser = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSeq2SeqLM.from_pretrained(MODEL)
    pairs = [
        {
            **tokeniser(PREFIX + document, truncation=True, max_length=SOURCE_TOKENS),
            "labels": tokeniser(summary, truncation=True, max_length=SUMMARY_TOKENS)["input_ids"],
        }
        for document, summary in pl.read_parquet(given)["document", "summary"].rows()
    ]
    with TemporaryDirectory() as scratch:
        arguments = Seq2SeqTrainingArguments(
            scratch,
            num_train_epochs=5,
            learning_rate=5e-4,
            per_device_train_batch_size=BATCH_SIZE,
            train_sampling_strategy="group_by_length",
            use_cpu=not torch.cuda.is_available(),
            bf16=torch.cuda.is_available() or bool(torch.cpu.get_capabilities().get("avx512_bf16")),
            save_strategy="no",
            report_to="none",
            seed=1,
        )
        collator = DataCollatorForSeq2Seq(tokeniser, model)
        trainer = Seq2SeqTrainer(model, arguments, collator, pairs)
        trainer.train()
    model = trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False).eval()

    rows = pl.read_parquet(test).sort(pl.col("document").str.len_chars())
    predictions = []
    for batch in rows.iter_slices(2 * BATCH_SIZE):
        texts = [PREFIX + document for document in batch["document"]]
        inputs = tokeniser(
            texts, truncation=True, max_length=SOURCE_TOKENS, padding=True, return_tensors="pt"
        )
        written = model.generate(
            **inputs.to(model.device), num_beams=4, max_new_tokens=SUMMARY_TOKENS
        )
        predictions += tokeniser.batch_decode(written, skip_special_tokens=True)
    rows.select("id", prediction=pl.Series(predictions)).write_parquet(output)


if __name__ == "__main__":
    main(*sys.argv[1:])
