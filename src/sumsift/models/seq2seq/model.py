"""The model kind `seq2seq`: a pretrained encoder-decoder, fine-tuned."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from tokenizers import Tokenizer

from sumsift.errors import InputError
from sumsift.models.base import Model, SourceLimit, Summariser
from sumsift.models.decoding import Decode
from sumsift.models.seq2seq.characters import addable, lost_in_target
from sumsift.pretrained import ModelName, load_tokeniser, model_config, model_file
from sumsift.rewards.reward import Reward
from sumsift.settings import Size, added
from sumsift.training.data import TrainingJob
from sumsift.training.settings import Dropout, FineTuningSettings, ScstSettings

if TYPE_CHECKING:
    from sumsift.training.fine_tuning import Trainable


class Seq2Seq(FineTuningSettings, SourceLimit, Model):
    supports_untrained: ClassVar[bool] = True
    supports_start: ClassVar[bool] = True
    supports_scst: ClassVar[bool] = True

    pretrained: ModelName = "facebook/bart-base"

    summary_tokens: Size | None = None  # None follows the target's summaries
    prefix: str = ""
    dropout: Dropout = True  # at the pretrained model's own rates
    language: str | None = added(None)  # for a model that labels texts, as mBART does: de_DE

    def check(self) -> None:
        config = model_config(self.pretrained)
        if config.get("is_encoder_decoder"):
            return
        from transformers.models.auto.modeling_auto import (
            MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES as ARCHITECTURES,
        )

        if (architecture := config.get("model_type")) not in ARCHITECTURES:
            raise InputError(
                f"'{self.pretrained}' is a {architecture} model, and the kind seq2seq needs an "
                "encoder-decoder. Set `pretrained` to one, such as google-t5/t5-small, or for a "
                "decoder-only model set `kind: causal`."
            )

    def corrections(self, target: Sequence[Path]) -> dict[str, Any]:
        architecture = model_config(self.pretrained).get("model_type")
        file = model_file(self.pretrained, "tokenizer.json")
        found = {
            "global_attention": architecture == "led",
            "long_source": architecture == "longt5" and not self.source_tokens,
            "added_characters": file
            and target
            and _count_added(file, file.stat().st_ctime_ns, tuple(target)),
        }
        return {name: value for name, value in found.items() if value}

    def readable_characters(self, documents: Sequence[str]) -> int:
        from sumsift.models.subwords import Subwords

        subwords = Subwords(load_tokeniser(self.pretrained))
        room = subwords.room(self.source_tokens or 0) - len(subwords.split([self.prefix])[0])
        return int(room * subwords.characters_per_token(documents))

    def trainable(self, job: TrainingJob) -> "Trainable":
        from sumsift.models.seq2seq.training import load_trainable

        return load_trainable(self, job)

    def train(self, job: TrainingJob) -> dict[str, Any]:
        from sumsift.models.seq2seq.training import fine_tune, save_untrained
        from sumsift.training.processes import in_processes

        if not job.data.phases:
            save_untrained(self, job)
            return {}
        return asdict(in_processes(partial(fine_tune, self, job), job.device))

    def train_scst(self, job: TrainingJob, scst: ScstSettings, reward: Reward) -> dict[str, Any]:
        from sumsift.models.seq2seq.training import load_trained
        from sumsift.training.processes import in_processes
        from sumsift.training.scst import self_critical

        run = partial(self_critical, load_trained, scst, reward, job)
        return asdict(in_processes(run, job.device))

    def load(self, folder: Path, device: str) -> Summariser:
        from sumsift.models.seq2seq.summariser import Seq2SeqSummariser

        return Seq2SeqSummariser.load(folder, device, self.precision)

    def export(self, folder: Path, decode: Decode) -> None:
        from sumsift.models.seq2seq.summariser import Seq2SeqSummariser

        Seq2SeqSummariser.load(folder, "cpu").write_generation_config(folder, decode)


@lru_cache
def _count_added(file: Path, changed: int, target: tuple[Path, ...]) -> int:
    """Remembered while the file stays as it is, since every system and seed asks."""
    try:
        tokeniser = Tokenizer.from_file(str(file))
    except Exception as error:  # the library raises nothing narrower
        raise InputError(f"{file} is damaged: {error}. Get the model again.") from None
    return len(addable(tokeniser, lost_in_target(tokeniser, target)))
