"""`screening doctor`."""

import typer

from screening.cli.options import DEFAULT_CONFIG, Config, Device, Model


def doctor(config: Config = DEFAULT_CONFIG, model: Model = None, device: Device = None) -> None:
    """Check the settings, disk, database, archive and model."""
    from screening.admin.doctor import examine
    from screening.runtime.logs import configure_logs
    from screening.settings.site import load_settings

    settings = load_settings(config).with_model(model, device)
    configure_logs("text")
    typer.echo(f"ok    {'settings':12} {config} is valid.")
    healthy = True
    for check in examine(settings):
        typer.echo(f"{'ok' if check.passed else 'FAIL':5} {check.name:12} {check.text}")
        healthy &= check.passed
    raise typer.Exit(0 if healthy else 1)
