"""`screening export`."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from screening.cli.choices import Issuer, Patient, Since, Studies, Until
from screening.cli.options import DEFAULT_CONFIG, Config
from screening.results import StudyOutcome


def export(
    config: Config = DEFAULT_CONFIG,
    since: Since = None,
    until: Until = None,
    studies: Studies = None,
    patient: Patient = None,
    issuer: Issuer = None,
    outcomes: Annotated[
        list[StudyOutcome] | None, typer.Option("--outcome", help="Only studies with this outcome; repeatable.")
    ] = None,
    history: Annotated[bool, typer.Option("--history", help="Also the results that a redo has replaced.")] = False,
    pdf: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="Write the stored reports here instead.")
    ] = None,
) -> None:
    """Print results as CSV, a row a photograph."""
    from screening.operations.choosing import choose
    from screening.operations.export import export_csv, export_pdfs
    from screening.settings.site import load_settings

    choice = choose(since, until, studies, patient, issuer, outcomes)
    settings = load_settings(config)
    if pdf:
        typer.echo(f"Reports written to {pdf}: {export_pdfs(settings, choice, pdf)}.")
        return
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    export_csv(settings, choice, history, sys.stdout)
