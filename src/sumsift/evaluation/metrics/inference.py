"""Batched inference for the metrics. Torch is imported late, so that naming a metric is quick."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Literal, TypeVar

from sumsift.core import progress
from sumsift.networks.pretrained import load_model, load_tokeniser

Item = TypeVar("Item")
Result = TypeVar("Result")

Precision = Literal["float32", "bfloat16"]  # never chosen from the hardware: it moves scores

KeptModels = dict[tuple[str, ...], tuple[Any, Any]]

_kept: ContextVar[KeptModels] = ContextVar("kept")


@contextmanager
def keeping_models(kept: KeptModels | None = None) -> Iterator[None]:
    """Within it, a model is loaded once. Otherwise each use frees its memory for the next."""
    token = _kept.set(_kept.get({}) if kept is None else kept)
    try:
        yield
    finally:
        _kept.reset(token)


class InferenceModel:
    """A pretrained model on the best device, with its tokeniser."""

    auto_class: str  # its loader in transformers

    def __init__(self, name: str, precision: Precision) -> None:
        import transformers

        from sumsift.networks.device import choose_device

        kept, key = _kept.get({}), (self.auto_class, name, precision)
        if key not in kept:
            loader = getattr(transformers, self.auto_class)
            kept[key] = load_tokeniser(name), load_model(loader, name, dtype=precision)
        self.tokeniser, self.model = kept[key]
        self.tokeniser.padding_side = self.tokeniser.truncation_side = "right"
        self.tokeniser.split_special_tokens = True  # a "[MASK]" or "</s>" in a text is just text
        self.model.to(choose_device()).requires_grad_(False)
        self.precision = precision
        # Padding included. Larger batches make a CPU no faster.
        self.batch_tokens = 2048 if self.model.device.type == "cpu" else 16384

    @property
    def max_tokens(self) -> int:
        """The longest input that the model takes."""
        stated: int = self.tokeniser.model_max_length
        positions: int = getattr(self.model.config, "max_position_embeddings", 512)
        # Not every tokeniser states a limit. RoBERTa's first two positions are not for tokens.
        return stated if stated <= positions else positions - 2

    def lengths(self, texts: Sequence[str]) -> list[int]:
        """The number of tokens in each text, without special ones."""
        return [
            len(self.tokeniser.encode(text, add_special_tokens=False, verbose=False))
            for text in texts
        ]

    def encode(self, *texts: Sequence[str], **options: Any) -> Any:
        """A padded batch of texts, or of pairs, on the model's device."""
        batch = self.tokeniser(*map(list, texts), padding=True, return_tensors="pt", **options)
        return batch.to(self.model.device)

    def in_batches(
        self,
        run: Callable[[list[Item]], Sequence[Result]],
        items: Sequence[Item],
        lengths: Sequence[int],
        unit: str,
    ) -> list[Result]:
        """What `run` gives for each item, in order. A batch holds items of similar length."""
        from sumsift.networks.device import inference_kernels

        # In bfloat16 the shape of a batch shows in the rounding, so each item runs alone.
        budget = self.batch_tokens if self.precision == "float32" else 0
        order = sorted(range(len(items)), key=lambda index: -lengths[index])
        results: dict[int, Result] = {}
        with progress.bar(unit, len(items)) as advance, inference_kernels():
            while (start := len(results)) < len(order):
                size = max(1, budget // max(1, lengths[order[start]]))
                batch = order[start : start + size]
                results.update(zip(batch, run([items[index] for index in batch]), strict=True))
                advance(len(batch))
        return [results[index] for index in range(len(items))]
