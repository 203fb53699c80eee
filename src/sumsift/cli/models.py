"""The commands that put an exported model to work."""

import os
from pathlib import Path
from typing import Annotated

import typer

import sumsift
from sumsift.cli.display import say
from sumsift.cli.files import Document, Encoding, Id, Output

app = typer.Typer()

Folder = Annotated[Path, typer.Argument(help="A folder that `train` or `export` wrote.")]


@app.command()
def summarize(
    model: Folder,
    file: str,
    output: Output,
    document: Document = None,
    id: Id = None,
    encoding: Encoding = None,
    check: Annotated[
        bool,
        typer.Option(
            "--check",
            help="Add each summary's evidence and any doubt. In .xlsx, write a sheet to correct.",
        ),
    ] = False,
) -> None:
    """Apply an exported model to new documents."""
    corpus = {"path": file, "document": document, "id": id, "encoding": encoding}
    rows = sumsift.summarize(model, corpus, output=output, check=check)
    say(f"Wrote {rows.height:,} rows to {output}.")
    if check:
        say(f"Read first those with a doubt: {rows['doubt'].count():,} of them.")
    if check and output.suffix.lower() == ".xlsx":
        say("Write better summaries under 'correction', and give the file to train --corrections.")


@app.command()
def serve(
    model: Folder,
    host: Annotated[
        str, typer.Option(help="Any but a loopback address needs a token in SUMSIFT_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
) -> None:
    """Serve an exported model until Ctrl-C: as a page, as JSON, and to OpenAI's clients."""
    from sumsift.serving.server import serve_model

    serve_model(model.expanduser(), host, port, os.environ.get("SUMSIFT_TOKEN", "").strip(), say)
