"""`screening diagnoses`."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated

import typer

from screening.cli.options import DEFAULT_CONFIG, Config, Yes
from screening.dates import DateOrder, parse_date
from screening.errors import ScreeningError

diagnoses = typer.Typer(help="Store a clinic's diagnoses, for the audit and calibration.", no_args_is_help=True)


@diagnoses.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="SHEET", dir_okay=False, help="A CSV or xlsx file.")],
    day: Annotated[
        str | None, typer.Option("--date", metavar="DATE", help="The date of rows that have none, such as today.")
    ] = None,
    date_order: Annotated[DateOrder | None, typer.Option(help="How to read a date such as 03/04/2026.")] = None,
    within: Annotated[
        int, typer.Option(metavar="DAYS", min=0, help="The most days between a diagnosis and its study.")
    ] = 365,
    title: Annotated[str | None, typer.Option("--sheet", metavar="NAME", help="One sheet of the workbook.")] = None,
    whole: Annotated[bool, typer.Option("--all", help="List every row that is not imported.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be stored.")] = False,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Join a sheet's diagnoses to the screened studies."""
    from screening.programme.importing import describe_import, import_sheet
    from screening.programme.sheet import read_sheet
    from screening.settings.site import load_settings

    settings, undated = load_settings(config), None if day is None else parse_date(day, "--date", date.today())
    sheet = read_sheet(file, date.today(), date_order, title)
    sheet.rows = [row if row.day else replace(row, day=undated) for row in sheet.rows]
    imported = import_sheet(settings, sheet, within, dry_run)
    typer.echo(describe_import(imported, whole))
    if not imported.joined:
        raise ScreeningError("No row could be joined to a study, so nothing was stored.")
    if dry_run:
        typer.echo("\nThis was a dry run: nothing was stored.")


@diagnoses.command()
def clear(yes: Yes = False, config: Config = DEFAULT_CONFIG) -> None:
    """Remove all imported diagnoses, as after importing the wrong sheet. Those that readers recorded stay."""
    from screening.programme.importing import clear_imported
    from screening.settings.site import load_settings

    settings = load_settings(config)
    if not yes:
        typer.confirm("Remove every imported diagnosis? Importing the sheets again brings them back.", abort=True)
    typer.echo(f"Diagnoses removed: {clear_imported(settings):,}.")
