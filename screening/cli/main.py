"""The `screening` command."""

import sys
from typing import Annotated

import typer

from screening.cli.access_log import access_log
from screening.cli.acknowledge import acknowledge
from screening.cli.analyze import analyze
from screening.cli.audit import audit
from screening.cli.bench import bench
from screening.cli.calibrate import calibrate
from screening.cli.demo import demo
from screening.cli.diagnoses import diagnoses
from screening.cli.doctor import doctor
from screening.cli.erase import erase
from screening.cli.evaluate import evaluate
from screening.cli.export import export
from screening.cli.init import init
from screening.cli.manifest import manifest
from screening.cli.readers import readers
from screening.cli.reassess import reassess
from screening.cli.review import review
from screening.cli.run import run
from screening.cli.status import status
from screening.cli.train import train
from screening.cli.worklist import worklist
from screening.errors import ScreeningError

# Local variables hold patient data, so tracebacks must not show them.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
SITE = (
    demo,
    init,
    doctor,
    run,
    status,
    worklist,
    acknowledge,
    reassess,
    review,
    readers,
    export,
    audit,
    access_log,
    erase,
)
MODELS = (analyze, manifest, train, evaluate, calibrate, bench)
for command in (*SITE, *MODELS):
    app.command()(command)
app.add_typer(diagnoses, name="diagnoses")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"screening {version('screening')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Glaucoma screening of fundus photographs, from PACS to PDF."""


def main() -> None:
    try:
        app()
    except ScreeningError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except OSError as error:
        # Without the file's name, which may be a patient's.
        print(f"Error: A file or folder cannot be used: {error.strerror}.", file=sys.stderr)
        sys.exit(1)
