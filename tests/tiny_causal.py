"""Tiny real decoder-only models with their tokenisers, made without a download."""

from pathlib import Path

import torch
import transformers
from tiny_seq2seq import WORDS
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

ARCHITECTURES = ("llama", "gpt2")
TEMPLATE = (
    "{% for m in messages %}<|start|>{{ m['role'] }}\n{{ m['content'] }}<|stop|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)


def make_causal(folder, architecture="llama", context=256) -> Path:
    """Llama has a chat template that ends a turn with a token other than `eos`. GPT-2 has none."""
    learner = Tokenizer(models.BPE())
    learner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    learner.decoder = decoders.ByteLevel()
    special = ["<|end|>", "<|start|>", "<|stop|>"]
    trainer = trainers.BpeTrainer(
        vocab_size=500,
        special_tokens=special,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    words = [*WORDS.split(), "user", "assistant", "Summary", "Shorten"]
    learner.train_from_iterator([*words, " " + " ".join(words)], trainer)
    tokeniser = transformers.PreTrainedTokenizerFast(tokenizer_object=learner, eos_token=special[0])
    sizes = {"vocab_size": len(tokeniser), "bos_token_id": None, "eos_token_id": 0}
    sizes |= {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    sizes |= {"max_position_embeddings": context, "initializer_range": 0.2}
    if architecture == "llama":
        tokeniser.chat_template = TEMPLATE
        sizes["intermediate_size"] = 64
    with torch.random.fork_rng():
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(architecture, **sizes)
        model = transformers.AutoModelForCausalLM.from_config(config)
    model.generation_config.update(do_sample=True, repetition_penalty=1.5)  # these must not leak
    model.save_pretrained(folder)
    tokeniser.save_pretrained(folder)
    return Path(folder)
