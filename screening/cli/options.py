"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_CONFIG = Path("screening.toml")

Config = Annotated[Path, typer.Option("--config", metavar="FILE", help="The site's settings.")]
Model = Annotated[Path | None, typer.Option("--model", metavar="DIR", help="A model folder to use instead.")]
Device = Annotated[str | None, typer.Option("--device", help="auto (the default), cpu, cuda or cuda:N.")]
