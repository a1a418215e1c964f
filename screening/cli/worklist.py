"""`screening worklist`."""

from typing import Annotated

import typer

from screening.cli.options import DEFAULT_CONFIG, Config, Csv
from screening.cli.output import csv_output


def worklist(
    config: Config = DEFAULT_CONFIG,
    as_csv: Csv = False,
    write: Annotated[bool, typer.Option("--write", help="Write its files in reports_dir again instead.")] = False,
) -> None:
    """Show the morning list: referrals, retakes and failures."""
    import sys

    from screening.admin.worklist import print_list, rewrite_list
    from screening.settings.site import load_settings

    settings = load_settings(config)
    if write:
        rewrite_list(settings)
        typer.echo(f"The morning list is in {settings.reports_dir}")
    else:
        print_list(settings, as_csv, csv_output() if as_csv else sys.stdout)
