"""Summarising with a stored model of any kind."""

import json
from collections.abc import Sequence
from pathlib import Path

from sumsift.errors import InputError
from sumsift.models import lead
from sumsift.models.decoding import Decode
from sumsift.text.sentences import sentences
from sumsift.text.words import WordTokeniser

DECODING, FORMAT_VERSION = "decoding.json", 1


def summarise(folder: Path, documents: Sequence[str], decode: Decode) -> tuple[list[str], int]:
    """The summaries, and how many of the documents were longer than the model reads."""
    if (folder / lead.FILE).exists():
        first = lead.Lead.load(folder)
        return [first.summarise(sentences(document)) for document in documents], 0

    from sumsift.models.device import choose_device

    if not _is_seq2seq(folder):
        from sumsift.models.pointer_generator.summariser import PointerGeneratorSummariser

        pointer = PointerGeneratorSummariser.load(folder, WordTokeniser(), choose_device())
        return pointer.summarise(documents, decode), pointer.count_truncated(documents)

    from sumsift.models.seq2seq.summariser import Seq2SeqSummariser

    model = Seq2SeqSummariser.load(folder, choose_device())
    return model.summarise(documents, decode), model.count_truncated(documents)


def save_decode(folder: Path, decode: Decode) -> None:
    """Make the model in `folder` decode so, in sumsift and in transformers' own `generate`."""
    fields = {"format_version": FORMAT_VERSION, "decode": decode.model_dump()}
    (folder / DECODING).write_text(json.dumps(fields, indent=2), encoding="utf-8")
    if _is_seq2seq(folder):
        from sumsift.models.seq2seq.summariser import Seq2SeqSummariser

        Seq2SeqSummariser.load(folder, "cpu").write_generation_config(folder, decode)


def exported_decode(folder: Path) -> Decode:
    try:
        fields = json.loads((folder / DECODING).read_bytes())
        if fields["format_version"] <= FORMAT_VERSION:
            return Decode.model_validate(fields["decode"])
    except (OSError, ValueError, KeyError, TypeError):
        raise InputError(
            f"{folder} has no usable {DECODING}. Name a folder that `sumsift export` wrote."
        ) from None
    raise InputError(f"{folder} was exported by a newer sumsift. Upgrade sumsift.")


def _is_seq2seq(folder: Path) -> bool:
    return (folder / "generation_config.json").exists()
