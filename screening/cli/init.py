"""`screening init`."""

from typing import Annotated

import typer

from screening.cli.options import DEFAULT_CONFIG, Config


def init(
    config: Config = DEFAULT_CONFIG,
    host: Annotated[str, typer.Option(help="The PACS's name or address.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="Its DICOM port.")] = 4242,
    called_ae: Annotated[str, typer.Option(help="Its AE title.")] = "ORTHANC",
    calling_ae: Annotated[str, typer.Option(help="This tool's AE title.")] = "SCREENING",
    data_dir: Annotated[str, typer.Option(metavar="DIR", help="Relative to the settings file.")] = "site",
) -> None:
    """Write a first settings file."""
    import shlex

    from screening.admin.first_settings import write_first_settings

    write_first_settings(config, data_dir=data_dir, host=host, port=port, called_ae=called_ae, calling_ae=calling_ae)
    option = "" if config == DEFAULT_CONFIG else f" --config {shlex.quote(str(config))}"
    typer.echo(f"Wrote {config}. Look it over, then check it with: screening doctor{option}")
