"""`screening analyze`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from screening.cli.options import Device, Json, Model, OptionalConfig, optional_settings, show_log
from screening.results import Outcome, View


def analyze(
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="DICOM, JPEG, PNG or TIFF files, or folders.")],
    as_json: Json = False,
    masks: Annotated[Path | None, typer.Option(metavar="DIR", file_okay=False, help="Write a mask for each.")] = None,
    pdf: Annotated[Path | None, typer.Option(metavar="DIR", file_okay=False, help="Write a report for each.")] = None,
    view: Annotated[
        View, typer.Option(case_sensitive=False, help="crop: already cut around the disc.")
    ] = View.PHOTOGRAPH,
    config: OptionalConfig = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Analyse photographs in files or folders."""
    from screening.admin.analyze import AnalyzeOptions, analyze_to_files
    from screening.analysis.files import find_images
    from screening.settings.analysis import ModelSettings

    show_log()
    files = find_images(paths, avoid=filter(None, (masks, pdf)))
    options = AnalyzeOptions(ModelSettings(dir=model and model.absolute(), device=device or "auto"), view, masks, pdf)
    if settings := optional_settings(config):
        options = AnalyzeOptions(
            settings.with_model(model, device).model, view, masks, pdf, settings.referral, settings.report
        )
    failed = False
    for line in analyze_to_files(files, options):
        typer.echo(json.dumps(line) if as_json else _sentence(line))
        failed |= line["outcome"] == Outcome.ERROR
    raise typer.Exit(int(failed))


def _sentence(line: dict[str, Any]) -> str:
    frame = f" (frame {line['frame']})" if (line["frame"] or 1) > 1 else ""
    outcome = "no glaucoma referral" if line["outcome"] == Outcome.NO_REFERRAL else line["outcome"]
    grade = f", grade {line['grade']}" if line["grade"] else ""
    numbers = "" if line["vcdr"] is None else f", vCDR {line['vcdr']:.2f}, score {line['glaucoma_score']:.2f}"
    return f"{typer.format_filename(line['source'])}{frame}: {outcome}{numbers}{grade}. {' '.join(line['reasons'])}"
