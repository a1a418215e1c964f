"""`screening status`."""

from typing import Annotated

import typer

from screening.cli.options import DEFAULT_CONFIG, Config


def status(
    config: Config = DEFAULT_CONFIG,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object instead of text.")] = False,
    last: Annotated[int, typer.Option(min=1, max=10**6, help="How many runs, and failures of each sort.")] = 5,
) -> None:
    """Show runs and backlog. Fails if the last good run is stale."""
    from pydantic_core import to_json

    from screening.admin.status import describe_status, read_status
    from screening.settings.site import load_settings

    found = read_status(load_settings(config), last)
    typer.echo(to_json(found).decode() if as_json else "\n".join(describe_status(found)))
    raise typer.Exit(int(found.stale))
