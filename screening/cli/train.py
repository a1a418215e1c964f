"""`screening train`."""

from pathlib import Path
from typing import Annotated

import typer

from screening.cli.options import Data, Device, Model, show_log


def train(
    recipe: Annotated[
        str, typer.Argument(metavar="RECIPE", help="site, released, rfc-net, deep-level-set, or a TOML file.")
    ],
    data: Data,
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="Where the model goes. A run resumes here.")
    ],
    minutes: Annotated[float | None, typer.Option(min=0.01, help="Shorten the training to about this long.")] = None,
    stage: Annotated[list[str] | None, typer.Option(help="Train only this stage, such as 2:polar. Repeats.")] = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Train a model from labelled pictures."""
    from screening.training.train import train as run_training

    show_log()
    print(run_training(recipe, data, out, minutes, model, device or "auto", stage or ()))
