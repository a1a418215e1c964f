"""`screening run`."""

from contextlib import suppress
from typing import Annotated

import typer

from screening.cli.choices import Issuer, Patient, Since, Studies, Until
from screening.cli.options import DEFAULT_CONFIG, Config, Device, Model
from screening.errors import ScreeningError, UsageError


def run(
    config: Config = DEFAULT_CONFIG,
    since: Since = None,
    until: Until = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would be taken.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Keep running, and screen studies as they arrive.")] = False,
    redo: Annotated[bool, typer.Option("--redo", help="Analyse the chosen studies again.")] = False,
    refresh: Annotated[bool, typer.Option("--refresh", help="Read the chosen studies' identity again.")] = False,
    retry: Annotated[bool, typer.Option("--retry", help="Try failed and set-aside images again.")] = False,
    studies: Studies = None,
    patient: Patient = None,
    issuer: Issuer = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Screen on the workers of this Dask scheduler.")
    ] = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Screen what is new in the archive: the nightly job."""
    import logging
    import signal

    from screening.admin.choosing import choose
    from screening.nightly.request import make_request
    from screening.runtime.logs import configure_logs
    from screening.settings.job import TRIAL_NOTICE
    from screening.settings.site import load_settings

    if dry_run and (redo or refresh or retry):
        raise UsageError("--dry-run lists only what is new. `screening export` shows what the other options choose.")
    if watch and any((dry_run, since, until, redo, refresh, retry, cluster)):
        raise UsageError("--watch takes what is new, on this machine. Use the other options in a run of their own.")
    choice = choose(since, until, studies, patient, issuer)
    request = make_request(choice, cluster, redo=redo, refresh=refresh, retry=retry)
    settings = load_settings(config).with_model(model, device)
    configure_logs(settings.monitoring.log_format)

    from screening.admin.status import describe_run
    from screening.nightly.job import preview_night, run_night

    if dry_run:
        counts = []
        for study in preview_night(settings, request):
            counts.append(len(study.instances))
            typer.echo(f"{study.study_date or 'undated'!s:10} {study.study_uid} {counts[-1]}")
        typer.echo(f"New studies: {len(counts)}. Images that a run would retrieve for them: {sum(counts)}.")
        return

    if settings.run.trial:
        typer.echo(TRIAL_NOTICE)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        if watch:
            from screening.nightly.watch import watch as keep_watch

            with suppress(KeyboardInterrupt):
                keep_watch(settings, lambda run: typer.echo("\n".join(describe_run(run))))
            return
        finished = run_night(settings, request)
    except ScreeningError as error:
        # Through the log, so that JSON logs stay JSON.
        logging.getLogger(__name__).error("%s", error)
        raise typer.Exit(error.exit_code) from None
    typer.echo("\n".join(describe_run(finished)))
    raise typer.Exit(1 if finished.problems else 0)
