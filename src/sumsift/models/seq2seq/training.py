"""An encoder-decoder as it is trained: loading it, its lengths, and its pairs as tokens."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
from transformers import PreTrainedModel

from sumsift.core.errors import InputError
from sumsift.models.generation import neutral_config, own_lengths
from sumsift.models.seq2seq import folder
from sumsift.models.seq2seq.embeddings import add_lost_characters
from sumsift.models.seq2seq.folder import TextConfig
from sumsift.models.seq2seq.network import fastest_network
from sumsift.models.seq2seq.settings import Seq2SeqSettings
from sumsift.networks.network import Network
from sumsift.networks.subwords import Subwords
from sumsift.training.data import TrainingJob, summary_lengths
from sumsift.training.distributed import DistributedContext
from sumsift.training.fine_tuning import Trainable, likelihood_loss, train
from sumsift.training.loop import CURVE, TrainingStats
from sumsift.training.pairs import Tokenised

USUAL_SOURCE_TOKENS = 1024  # for a model that states no limit
LONG_T5_SOURCE_TOKENS = 4096  # as it was pretrained
FORCED_TOKENS = 2  # at most so many positions of the decoder hold no token of the summary

log = logging.getLogger(__name__)


class TrainableSeq2Seq(Trainable):
    def __init__(self, model: PreTrainedModel, subwords: Subwords, text_config: TextConfig) -> None:
        self.model, self.subwords, self.text_config = model, subwords, text_config
        self.max_tokens = text_config.max_tokens
        self._wrapper: Any = None
        self._has_frozen_encoder = False

    def tuned_as(self, settings: Seq2SeqSettings, seed: int) -> Self:
        """Freeze the weights that these settings leave alone, and add any adapter."""
        encoder = self.model.get_encoder()
        self._has_frozen_encoder = settings.freeze == "encoder"
        if self._has_frozen_encoder:
            encoder.requires_grad_(False)
            self.pads_documents = False
        if settings.lora:
            from sumsift.training.lora import add_adapter  # only this needs PEFT

            without = set(encoder.modules()) if self._has_frozen_encoder else ()
            self._wrapper = add_adapter(self.model, settings.lora, seed, without)
        return self

    def network(self, context: DistributedContext) -> Network:
        self.model.generation_config = neutral_config(self.model, self.subwords)
        model: torch.nn.Module = self.model
        network = fastest_network(model.to(context.device), context.autocast)
        if context.precision == "bf16":
            _round_frozen_layers(self.model)
        if self._has_frozen_encoder:
            network.keep_encodings()
        return network

    def tokenise(self, documents: Sequence[str], summaries: Sequence[str]) -> Tokenised:
        config, subwords = self.text_config, self.subwords
        end, limit = subwords.tokeniser.eos_token_id, config.summary_tokens
        sources, cut = subwords.sources(documents, config.prefix, config.source_tokens)
        # A summary that is cut gets no end token, which would teach stopping in mid-sentence.
        whole = subwords.split(summaries)
        return sources, [ids[:limit] if len(ids) > limit else [*ids, end] for ids in whole], cut

    def save(self, out: Path) -> None:
        """The whole model, with any adapter added into its weights."""
        model: torch.nn.Module = self.model
        model.to("cpu", torch.float32)
        if self._wrapper:
            self._wrapper.merge_adapter()  # `merge_and_unload` would untie FLAN-T5's embeddings
            self._wrapper.unload()
        folder.save(out, self.model, self.subwords, self.text_config)


def _round_frozen_layers(model: Any) -> None:
    """Autocast would round them to bf16 again at every step."""
    embeddings = model.get_input_embeddings().weight  # which may be the output layer's too
    for layer in model.modules():
        is_frozen = isinstance(layer, torch.nn.Linear) and not layer.weight.requires_grad
        if is_frozen and layer.weight is not embeddings:
            layer.weight.data = layer.weight.data.bfloat16()
        if hasattr(layer, "cast_input_dtype_enabled"):  # PEFT would cast to float32 and back
            layer.cast_input_dtype_enabled = False


def fine_tune(settings: Seq2SeqSettings, job: TrainingJob) -> TrainingStats:
    """Write the kept model and `curve.json`, going on from the job's checkpoints if it can."""
    start = load_trainable(settings, job).tuned_as(settings, job.seed)
    settings = settings.model_copy(update={"learning_rate": settings.rate_or_default()})
    dropout, keep = settings.dropout, settings.keep_weights
    return train(start, likelihood_loss, settings, job, dropout=dropout, keep_weights=keep)


def save_untrained(settings: Seq2SeqSettings, job: TrainingJob) -> None:
    """The pretrained model as it is. The target gives lengths only if the model states none."""
    start = load_trainable(settings, job)
    text_config = start.text_config
    if lengths := own_lengths(start.model.generation_config):
        text_config = replace(text_config, min_tokens=lengths[0], max_tokens=lengths[1])
    folder.save(job.out, start.model, start.subwords, text_config)
    (job.out / CURVE).write_bytes(b"[]")


def load_trained(settings: Seq2SeqSettings, job: TrainingJob) -> TrainableSeq2Seq:
    """The model in `job.start`, at the lengths that it was trained at."""
    assert job.start is not None
    was = folder.read_text_config(job.start)
    limits = was.source_tokens, was.summary_tokens
    start = with_lengths(*folder.load(str(job.start)), job.data.target, was.prefix, *limits)
    return start.tuned_as(settings, job.seed)


def load_trainable(settings: Seq2SeqSettings, job: TrainingJob) -> TrainableSeq2Seq:
    if job.start:
        model, subwords = folder.load(str(job.start))  # it has its language already
    else:
        model, subwords = folder.load(settings.pretrained, settings.language)
        if not settings.language and (code := getattr(subwords.tokeniser, "src_lang", None)):
            log.warning("The model takes every text for %s. Set its `language`.", code)
    if job.data.phases:
        subwords = add_lost_characters(model, subwords, job.data.target)
    limits = settings.source_tokens, settings.summary_tokens
    return with_lengths(model, subwords, job.data.target, settings.prefix_or_default(), *limits)


def with_lengths(
    model: PreTrainedModel,
    subwords: Subwords,
    target: Sequence[Path],
    prefix: str,
    source_tokens: int | None,
    summary_tokens: int | None,
) -> TrainableSeq2Seq:
    """A length that is None follows the model, or the target's summaries."""
    reads, writes = folder.positions(model, "encoder"), folder.positions(model, "decoder")
    if reads and (source_tokens or 0) > reads:
        raise InputError(
            f"source_tokens is {source_tokens}, and '{model.name_or_path}' reads at most {reads}. "
            "Lower it, or leave it out."
        )
    architecture = model.config.model_type
    usual = LONG_T5_SOURCE_TOKENS if architecture == "longt5" else USUAL_SOURCE_TOKENS
    source_tokens = source_tokens or min(reads or usual, subwords.tokeniser.model_max_length)
    lengths = summary_lengths(target, subwords.split, summary_tokens)
    most = min(lengths.max_tokens, writes - FORCED_TOKENS) if writes else lengths.max_tokens
    fewest = min(lengths.min_tokens, most)
    if is_led := architecture == "led":
        folder.attend_globally(model)
    text_config = TextConfig(prefix, source_tokens, most, fewest, most, global_attention=is_led)
    return TrainableSeq2Seq(model, subwords, text_config)
