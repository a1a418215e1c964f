"""`screening acknowledge`."""

from typing import Annotated

import typer

from screening.cli.choices import Issuer, Patient, Since, Studies, Until
from screening.cli.options import DEFAULT_CONFIG, Config, Yes
from screening.outcome.follow_up import FollowUp


def acknowledge(
    numbers: Annotated[
        list[int] | None, typer.Argument(metavar="[NUMBER]...", min=1, max=2**31 - 1, help="From the morning list.")
    ] = None,
    config: Config = DEFAULT_CONFIG,
    since: Since = None,
    until: Until = None,
    studies: Studies = None,
    patient: Patient = None,
    issuer: Issuer = None,
    cleared: Annotated[bool, typer.Option("--cleared", help="The referrals that new thresholds have cleared.")] = False,
    follow_up: Annotated[FollowUp | None, typer.Option(help="What became of the patient.")] = None,
    note: Annotated[str, typer.Option(help="A note to keep with the entries.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Put them back on the list instead.")] = False,
    yes: Yes = False,
) -> None:
    """Take entries off the morning list, once they are dealt with."""
    from screening.admin.choosing import choose
    from screening.admin.worklist import Acknowledgement, acknowledge_entries
    from screening.settings.site import load_settings

    def confirm(count: int) -> None:
        if not yes:
            question = "Put them back on the list?" if undo else "Have they all been dealt with?"
            typer.confirm(f"Entries found: {count}. {question}", abort=True, err=True)

    request = Acknowledgement(
        numbers or [], choose(since, until, studies, patient, issuer), cleared, undo, follow_up, note
    )
    count = acknowledge_entries(load_settings(config), request, confirm)
    typer.echo(f"Entries {'put back' if undo else 'acknowledged'}: {count}.")
