"""Sentence embeddings: the mean of an encoder's last hidden states, scaled to length one.

sentence-transformers gives the same vectors, but loads the model itself, without the pinned commit
and the checks of `networks.pretrained`.
"""

from collections.abc import Sequence
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel

from sumsift.core import progress
from sumsift.networks.device import choose_device
from sumsift.networks.pretrained import load_model, load_tokeniser, model_fingerprint

_BATCH_TOKENS = {"cpu": 2048, "other": 32768}
_CHARACTERS_A_TOKEN = 16  # more than any text has on average; it spares tokenising the rest
_ONE_AT_A_TIME = Lock()  # stages run in threads, but one model already uses every core


def fastest_precision() -> str:
    """A GPU is fast enough in float32."""
    is_fast = choose_device() == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16")
    return "bfloat16" if is_fast else "float32"


def encode(texts: Sequence[str], encoder: str, tokens: int, precision: str) -> NDArray[np.float32]:
    """Texts × dimensions, from the first `tokens` of each text."""
    with _ONE_AT_A_TIME, torch.inference_mode(), progress.bar("texts", len(texts)) as advance:
        tokeniser, model = _loaded(encoder, model_fingerprint(encoder), precision, choose_device())
        limit = min(tokens, tokeniser.model_max_length)
        starts = [text[: limit * _CHARACTERS_A_TOKEN] for text in texts]
        ids = tokeniser(starts, truncation=True, max_length=limit)["input_ids"]
        # Batches have little padding, and do not depend on the order of the texts.
        order = sorted(range(len(ids)), key=lambda row: (-len(ids[row]), ids[row]))
        budget = _BATCH_TOKENS.get(model.device.type, _BATCH_TOKENS["other"])
        vectors, done = np.empty((len(ids), model.config.hidden_size), np.float32), 0
        while done < len(ids):
            rows = order[done : done + max(1, budget // max(1, len(ids[order[done]])))]
            batch = tokeniser.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt")
            states = model(**batch.to(model.device)).last_hidden_state  # rows × tokens × dimensions
            sums = (states.float() * batch["attention_mask"][..., None]).sum(dim=1)
            vectors[rows] = torch.nn.functional.normalize(sums).cpu().numpy()
            done += len(rows)
            advance(len(rows))
    return vectors


@lru_cache(maxsize=1)
def _loaded(name: str, fingerprint: str, precision: str, device: str) -> tuple[Any, Any]:
    """Kept, because each file of a pool is a stage. The fingerprint tells an edited folder."""
    tokeniser = load_tokeniser(name)
    tokeniser.padding_side = tokeniser.truncation_side = "right"
    tokeniser.split_special_tokens = True  # a "[SEP]" in a text is just text
    model: Any = load_model(AutoModel, name, dtype=precision)
    return tokeniser, model.to(device)
