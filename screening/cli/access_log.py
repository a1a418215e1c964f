"""`screening access-log`."""

from screening.cli.choices import Issuer, Patient, Studies
from screening.cli.options import DEFAULT_CONFIG, Config, Csv
from screening.cli.output import csv_output


def access_log(
    config: Config = DEFAULT_CONFIG,
    patient: Patient = None,
    issuer: Issuer = None,
    studies: Studies = None,
    as_csv: Csv = False,
) -> None:
    """Show who has seen or changed a patient's results."""
    from screening.admin.access_log import print_access_log
    from screening.admin.choosing import choose
    from screening.settings.site import load_settings

    choice = choose(studies=studies, patient=patient, issuer=issuer)
    print_access_log(load_settings(config), choice, as_csv, csv_output())
