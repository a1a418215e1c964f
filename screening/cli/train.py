"""`screening train`."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from screening.cli.options import DEFAULT_CONFIG, Device, Model, OptionalConfig, show_log
from screening.errors import UsageError


def train(
    recipe: Annotated[
        str, typer.Argument(metavar="RECIPE", help="site, released, rfc-net, deep-level-set, or a TOML file.")
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="Where the model goes. A run resumes here.")
    ],
    data: Annotated[
        list[Path] | None,
        typer.Option("--data", metavar="CSV", help="A manifest. Repeats. Without it, the site's diagnosed studies."),
    ] = None,
    minutes: Annotated[float | None, typer.Option(min=0.01, help="Shorten the training to about this long.")] = None,
    stage: Annotated[list[str] | None, typer.Option(help="Train only this stage, such as 2:polar. Repeats.")] = None,
    config: OptionalConfig = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Train a model from labelled pictures."""
    from screening.training import train as training
    from screening.training.model_writing import CARD_FILE

    show_log()
    if data:
        if config:
            raise UsageError(
                "--config names the site whose diagnosed studies to learn from. Give it or --data, not both."
            )
        print(training.train(recipe, data, out, minutes, model, device or "auto", stage or ()))
        return
    from torch.distributed import is_torchelastic_launched

    from screening.programme.photographs import site_manifests
    from screening.settings.site import load_settings

    # Fetching the photographs can take minutes, so whatever can be refused without them is refused first.
    checked = training.checked_recipe(recipe)
    if not checked.fine_tune or is_torchelastic_launched():
        raise UsageError("Give --data. Only fine-tuning in one process can use the site's diagnosed studies.")
    settings = load_settings(config or DEFAULT_CONFIG).with_model(model, device)
    training.starting_model(checked, settings.model.dir, out)
    if (out / CARD_FILE).exists():
        raise UsageError(f"{out} holds a finished model, which may be in use. Give a new --out.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a stop removes the photographs
    with site_manifests(settings) as manifests:
        print(training.train(recipe, manifests, out, minutes, settings.model.dir, settings.model.device, stage or ()))
