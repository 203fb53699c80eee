"""A real BERT with random weights, small enough to build in each test, and rows to score."""

import string

import polars as pl
import torch
from transformers import BertConfig, BertTokenizer

NLI_LABELS = ("contradiction", "neutral", "entailment")
MAX_TOKENS = 32


def save_tiny_bert(model_class, folder, labels=NLI_LABELS):
    """Each letter is a token. The weights are large, so that every token moves the output."""
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]
    pieces += [f"##{letter}" for letter in string.ascii_lowercase]
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    BertTokenizer(vocab=vocabulary, model_max_length=MAX_TOKENS).save_pretrained(folder)
    config = BertConfig(
        vocab_size=len(pieces),
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        max_position_embeddings=MAX_TOKENS,
        initializer_range=0.5,
        id2label=dict(enumerate(labels)),
    )
    torch.manual_seed(0)
    model_class(config).save_pretrained(folder)
    return str(folder)


def pairs(*rows):
    return pl.DataFrame(rows, {"document": pl.String, "prediction": pl.String}, orient="row")


def one_by_one(metric, rows):
    return pl.concat(metric.score(row) for row in rows.iter_slices(1))
