"""Tiny real BART and T5 models with their tokenisers, made without a download."""

import json
import random
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

ARCHITECTURES = ("bart", "t5")
WORDS = "ant bee cat dog eel fox gnu hen ibis jay koi lark mole newt owl pig ram seal toad yak"


def make_tiny(folder, architecture, texts) -> Path:
    """Save a model with seeded random weights, and a tokeniser that knows the words of `texts`."""
    folder = Path(folder)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        model, tokeniser = {"bart": _bart, "t5": _t5}[architecture](list(texts))
    model.save_pretrained(folder)
    tokeniser.save_pretrained(folder)
    return folder


def make_pairs(count, seed=0):
    """Documents of 8 to 16 words, each summarised by its first 3 to 6."""
    rng = random.Random(seed)
    documents = [rng.choices(WORDS.split(), k=rng.randint(8, 16)) for _ in range(count)]
    return [(" ".join(words), " ".join(words[: rng.randint(3, 6)])) for words in documents]


def write_pairs(file, pairs) -> Path:
    columns = {"document": [pair[0] for pair in pairs], "summary": [pair[1] for pair in pairs]}
    schema = pa.schema(dict.fromkeys(columns, pa.string()))
    pq.write_table(pa.table(columns, schema=schema), file)
    return Path(file)


def _bart(texts):
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    trainer = trainers.BpeTrainer(vocab_size=500, special_tokens=special, show_progress=False)
    learner.train_from_iterator(texts, trainer)
    learnt = json.loads(learner.to_str())["model"]
    tokeniser = transformers.BartTokenizer(
        vocab=learnt["vocab"], merges=list(map(tuple, learnt["merges"])), add_prefix_space=True
    )
    config = transformers.BartConfig(
        vocab_size=len(tokeniser),
        d_model=32,
        max_position_embeddings=128,
        init_std=0.1,
        **{
            f"{side}_{name}": size
            for side in ("encoder", "decoder")
            for name, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 64}.items()
        },
    )
    model = transformers.BartForConditionalGeneration(config)
    # The defaults that facebook/bart-base ships, and that must not leak.
    model.generation_config.update(
        num_beams=4, early_stopping=True, no_repeat_ngram_size=3, forced_bos_token_id=0
    )
    return model, tokeniser


def _t5(texts):
    words = Counter(word for text in texts for word in text.split())
    letters = sorted({letter for word in words for letter in word} | {"▁"})
    vocabulary = [(token, 0.0) for token in ("<pad>", "</s>", "<unk>")]
    vocabulary += [(f"▁{word}", -1.0) for word, _ in words.most_common(400)]
    vocabulary += [(letter, -10.0) for letter in letters]
    tokeniser = transformers.T5Tokenizer(vocab=vocabulary, extra_ids=0)
    config = transformers.T5Config(
        vocab_size=len(tokeniser),
        d_model=32,
        d_kv=16,
        d_ff=64,
        num_layers=1,
        num_heads=2,
        decoder_start_token_id=0,
    )
    return transformers.T5ForConditionalGeneration(config), tokeniser
