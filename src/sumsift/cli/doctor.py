"""The command that checks this machine."""

import os
from typing import Annotated

import typer

from sumsift.cli.display import say
from sumsift.core.errors import InputError
from sumsift.storage.locations import home, is_served, tracking_uri

app = typer.Typer()


@app.command()
def doctor(
    pretrained: Annotated[
        str, typer.Option(help="The seq2seq model to try: a hub name or a folder.")
    ] = "google-t5/t5-small",
    causal: Annotated[
        str, typer.Option(help="The causal model to try, with LoRA.")
    ] = "HuggingFaceTB/SmolLM2-135M-Instruct",
    steps: Annotated[int, typer.Option(min=1, help="Updates of each model.")] = 20,
) -> None:
    """Check the device, disk and servers, and time a short run of each kind of model."""
    from sumsift.cli.diagnosis import machine, server_problem, try_model
    from sumsift.core.settings import checked
    from sumsift.flows.services import daemon
    from sumsift.models.causal.model import Causal
    from sumsift.models.pointer_generator.model import PointerGenerator
    from sumsift.models.seq2seq.model import Seq2Seq
    from sumsift.networks.device import choose_device

    device, failed = choose_device(), False
    for name, found in machine(device, home()).items():
        say(f"{name}: {found}")

    up = daemon.running(home())
    addresses = {
        "Prefect": os.environ.get("PREFECT_API_URL") or (up and up.prefect and f"{up.prefect}/api"),
        "MLflow": tracking_uri(home()) if is_served(home()) else up and up.mlflow,
    }
    for name, address in addresses.items():
        if not (address and address.startswith("http")):
            say(f"{name}: no server to check")
            continue
        problem = server_problem(f"{address.rstrip('/')}/health")
        say(f"{name}: {problem or 'it answers'}")
        failed |= bool(problem)

    seq2seq = checked(Seq2Seq, {"steps": steps, "pretrained": pretrained})
    decoder = checked(Causal, {"steps": steps, "pretrained": causal, "lora": True})
    for model in (PointerGenerator(steps=steps), seq2seq, decoder):
        try:
            model.check()
            trial = try_model(model, device)
        except (InputError, RuntimeError, OSError) as error:
            say(f"{model.kind}: failed: {error}")
            failed = True
            continue
        say(
            f"{model.kind}: {trial.seconds_per_update:.2f} s an update, "
            f"{trial.seconds_per_summary:.2f} s a summary, "
            f"a peak of {trial.peak_bytes / 2**30:.1f} GiB of memory"
        )
    raise typer.Exit(int(failed))
