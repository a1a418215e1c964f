"""`screening erase`."""

import typer

from screening.cli.choices import Issuer, Patient, Studies
from screening.cli.options import DEFAULT_CONFIG, Config, Yes


def erase(
    config: Config = DEFAULT_CONFIG,
    patient: Patient = None,
    issuer: Issuer = None,
    studies: Studies = None,
    yes: Yes = False,
) -> None:
    """Erase a patient or a study from the database and the reports."""
    from screening.admin.choosing import choose
    from screening.admin.erase import erase_studies
    from screening.settings.site import load_settings

    def confirm(count: int) -> None:
        if not yes:
            typer.confirm(f"Studies found: {count}. Erase them for good?", abort=True, err=True)

    choice = choose(studies=studies, patient=patient, issuer=issuer)
    count = erase_studies(load_settings(config), choice, confirm)
    typer.echo(f"Studies erased: {count}. What was sent to the archive, exported or backed up is still there.")
