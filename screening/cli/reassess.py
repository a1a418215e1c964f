"""`screening reassess`."""

import typer

from screening.cli.choices import Issuer, Patient, Since, Studies, Until
from screening.cli.options import DEFAULT_CONFIG, Config, Yes


def reassess(
    config: Config = DEFAULT_CONFIG,
    since: Since = None,
    until: Until = None,
    studies: Studies = None,
    patient: Patient = None,
    issuer: Issuer = None,
    yes: Yes = False,
) -> None:
    """Apply new thresholds to stored results, without retrieving anything."""
    from screening.admin.choosing import choose
    from screening.admin.reassess import Changes, reassess_studies
    from screening.settings.site import load_settings

    def confirm(changes: Changes) -> None:
        typer.echo("\n".join(changes.describe()))
        if changes.studies and not yes:
            typer.confirm("Apply these changes?", abort=True, err=True)

    count, cleared = reassess_studies(load_settings(config), choose(since, until, studies, patient, issuer), confirm)
    typer.echo(f"Studies changed: {count}.")
    if cleared:
        typer.echo(f"Cleared referrals on the morning list: {cleared}. `screening acknowledge --cleared` closes them.")
