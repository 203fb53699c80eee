"""A causal model as it is trained. The loss is on the summary and its end token alone."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from sumsift.models.causal import weights
from sumsift.models.causal.chat import Chat
from sumsift.models.causal.network import CausalNetwork
from sumsift.models.causal.settings import CausalSettings
from sumsift.models.saved import write_fields
from sumsift.networks.network import Network
from sumsift.training.data import TrainingJob, summary_lengths
from sumsift.training.distributed import DistributedContext
from sumsift.training.fine_tuning import Trainable, likelihood_loss, train
from sumsift.training.loop import TrainingStats
from sumsift.training.pairs import Tokenised

LENGTHS = "lengths.json"


class TrainableCausal(Trainable):
    def __init__(self, settings: CausalSettings, job: TrainingJob) -> None:
        self._settings, self._target = settings, job.data.target
        self._chat = Chat.load(weights.base_of(settings, job.start))
        self.subwords = self._chat.subwords
        self.max_tokens = _max_tokens(self._chat, self._target)
        with TemporaryDirectory() as scratch:
            settings.save_examples(self._target, Path(scratch))
            self._prompter = settings.prompter(Path(scratch))
        self._model, self._wrapper = weights.load(settings, job.start, self._chat), None
        if settings.lora:
            self._wrapper = weights.with_adapter(self._model, settings.lora, job.start, job.seed)

    def network(self, context: DistributedContext) -> Network:
        if context.precision == "bf16":  # frozen weights take no update, so they need no more
            for weight in self._model.parameters():
                weight.data = weight.data if weight.requires_grad else weight.data.bfloat16()
        return CausalNetwork(self._model.to(context.device), context.autocast)

    def tokenise(self, documents: Sequence[str], summaries: Sequence[str]) -> Tokenised:
        chat, sources, cut = self._chat, [], []
        labels = [chat.label_ids(summary) for summary in summaries]
        for document, ids in zip(documents, labels, strict=True):
            written = max(len(ids) - 1, self.max_tokens)  # SCST samples up to `max_tokens`
            limit = chat.prompt_limit(self._settings.source_tokens, written)
            prompt = self._prompter.prompt(document, limit, partial(chat.size, exact_to=limit))
            sources.append(chat.prompt_ids(prompt.messages))
            cut.append(bool(prompt.lost_characters))
        return sources, labels, cut

    def save(self, out: Path) -> None:
        if self._wrapper:
            weights.save_adapter(self._wrapper, out)
        else:
            weights.save_whole(self._model, self._chat, out)
        self._settings.save_examples(self._target, out)
        write_fields(out / LENGTHS, max_tokens=self.max_tokens)


def fine_tune(settings: CausalSettings, job: TrainingJob) -> TrainingStats:
    start = TrainableCausal(settings, job)
    keep = settings.keep_weights
    return train(start, likelihood_loss, settings, job, dropout=False, keep_weights=keep)


def save_untrained(settings: CausalSettings, job: TrainingJob) -> None:
    """No weights, since they are the base model's."""
    settings.save_examples(job.data.target, job.out)
    most = _max_tokens(Chat.load(settings.pretrained), job.data.target)
    write_fields(job.out / LENGTHS, max_tokens=most)


def _max_tokens(chat: Chat, target: Sequence[Path]) -> int:
    """The default length of a summary. Its headroom leaves half of the context to the prompt."""
    lengths = summary_lengths(target, chat.subwords.split, None)
    if chat.context is None:
        return lengths.max_tokens
    return min(lengths.max_tokens, max(lengths.long_tokens, chat.context // 2))
