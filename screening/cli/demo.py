"""`screening demo`."""

from pathlib import Path
from typing import Annotated

import typer

from screening.cli.options import Device, Model


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="Where to work.")] = Path("demo"),
    images: Annotated[
        Path | None, typer.Option(metavar="DIR", exists=True, help="Your own photographs, a study each.")
    ] = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Run a whole night against a built-in PACS."""
    import shlex

    from screening.admin.status import describe_run
    from screening.delivery.worklist import PDF_NAME
    from screening.demo.cases import sample_studies, studies_of
    from screening.demo.site import run_demo
    from screening.report.study import display_name
    from screening.runtime.logs import configure_logs

    configure_logs("text")
    shown = run_demo(out, studies_of(images) if images else sample_studies(), model, device)
    typer.echo("\n".join([*describe_run(shown.run), ""]))
    for name, outcome, file_name in shown.studies:
        typer.echo(f"{display_name(name):30} {outcome.replace('_', ' '):12} {file_name}")
    config = f"--config {shlex.quote(str(shown.config))}"
    typer.echo(f"\nFor the numbers: screening export {config}")
    typer.echo(f"For the review page: screening readers add me {config} && screening review {config}")
    typer.echo(f"The morning list is {shown.reports_dir / PDF_NAME}")
    if shown.studies:
        typer.echo(f"The PDFs are in {shown.reports_dir}")
    raise typer.Exit(1 if shown.run.problems else 0)
