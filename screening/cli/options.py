"""Options that several commands share."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from screening.analysis.analyzer import Analyzer
    from screening.settings.site import Settings

DEFAULT_CONFIG = Path("screening.toml")

Config = Annotated[Path, typer.Option("--config", metavar="FILE", help="The site's settings.")]
OptionalConfig = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="The site's settings; screening.toml if there is one.")
]
Model = Annotated[Path | None, typer.Option("--model", metavar="DIR", help="A model folder to use instead.")]
Device = Annotated[str | None, typer.Option("--device", help="auto (the default), cpu, cuda or cuda:N.")]
Data = Annotated[list[Path], typer.Option("--data", metavar="CSV", help="A manifest. Repeats.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Csv = Annotated[bool, typer.Option("--csv", help="Print CSV.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask.")]


def optional_settings(config: Path | None) -> "Settings | None":
    """Load the settings if there are any, for the commands that also work without them."""
    from screening.settings.site import load_settings

    return load_settings(config or DEFAULT_CONFIG) if config or DEFAULT_CONFIG.exists() else None


def load_analyzer(config: Path | None, model: Path | None, device: str | None) -> tuple["Analyzer", "Settings | None"]:
    from screening.analysis.analyzer import Analyzer

    if (settings := optional_settings(config)) is None:
        return Analyzer(model, device or "auto"), None
    settings = settings.with_model(model, device)
    return Analyzer(settings.model.dir, settings.model.device, settings.referral), settings


def show_log() -> None:
    """Print the product's own log lines, above any progress bar."""
    handler = logging.Handler()
    handler.emit = lambda record: typer.echo(record.getMessage(), err=True)  # type: ignore[method-assign]
    logging.getLogger("screening").addHandler(handler)
    logging.getLogger("screening").setLevel(logging.INFO)
