"""`screening export`."""

from pathlib import Path
from typing import Annotated

import typer

from screening.cli.choices import Issuer, Patient, Since, Studies, Until
from screening.cli.options import DEFAULT_CONFIG, Config
from screening.cli.output import csv_output
from screening.errors import UsageError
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
    corrections: Annotated[
        Path | None,
        typer.Option(metavar="DIR", file_okay=False, help="Write readers' corrections here instead, for training."),
    ] = None,
) -> None:
    """Print results as CSV, a row a photograph."""
    from screening.admin.choosing import choose
    from screening.admin.corrections import MANIFEST, export_corrections
    from screening.admin.export import export_csv, export_pdfs
    from screening.settings.site import load_settings

    if pdf and corrections:
        raise UsageError("Give only one of --pdf and --corrections.")
    choice = choose(since, until, studies, patient, issuer, outcomes)
    settings = load_settings(config)
    if pdf:
        typer.echo(f"Reports written to {pdf}: {export_pdfs(settings, choice, pdf)}.")
    elif corrections:
        typer.echo(f"Photographs in {corrections / MANIFEST}: {export_corrections(settings, choice, corrections)}.")
    else:
        export_csv(settings, choice, history, csv_output())
