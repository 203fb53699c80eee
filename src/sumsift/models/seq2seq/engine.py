"""Greedy and beam search in CTranslate2, which on a CPU is faster than transformers."""

import logging
from tempfile import TemporaryDirectory
from typing import Any

import ctranslate2
import torch
from ctranslate2.converters import TransformersConverter
from transformers import GenerationConfig

from sumsift.networks.subwords import Subwords

MOST_ROWS = 64  # it drops a finished row from its batch, so large batches waste nothing
# At 1, it stops once as many summaries have ended as there are beams, and so favours short ones.
_PATIENCE = 2


class Engine:
    """A loaded model, converted. It takes a second or two."""

    def __init__(self, model: Any, subwords: Subwords, int8: bool) -> None:
        class Converter(TransformersConverter):  # type: ignore[misc]  # the library has no types
            def load_model(self, *_: Any, **__: Any) -> Any:
                return model

            def load_tokenizer(self, *_: Any, **__: Any) -> Any:
                return subwords.tokeniser

        self._tokeniser: Any = subwords.tokeniser
        if model.config.model_type == "bart":  # the converter reads a key that transformers dropped
            model.config.normalize_before = False
        ctranslate2.set_log_level(logging.ERROR)
        with TemporaryDirectory() as converted:
            model.config.save_pretrained(converted)  # all that the converter reads
            Converter(converted).convert(converted, force=True)
            self._translator = ctranslate2.Translator(
                converted,
                compute_type="int8" if int8 else "float32",
                intra_threads=torch.get_num_threads(),
            )

    def write(self, sources: list[list[int]], config: GenerationConfig) -> list[list[int]]:
        """The token ids of each source's summary."""
        as_tokens = self._tokeniser.convert_ids_to_tokens
        forced = config.forced_bos_token_id
        results = self._translator.translate_batch(
            [as_tokens(source) for source in sources],
            None if forced is None else [as_tokens([forced])] * len(sources),
            beam_size=config.num_beams,
            patience=_PATIENCE,
            length_penalty=1 if config.length_penalty is None else config.length_penalty,
            repetition_penalty=config.repetition_penalty or 1,
            no_repeat_ngram_size=config.no_repeat_ngram_size or 0,
            max_input_length=0,
            min_decoding_length=config.min_new_tokens,
            max_decoding_length=config.max_new_tokens - (config.forced_eos_token_id is not None),
        )
        return [self._tokeniser.convert_tokens_to_ids(each.hypotheses[0]) for each in results]
