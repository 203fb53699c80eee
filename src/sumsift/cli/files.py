"""The commands that work on files, without an experiment or a server."""

from pathlib import Path
from typing import Annotated, Any

import typer

import sumsift
from sumsift.cli.display import say
from sumsift.core.errors import InputError

app = typer.Typer()


def _column(role: str) -> Any:
    text = f"The column of the {role}, if its name is unusual. '' takes none."
    return typer.Option(f"--{role}-column", metavar="NAME", help=text, show_default=False)


Output = Annotated[
    Path, typer.Option("--output", "-o", help="A .parquet, .jsonl, .csv or .xlsx file.")
]
Document = Annotated[str | None, _column("document")]
Summary = Annotated[str | None, _column("summary")]
Id = Annotated[str | None, _column("id")]
Split = Annotated[str | None, _column("split")]
Encoding = Annotated[str | None, typer.Option(help="Of text files, such as cp1252.")]
SummaryList = Annotated[
    str | None,
    typer.Option(
        metavar="KIND",
        help="What a list of summaries is: references, sentences (of one summary), or text.",
    ),
]
Chat = Annotated[bool, typer.Option("--chat", help="Write chat messages, as for TRL or Axolotl.")]
Prompt = Annotated[str | None, typer.Option(help="With --chat, the system message.")]

_SETTINGS = "a name, module:Class, or settings such as"


@app.command()
def ingest(
    path: str,
    output: Output,
    document: Document = None,
    summary: Summary = None,
    id: Id = None,
    split: Split = None,
    encoding: Encoding = None,
    summary_list: SummaryList = None,
    chat: Chat = False,
    prompt: Prompt = None,
) -> None:
    """Turn a file, a folder or a quoted pattern into one file of records, and describe it."""
    columns = {"document": document, "summary": summary, "id": id, "split": split}
    corpus = {"path": path, "encoding": encoding, "summary_list": summary_list, **columns}
    rows = sumsift.ingest(corpus, output, chat=chat, prompt=prompt, explain=say)
    say(f"Wrote {rows:,} rows to {output}.")


@app.command()
def select(
    pool: Annotated[list[str], typer.Option(help="A corpus to choose from. May be repeated.")],
    target: Annotated[str, typer.Option(help="Your own corpus.")],
    n: Annotated[int, typer.Option("-n", help="How many rows to take.")],
    output: Output,
    scorer: Annotated[
        str,
        typer.Option(
            help="pair, classifier, moore_lewis, dsir, kl or random: "
            f"{_SETTINGS} '{{kind: dsir, resample: true}}'."
        ),
    ] = "pair",
    take: Annotated[str, typer.Option(help="top or bottom.")] = "top",
    match: Annotated[str | None, typer.Option(help="ratio or length: as the target's.")] = None,
    seed: Annotated[int, typer.Option(help="For the scorers that draw at random.")] = 1,
    keep_leaks: Annotated[
        bool, typer.Option("--keep-leaks", help="Allow copies of validation and test documents.")
    ] = False,
    keep_duplicates: Annotated[
        bool, typer.Option("--keep-duplicates", help="Allow copies within the selection.")
    ] = False,
    ignore_overlap: Annotated[
        bool, typer.Option("--ignore-overlap", help="Do not compare the target's own splits.")
    ] = False,
    document: Document = None,
    summary: Summary = None,
    id: Id = None,
    split: Split = None,
    encoding: Encoding = None,
    summary_list: SummaryList = None,
    chat: Chat = False,
    prompt: Prompt = None,
) -> None:
    """Choose the rows of a pool that suit a target, best first, and say why.

    A column's name applies to each corpus that has such a column, and the encoding to each that
    is not in UTF-8.
    """
    from sumsift.corpus.flags import flags_that_apply

    columns = {"document": document, "summary": summary, "id": id, "split": split}
    corpora = flags_that_apply([target, *pool], columns, encoding)
    corpora = [corpus | {"summary_list": summary_list} for corpus in corpora]
    rows = sumsift.select(
        corpora[1:],
        corpora[0],
        n,
        scorer=_component(scorer),
        take=take,
        match=match and _component(match),
        seed=seed,
        guards={
            "leaks": not keep_leaks,
            "duplicates": not keep_duplicates,
            "overlap": not ignore_overlap,
        },
        chat=chat,
        prompt=prompt,
        output=output,
        explain=lambda text: say(text + "\n"),
    )
    say(f"Wrote {rows.height:,} rows to {output}.")


@app.command()
def score(
    file: str,
    output: Output,
    metric: Annotated[
        list[str] | None,
        typer.Option(
            "--metric",
            "-m",
            help="rouge (the default), faithfulness, completeness, entailment, feqa, pll or "
            f"coverage: {_SETTINGS} '{{kind: pll, model: my-bert}}'. May be repeated.",
        ),
    ] = None,
    prediction: Annotated[str | None, _column("prediction")] = None,
    document: Document = None,
    summary: Summary = None,
    id: Id = None,
    encoding: Encoding = None,
    summary_list: SummaryList = None,
    references_file: Annotated[
        list[str] | None,
        typer.Option(
            help="A reference on each line, if FILE has a prediction on each. May be repeated."
        ),
    ] = None,
    documents_file: Annotated[str | None, typer.Option(help="Likewise, the documents.")] = None,
) -> None:
    """Add each metric's scores to a file of predictions."""
    from sumsift.evaluation.metric import metric_of, output_names

    metrics = [metric_of(_component(given)) for given in metric or ["rouge"]]
    columns = {"prediction": prediction, "document": document, "summary": summary, "id": id}
    files = {"path": file, "references_file": references_file, "documents_file": documents_file}
    options = {"encoding": encoding, "summary_list": summary_list}
    rows = sumsift.score(files | options | columns, metrics, output=output)
    for name in (name for each in metrics for name in output_names(each).values()):
        mean, undefined = rows[name].mean(), rows[name].null_count()
        value = "–" if mean is None else format(mean, ".4f")
        say(f"{name:24}{value:>8}" + (f"  ({undefined:,} undefined)" if undefined else ""))
    say(f"Wrote {rows.height:,} rows to {output}.")


def _component(given: str) -> Any:
    """A name, or settings in the YAML of an experiment. Plug-ins may lie in the working folder."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    from sumsift.core.plugins import find_plugins_in

    find_plugins_in(Path.cwd())
    try:
        return YAML(typ="safe", pure=True).load(given) if given.lstrip().startswith("{") else given
    except YAMLError:
        raise InputError(f"{given} is not valid YAML. Write {{kind: NAME, KEY: VALUE}}.") from None
