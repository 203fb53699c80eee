"""Generation configs that hold only what sumsift chose."""

from copy import deepcopy

from transformers import GenerationConfig, PreTrainedModel

from sumsift.core.errors import InputError
from sumsift.models.decoding import Decode
from sumsift.networks.subwords import Subwords


def neutral_config(model: PreTrainedModel, subwords: Subwords) -> GenerationConfig:
    """An encoder-decoder's special tokens and none of its habits, such as BART's ban on trigrams.

    It must replace the model's own config, from which `generate` fills whatever is left unset.
    """
    own, tokeniser = model.generation_config, subwords.tokeniser
    start = own.bos_token_id if own.decoder_start_token_id is None else own.decoder_start_token_id
    if start is None or tokeniser.eos_token_id is None or tokeniser.pad_token_id is None:
        raise InputError(
            f"the model '{model.name_or_path}' does not name its start, end and padding tokens. "
            "Give it a decoder_start_token_id, and its tokeniser an eos_token and a pad_token."
        )
    return GenerationConfig(
        decoder_start_token_id=start,
        forced_bos_token_id=next(iter(subwords.summary_opening), None),
        eos_token_id=tokeniser.eos_token_id,
        pad_token_id=tokeniser.pad_token_id,
        length_penalty=1.0,
        repetition_penalty=1.0,
        early_stopping=False,
        use_cache=True,
    )


def decoding_config(
    base: GenerationConfig, decode: Decode, default_min: int, default_max: int
) -> GenerationConfig:
    """Our lengths count a summary's own tokens, where transformers counts forced ones too."""
    fewest, most = decode.lengths(default_min, default_max)
    first, last = _forced(base)
    config = deepcopy(base)
    config.do_sample = False
    config.num_beams = decode.beams
    config.no_repeat_ngram_size = decode.no_repeat_ngram
    config.min_length = config.max_length = None
    config.min_new_tokens, config.max_new_tokens = first + fewest, first + most + last
    if decode.length_penalty is not None:
        config.length_penalty = decode.length_penalty
    config.sequence_bias = None  # an export has its own in `base`
    if decode.end_penalty:
        ends = base.eos_token_id if isinstance(base.eos_token_id, list) else [base.eos_token_id]
        config.sequence_bias = [[[end], -float(decode.end_penalty)] for end in ends]
    if decode.beams == 1:  # transformers refuses to save settings that have no effect
        config.length_penalty, config.early_stopping = 1.0, False
    return config


def own_lengths(config: GenerationConfig) -> tuple[int, int] | None:
    """The fewest and most tokens that a pretrained model asks for, if it does."""
    first, last = _forced(config)
    most = config.max_new_tokens or (config.max_length or 1) - 1  # less the start token
    fewest = config.min_new_tokens or (config.min_length or 1) - 1
    return (max(0, fewest - first), most - first - last) if most else None


def _forced(config: GenerationConfig) -> tuple[int, int]:
    return int(config.forced_bos_token_id is not None), int(config.forced_eos_token_id is not None)
