"""The `screening` command."""

import importlib.util
import sys

import typer

from screening.errors import ScreeningError

COMMANDS = ("demo", "init", "doctor", "run", "analyze", "status", "export", "erase", "train", "evaluate")

# Local variables hold patient data, so tracebacks must not show them.
app = typer.Typer(
    help="Glaucoma screening of fundus photographs, from PACS to PDF.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for name in COMMANDS:
    if importlib.util.find_spec(f"screening.cli.{name}"):
        app.command(name)(getattr(importlib.import_module(f"screening.cli.{name}"), name))


def main() -> None:
    try:
        app()
    except ScreeningError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
