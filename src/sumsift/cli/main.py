"""The `sumsift` command. Each command imports what it needs, so that `--help` is quick."""

import gc
import sys

import typer

from sumsift.cli import doctor, experiments, files, models, operations, train
from sumsift.cli.display import complain, displayed
from sumsift.core.allocator import keep_freed_memory
from sumsift.core.disk import full_disk_error
from sumsift.core.errors import InputError, UnavailableError
from sumsift.core.loopback import bypass_proxy
from sumsift.storage.locations import home

FAILURE, MISTAKE = 1, 2

app = typer.Typer(
    help="Find the data that helps your summariser, and show that it does.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(train.app)
app.add_typer(models.app)
app.add_typer(experiments.app)
app.add_typer(files.app)
app.add_typer(operations.app)
app.add_typer(doctor.app)


def main() -> None:
    keep_freed_memory()
    bypass_proxy()
    gc.set_threshold(50_000)  # or importing the large libraries sets off hundreds of collections
    try:
        with displayed():
            app()
    except InputError as error:
        complain(str(error))
        sys.exit(FAILURE if isinstance(error, UnavailableError) else MISTAKE)
    except Exception as error:
        if plain := full_disk_error(error, home()):
            complain(str(plain))
            sys.exit(FAILURE)
        if not (isinstance(error, OSError) and error.filename):
            raise
        complain(f"{error.filename} cannot be used: {error.strerror}.")
        sys.exit(MISTAKE)
    finally:
        gc.freeze()  # or the exit spends a few tenths of a second on collecting garbage
