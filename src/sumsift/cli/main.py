"""The `sumsift` command. Each command imports what it needs, so that `--help` is quick."""

import gc
import sys

import typer

from sumsift.allocator import keep_freed_memory
from sumsift.cli import doctor, experiments, files, operations, train
from sumsift.cli.display import complain, displayed
from sumsift.disk import full_disk_error
from sumsift.errors import InputError
from sumsift.storage.locations import home

MISTAKE = 2

app = typer.Typer(
    help="Find the data that helps your summariser, and show that it does.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(train.app)
app.add_typer(experiments.app)
app.add_typer(files.app)
app.add_typer(operations.app)
app.add_typer(doctor.app)


def main() -> None:
    keep_freed_memory()
    gc.set_threshold(50_000)  # or importing the large libraries sets off hundreds of collections
    try:
        with displayed():
            app()
    except InputError as error:
        complain(str(error))
        sys.exit(MISTAKE)
    except Exception as error:
        if plain := full_disk_error(error, home()):
            complain(str(plain))
            sys.exit(1)
        if not (isinstance(error, OSError) and error.filename):
            raise
        complain(f"{error.filename} cannot be used: {error.strerror}.")
        sys.exit(MISTAKE)
