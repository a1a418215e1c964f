"""`screening calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from screening.cli.options import DEFAULT_CONFIG, Device, Model, OptionalConfig, load_analyzer, show_log
from screening.errors import UsageError


def calibrate(
    data: Annotated[list[Path] | None, typer.Option("--data", metavar="CSV", help="A manifest. Repeats.")] = None,
    sensitivity: Annotated[
        float | None, typer.Option(min=0.5, max=0.999, help="Refer this share of glaucoma. The default is 0.9.")
    ] = None,
    specificity: Annotated[
        float | None, typer.Option(min=0.5, max=0.999, help="Clear this share of healthy eyes.")
    ] = None,
    percentile: Annotated[
        float | None, typer.Option(min=80, max=99.9, help="Print vCDR limits instead, such as at 97.5.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="The new model.")] = Path("calibrated"),
    config: OptionalConfig = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Fit the referral thresholds to a site."""
    if sum(option is not None for option in (sensitivity, specificity, percentile)) > 1:
        raise UsageError("Give only one of --sensitivity, --specificity and --percentile.")
    if not data and not percentile:
        raise UsageError("Give --data with diagnoses, or --percentile to use the site's stored results.")
    from screening.settings.site import load_settings
    from screening.training.percentiles import eyes_in_database, eyes_in_manifests, fit_percentiles
    from screening.training.thresholds import Aim, calibrate_threshold

    show_log()
    if percentile:
        if data:
            eyes = eyes_in_manifests(load_analyzer(config, model, device)[0], data)
        else:
            eyes = eyes_in_database(load_settings(config or DEFAULT_CONFIG).with_model(model, device))
        print(fit_percentiles(eyes, percentile))
        return
    analyzer, settings = load_analyzer(config, model, device)
    aim = Aim(glaucoma=not specificity, share=specificity or sensitivity or 0.9)
    print(calibrate_threshold(analyzer, settings.model.dir if settings else model, data or [], aim, out))
    print(f"\nThe calibrated model is in {out}. `[model] dir` activates it.")
