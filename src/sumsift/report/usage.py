"""The part of a model card that says how to run the model, in sumsift and in other tools."""

from collections.abc import Iterator
from pathlib import Path

from sumsift.models.base import Model, SourceLimit
from sumsift.models.causal.model import Causal
from sumsift.models.prompts import PLACEHOLDER
from sumsift.models.seq2seq.model import Seq2Seq
from sumsift.report.wording import listed

_SUMSIFT = """\
## Using it

```sh
sumsift summarize THIS_FOLDER documents.csv -o summaries.csv
sumsift serve THIS_FOLDER
```"""
_TRANSFORMERS = """\
With transformers alone:

```python
from transformers import {loader}, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained("THIS_FOLDER")
model = {loader}.from_pretrained("THIS_FOLDER", dtype="float32")


def summarize(document):
{body}
    return tokenizer.decode(written, skip_special_tokens=True).strip()
```"""
_OLLAMA = """\
With Ollama, if it knows this architecture, in this folder:

```sh
ollama create summariser
ollama run summariser "The text of a document."
```

Ollama rounds the weights to 16 bits and takes the likeliest token each time, with no beams and no
rule on lengths or repetition but the most tokens. So its words may differ."""


def usage(folder: Path, model: Model | None, reranks: bool) -> str:
    """The section as Markdown, for the finished export in `folder`."""
    if not isinstance(model, Seq2Seq | Causal):
        return _SUMSIFT
    code = _causal(folder, model) if isinstance(model, Causal) else _seq2seq(folder)
    if steps := list(_further_steps(model, reranks)):
        likeness = f"sumsift's summaries can differ, since it also {listed(steps)}."
    else:
        likeness = "For plain text, that gives the summaries that sumsift gives."
    likeness += " sumsift reads HTML as its text, and the spelling of a special token as text."
    return "\n\n".join([_SUMSIFT, code, likeness, *[_OLLAMA] * isinstance(model, Causal)])


def _seq2seq(folder: Path) -> str:
    from sumsift.models.seq2seq.folder import read_text_config

    config = read_text_config(folder)
    text = f"{config.prefix!r} + document" if config.prefix else "document"
    lines = [f'inputs = tokenizer({text}, truncation=True, return_tensors="pt")']
    if config.global_attention:
        lines.append('inputs["global_attention_mask"] = inputs["input_ids"] * 0')
        lines.append('inputs["global_attention_mask"][:, 0] = 1')
    return _code("AutoModelForSeq2SeqLM", [*lines, "written = model.generate(**inputs)[0]"])


def _causal(folder: Path, model: Causal) -> str:
    from sumsift.models.causal.chat import Chat

    chat = Chat.load(str(folder))
    special = not chat.tokeniser.chat_template
    lines = [
        f"prompt = {chat.template(model.prompt)!r}",
        f'prompt = prompt.replace("{PLACEHOLDER}", document)',
        f'inputs = tokenizer(prompt, add_special_tokens={special}, return_tensors="pt")',
        'written = model.generate(**inputs)[0, inputs["input_ids"].shape[1] :]',
    ]
    return _code("AutoModelForCausalLM", lines)


def _code(loader: str, lines: list[str]) -> str:
    return _TRANSFORMERS.format(loader=loader, body="\n".join(f"    {line}" for line in lines))


def _further_steps(model: Model, reranks: bool) -> Iterator[str]:
    if isinstance(model, SourceLimit) and model.long_documents == "passages":
        yield "gives the model the best sentences of a long document"
    elif isinstance(model, Causal):
        yield "cuts a document that is too long for the prompt"
    if isinstance(model, SourceLimit) and model.name_speakers:
        yield "gives numbered speakers names while the model reads"
    if isinstance(model, Causal) and model.examples:
        yield "puts the nearest training pairs into the prompt"
    if model.decode.engine != "transformers":
        yield "runs the model in CTranslate2"
    if model.decode.grounded:
        yield "takes out a figure or a name that the document lacks"
    if reranks:
        yield "chooses the best of several candidates"
