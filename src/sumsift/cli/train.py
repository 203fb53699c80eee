"""The command that needs no experiment file."""

from pathlib import Path
from typing import Annotated

import typer

import sumsift
from sumsift.auto.recipe import Style
from sumsift.cli.display import say
from sumsift.cli.experiments import print_failures
from sumsift.cli.files import Document, Encoding, Id, Split, Summary, SummaryList
from sumsift.storage.locations import FAILURES

app = typer.Typer()


@app.command()
def train(
    target: Annotated[str, typer.Argument(help="Your documents, with their summaries.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="A new folder for the model.")],
    corrections: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SHEET", help="A sheet of `summarize --check`, filled in. May be repeated."
        ),
    ] = None,
    pool: Annotated[
        list[str] | None, typer.Option(help="Other pairs to learn from first. May be repeated.")
    ] = None,
    unlabelled: Annotated[
        list[str] | None,
        typer.Option(help="Documents without summaries, for the teacher. May be repeated."),
    ] = None,
    teacher: Annotated[
        str | None, typer.Option(metavar="URL", help="An OpenAI-compatible server.")
    ] = None,
    teacher_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its model, if it has several.")
    ] = None,
    teacher_key_variable: Annotated[
        str | None, typer.Option(metavar="NAME", help="The variable that holds its key.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="A Hugging Face model or a folder. Default: one that suits."
        ),
    ] = None,
    minutes: Annotated[float, typer.Option(help="About how long to take.")] = 15,
    style: Annotated[
        Style, typer.Option(help="Quote the document's sentences, rewrite, or take the better.")
    ] = "auto",
    group_by: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A column whose rows belong together, as a patient's."),
    ] = None,
    refit: Annotated[
        bool, typer.Option(help="Let the winner learn from the held-out pairs too.")
    ] = True,
    document: Document = None,
    summary: Summary = None,
    id: Id = None,
    split: Split = None,
    encoding: Encoding = None,
    summary_list: SummaryList = None,
) -> None:
    """Train a summariser on your pairs, and say how good it is.

    Given again, it goes on where it stopped, with any change to its experiment.yaml.
    """
    from sumsift.corpus.flags import flags_that_apply

    columns = {"document": document, "summary": summary, "id": id, "split": split}
    pool = pool or []
    corpora = flags_that_apply([target, *pool, *(unlabelled or [])], columns, encoding)
    own, *others = (corpus | {"summary_list": summary_list} for corpus in corpora)
    try:
        sumsift.train(
            own,
            output,
            corrections=flags_that_apply(corrections or [], {}, encoding),
            pool=others[: len(pool)],
            unlabelled=others[len(pool) :],
            model=model,
            teacher=teacher,
            teacher_model=teacher_model,
            teacher_key_variable=teacher_key_variable,
            minutes=minutes,
            style=style,
            group_by=group_by,
            refit=refit,
            explain=say,
        )
    except sumsift.RunFailedError as error:
        raise typer.Exit(print_failures(error.failures, error.folder / FAILURES)) from None
