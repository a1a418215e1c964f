"""`screening calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from screening.cli.options import DEFAULT_CONFIG, Device, Model, OptionalConfig, load_analyzer, show_log
from screening.errors import UsageError


def calibrate(
    data: Annotated[
        list[Path] | None,
        typer.Option("--data", metavar="CSV", help="A manifest. Repeats. Without it, the site's stored results."),
    ] = None,
    sensitivity: Annotated[
        float | None, typer.Option(min=0.5, max=0.999, help="Refer this share of glaucoma. The default is 0.9.")
    ] = None,
    specificity: Annotated[
        float | None, typer.Option(min=0.5, max=0.999, help="Clear this share of healthy eyes.")
    ] = None,
    referral_rate: Annotated[
        float | None, typer.Option(min=0.01, max=0.9, help="Refer this share of all studies, such as 0.15.")
    ] = None,
    likely_specificity: Annotated[
        float, typer.Option(min=0.5, max=0.999, help="Keep this share of healthy eyes below the grade likely.")
    ] = 0.93,
    by_camera: Annotated[
        bool, typer.Option("--by-camera", help="Give each camera that has enough patients its own thresholds.")
    ] = False,
    percentile: Annotated[
        float | None, typer.Option(min=80, max=99.9, help="Print vCDR limits instead, such as at 97.5.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="The new model.")] = Path("calibrated"),
    config: OptionalConfig = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Fit the referral thresholds to a site."""
    if sum(option is not None for option in (sensitivity, specificity, referral_rate, percentile)) > 1:
        raise UsageError("Give only one of --sensitivity, --specificity, --referral-rate and --percentile.")
    if not data and not percentile:
        raise UsageError("Give --data with diagnoses, or --percentile to use the site's stored results.")
    from screening.networks.metadata import read_metadata
    from screening.programme.thresholds import Aim, Measure
    from screening.settings.analysis import ReferralSettings
    from screening.settings.site import load_settings
    from screening.training.diagnosed import visits_in_manifests
    from screening.training.percentiles import eyes_in_database, eyes_in_manifests, fit_percentiles
    from screening.training.thresholds import Request, calibrate_thresholds

    show_log()
    if percentile:
        if data:
            eyes = eyes_in_manifests(load_analyzer(config, model, device)[0], data)
        else:
            eyes = eyes_in_database(load_settings(config or DEFAULT_CONFIG).with_model(model, device))
        print(fit_percentiles(eyes, percentile))
        return
    shares = {Measure.SPECIFICITY: specificity, Measure.REFERRAL_RATE: referral_rate, Measure.SENSITIVITY: sensitivity}
    aim = next((Aim(measure, share) for measure, share in shares.items() if share), Aim(Measure.SENSITIVITY, 0.9))
    request = Request(aim, likely_specificity, by_camera, out)
    analyzer, settings = load_analyzer(config, model, device)
    model, rules = (settings.model.dir, settings.referral) if settings else (model, ReferralSettings())
    visits = visits_in_manifests(analyzer, read_metadata(model), data or [], aim)
    print(calibrate_thresholds(model, rules, visits, request))
    print(f"\nThe calibrated model is in {out}. `[model] dir` activates it.")
