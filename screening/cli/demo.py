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
    from screening.demo.site import run_demo
    from screening.report.study import display_name
    from screening.runtime.logs import configure_logs

    configure_logs("text")
    shown = run_demo(out, images, model, device)
    typer.echo("\n".join([*describe_run(shown.run), ""]))
    for each in shown.studies:
        outcome = each.study.outcome.replace("_", " ") + (f", {each.study.grade}" if each.study.grade else "")
        typer.echo(f"{display_name(each.identity.patient_name):30} {outcome:18} {each.file_name}")
    config = f"--config {shlex.quote(str(shown.config))}"
    typer.echo(f"\nFor the numbers: screening export {config}")
    typer.echo(f"For the review page: screening readers add me {config} && screening review {config}")
    for what, path in shown.files.items():
        typer.echo(f"{what} is {path}")
    if shown.studies:
        typer.echo(f"The PDFs are in {shown.reports_dir}")
    raise typer.Exit(1 if shown.run.problems else 0)
