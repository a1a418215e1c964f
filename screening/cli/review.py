"""`screening review`."""

import typer

from screening.cli.options import DEFAULT_CONFIG, Config, Device, Model


def review(config: Config = DEFAULT_CONFIG, model: Model = None, device: Device = None) -> None:
    """Serve the page on which readers check, correct and sign studies."""
    import signal

    import screening.review  # noqa: F401 (It says what to install, if the extra is missing.)
    from screening.admin.review import serve
    from screening.runtime.logs import configure_logs
    from screening.settings.site import load_settings

    settings = load_settings(config).with_model(model, device)
    configure_logs(settings.monitoring.log_format)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    serve(settings, lambda address: typer.echo(f"The review page is at {address} until you press Ctrl-C."))
