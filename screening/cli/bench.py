"""`screening bench`."""

from pathlib import Path
from typing import Annotated

import typer

from screening.cli.options import Device, Json, Model, OptionalConfig, optional_settings, show_log


def bench(
    images: Annotated[
        Path | None,
        typer.Option(metavar="DIR", exists=True, help="JPEG, PNG or TIFF photographs; by default the demo's."),
    ] = None,
    count: Annotated[int, typer.Option(min=1, help="The photographs are repeated to this many.")] = 192,
    cores: Annotated[int | None, typer.Option(min=1, help="How many to compare with one; by default two.")] = None,
    baseline: Annotated[bool, typer.Option(help="Also time both methods at their papers' sizes.")] = True,
    as_json: Json = False,
    config: OptionalConfig = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Measure speed on this machine. No site's archive or database is used."""
    import json
    from dataclasses import asdict

    from screening.bench.describe import describe
    from screening.bench.measure import measure
    from screening.settings.analysis import ModelSettings

    show_log()
    chosen = ModelSettings(dir=model, device=device or "auto")
    if settings := optional_settings(config):
        chosen = settings.with_model(model, device).model
    figures = measure(images, count, chosen, cores, baseline)
    typer.echo(json.dumps(asdict(figures)) if as_json else "\n".join(describe(figures)))
