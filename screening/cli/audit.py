"""`screening audit`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from screening.cli.choices import Since, Until
from screening.cli.options import DEFAULT_CONFIG, Config, Json


def audit(
    since: Since = None,
    until: Until = None,
    as_json: Json = False,
    pdf: Annotated[Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Also write it as a PDF.")] = None,
    config: Config = DEFAULT_CONFIG,
) -> None:
    """Report how the programme performs, from stored results and diagnoses."""
    from screening.admin.choosing import choose
    from screening.programme import audit_json
    from screening.programme.audit import audit_site
    from screening.programme.document import as_text
    from screening.programme.layout import sections
    from screening.settings.site import load_settings

    period, settings = choose(since, until), load_settings(config)
    result = audit_site(settings, period.since, period.until)
    if pdf:
        from screening.programme.pdf import write_audit

        write_audit(result, settings.report, pdf)
        typer.echo(f"The audit is in {pdf}.", err=True)
    typer.echo(json.dumps(audit_json.as_json(result), indent=2) if as_json else as_text(sections(result)))
