"""Summarising with a stored model of any kind."""

from collections.abc import Sequence
from pathlib import Path

from sumsift.corpus.sentences import sentences
from sumsift.corpus.words import WordTokeniser
from sumsift.models import lead
from sumsift.models.decoding import Decode


def summarise(folder: Path, documents: Sequence[str], decode: Decode) -> tuple[list[str], int]:
    """The summaries, and how many of the documents were longer than the model reads."""
    if (folder / lead.FILE).exists():
        first = lead.Lead.load(folder)
        return [first.summarise(sentences(document)) for document in documents], 0

    from sumsift.models.device import choose_device

    if not is_seq2seq(folder):
        from sumsift.models.pointer_generator.summariser import PointerGeneratorSummariser

        pointer = PointerGeneratorSummariser.load(folder, WordTokeniser(), choose_device())
        return pointer.summarise(documents, decode), pointer.count_truncated(documents)

    from sumsift.models.seq2seq.summariser import Seq2SeqSummariser

    model = Seq2SeqSummariser.load(folder, choose_device())
    return model.summarise(documents, decode), model.count_truncated(documents)


def is_seq2seq(folder: Path) -> bool:
    return (folder / "generation_config.json").exists()
