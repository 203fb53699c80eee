"""How long a pretrained model takes on this machine, measured on the user's own pairs."""

import sys
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from sumsift.models.causal.model import Causal
from sumsift.models.decoding import Decode
from sumsift.models.device import autocast, choose_device
from sumsift.models.network import DocumentIndex
from sumsift.models.sampling import sample_summaries
from sumsift.models.seq2seq.model import Seq2Seq
from sumsift.models.seq2seq.summariser import suits_engine
from sumsift.pretrained import model_config
from sumsift.training.data import TrainingData, TrainingJob
from sumsift.training.distributed import distributed_context
from sumsift.training.dropout import FastDropout
from sumsift.training.fine_tuning import Trainable, log_probabilities, make_optimiser

Pairs = Sequence[tuple[str, str]]

_TOKENS = 8  # written for each document while timing
_DOCUMENTS, _BEAMS, _SAMPLES = 8, 4, 16
_PADDING = 1.15  # a batch of similar lengths, over their mean
_TRANSFORMERS_SEARCH = 2  # a token of its beam search, over one of the sampler that is timed
_SENTENCE_TOKENS = 20
_NLI_PRODUCTS = 28  # the NLI models' time for a sentence, in products of one feed-forward matrix


@dataclass(frozen=True)
class Speed:
    """Seconds on this machine."""

    step: float  # one update on the target's pairs
    reading: float  # encoding one document
    token: float  # writing one token of one beam
    sampled_token: float  # and of one candidate for reranking
    summary_tokens: int  # that nearly all the target's summaries fit in
    mean_summary_tokens: float
    beams: int = Decode().beams
    engine: bool = False  # whether CTranslate2 searches
    checking: float = 0  # `faithfulness` for one summary

    def document(self, candidates: int = 0) -> float:
        """Summarising one document with beam search, and with so many samples beside it."""
        # Beam search goes on until the longest summary of a batch has ended. Samples stop early.
        beams = self.beams * (self.summary_tokens + self.mean_summary_tokens) / 2
        samples = candidates * self.mean_summary_tokens * self.sampled_token
        search = beams * self.token * (1 if self.engine else _TRANSFORMERS_SEARCH)
        return self.reading * (1 + bool(candidates)) + search + samples


class Stopwatch:
    """A loaded model that times its own steps. They spoil its weights for any other use."""

    def __init__(self, settings: Seq2Seq | Causal, target: Sequence[Path]) -> None:
        settings.check()
        self._settings, config = settings, model_config(settings.pretrained)
        job = TrainingJob(TrainingData([target], target, []), 0, Path(), Path(), "cpu")
        self._start: Trainable = settings.trainable(job)
        self._subwords = self._start.subwords
        [self.frame], _, _ = self._start.tokenise([""], ["a"])  # what stands around a document
        self.positions = self._start.source_room
        self.is_t5 = config.get("model_type") == "t5"

    def tokens(self, texts: Sequence[str], quantile: float) -> int:
        return int(np.quantile([len(ids) for ids in self._subwords.split(texts)], quantile))

    def speed(self, pairs: Pairs, source_tokens: int) -> Speed:
        summaries = [summary for _, summary in pairs]
        longest = self.tokens(summaries, 0.95)
        step = self.step(pairs, source_tokens, longest)
        network = self._network
        network.model.eval()
        network.end = -1  # so that every sample has all its tokens
        sources = [self._source(pairs, source_tokens)] * _DOCUMENTS
        is_seq2seq = isinstance(self._settings, Seq2Seq)
        network.autocast = autocast(network.model.device, "auto" if is_seq2seq else "fp32")
        _, sampled_token = self._writing(sources, _SAMPLES if is_seq2seq else _BEAMS)
        network.autocast = nullcontext
        reading, token = self._writing(sources, _BEAMS)
        mean = len(self._typical(summaries, longest)) / _PADDING
        beams = self._settings.decode.beams
        # On other systems, CTranslate2's OpenMP library can clash with PyTorch's.
        engine = is_seq2seq and sys.platform == "linux" and suits_engine(network.model)
        checking = _checking(network.model.device) * max(1, mean / _SENTENCE_TOKENS)
        return Speed(step, reading, token, sampled_token, longest, mean, beams, engine, checking)

    @torch.no_grad()
    def _writing(self, sources: list[list[int]], rows: int) -> tuple[float, float]:
        """The seconds to read a document, and to write a token in one of its rows."""
        network, uniforms = self._network, torch.zeros(len(sources), rows, 1 + _TOKENS)
        reading = _seconds(lambda: network.encode(sources).states.sum().item(), 1)
        encoded = network.encode(sources)
        # The first token takes longer: a causal model reads its prompt then.
        first = _seconds(lambda: sample_summaries(network, encoded, uniforms[..., :1], 1, 1), 2)
        every = _seconds(lambda: sample_summaries(network, encoded, uniforms, 1, 1), 2)
        token = max(every - first, every / 10) / (len(sources) * rows * _TOKENS)
        return (reading + first) / len(sources), token

    def step(self, pairs: Pairs, source_tokens: int, summary_tokens: int) -> float:
        """The seconds of one update on a typical batch of these pairs."""
        rows = self._settings.batch_size
        sources = [self._source(pairs, source_tokens)] * rows
        labels = [self._typical([summary for _, summary in pairs], summary_tokens)] * rows
        with distributed_context(choose_device(), self._settings.precision) as context:
            network = self._network = self._start.network(context)
            model = network.model.train(isinstance(self._settings, Seq2Seq))
            optimiser = make_optimiser(model, self._settings)
            index = DocumentIndex(torch.arange(rows, device=context.device), 1)

            def update() -> None:
                optimiser.zero_grad()
                with FastDropout([0]):
                    states = network.forced_states(network.encode(sources), labels, index)
                (-log_probabilities(network, states, labels).mean()).backward()
                torch.nn.utils.clip_grad_norm_(model.parameters(), 1).item()
                optimiser.step()

            return _seconds(update, 3)

    def _source(self, pairs: Pairs, limit: int) -> list[int]:
        return [*self.frame, *self._typical([document for document, _ in pairs], limit)][:limit]

    def _typical(self, texts: Sequence[str], limit: int) -> list[int]:
        """Token ids, as many as a row of a typical batch has."""
        split = [ids[:limit] for ids in self._subwords.split(texts)]
        return max(split, key=len)[: 1 + int(_PADDING * np.mean([len(ids) for ids in split]))]


def _checking(device: torch.device) -> float:
    """The seconds of `faithfulness` for a sentence, estimated without downloading its models."""
    states, weights = torch.ones(300, 768, device=device), torch.ones(768, 3072, device=device)
    return _NLI_PRODUCTS * _seconds(lambda: (states @ weights)[0, 0].item(), 3)


def _seconds(work: Callable[[], object], times: int) -> float:
    """The fastest of so many runs, since the first one also allocates memory."""
    durations = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        durations.append(time.perf_counter() - started)
    return min(durations)
