"""`screening calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from screening.cli.choices import Since, Until
from screening.cli.options import DEFAULT_CONFIG, Device, Model, OptionalConfig, load_analyzer, show_log
from screening.errors import UsageError

if TYPE_CHECKING:
    from screening.store.choice import Choice
    from screening.training.thresholds import Request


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
    since: Since = None,
    until: Until = None,
    out: Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="The new model.")] = Path("calibrated"),
    config: OptionalConfig = None,
    model: Model = None,
    device: Device = None,
) -> None:
    """Fit the referral thresholds to a site."""
    if sum(option is not None for option in (sensitivity, specificity, referral_rate, percentile)) > 1:
        raise UsageError("Give only one of --sensitivity, --specificity, --referral-rate and --percentile.")
    if data and (since or until):
        raise UsageError("--since and --until choose stored studies, so they do not go with --data.")
    from screening.admin.choosing import choose
    from screening.programme.thresholds import Aim, Measure
    from screening.training.thresholds import Request

    show_log()
    period = choose(since, until)
    if percentile:
        print(_percentiles(percentile, data, period, config, model, device))
        return
    shares = {Measure.SPECIFICITY: specificity, Measure.REFERRAL_RATE: referral_rate, Measure.SENSITIVITY: sensitivity}
    aim = next((Aim(measure, share) for measure, share in shares.items() if share), Aim(Measure.SENSITIVITY, 0.9))
    request = Request(aim, likely_specificity, by_camera, out)
    print(_on_manifests(request, data, config, model, device) if data else _on_stored(request, period, config, model))
    print(f"\nThe calibrated model is in {out}. `[model] dir` activates it for new studies.")
    print("`screening reassess` then applies its thresholds to the stored ones.")


def _on_manifests(
    request: "Request", data: list[Path], config: Path | None, model: Path | None, device: str | None
) -> str:
    from screening.networks.metadata import read_metadata
    from screening.programme.thresholds import Evidence
    from screening.settings.analysis import ReferralSettings
    from screening.training.diagnosed import visits_in_manifests
    from screening.training.thresholds import calibrate_thresholds

    analyzer, settings = load_analyzer(config, model, device)
    model, rules = (settings.model.dir, settings.referral) if settings else (model, ReferralSettings())
    visits = visits_in_manifests(analyzer, read_metadata(model), data, request.aim)
    return calibrate_thresholds(model, rules, Evidence(visits), request)


def _on_stored(request: "Request", period: "Choice", config: Path | None, model: Path | None) -> str:
    from screening.programme.stored import visits_in_database
    from screening.settings.site import load_settings
    from screening.training.thresholds import calibrate_thresholds

    settings = load_settings(config or DEFAULT_CONFIG).with_model(model, None)
    evidence = visits_in_database(settings, period, request.aim)
    return calibrate_thresholds(settings.model.dir, settings.referral, evidence, request)


def _percentiles(
    percentile: float,
    data: list[Path] | None,
    period: "Choice",
    config: Path | None,
    model: Path | None,
    device: str | None,
) -> str:
    from screening.programme.percentiles import eyes_in_database, fit_percentiles
    from screening.settings.site import load_settings

    if not data:
        settings = load_settings(config or DEFAULT_CONFIG).with_model(model, device)
        return fit_percentiles(eyes_in_database(settings, period), percentile)
    from screening.training.diagnosed import eyes_in_manifests

    return fit_percentiles(eyes_in_manifests(load_analyzer(config, model, device)[0], data), percentile)
