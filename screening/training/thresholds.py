"""`screening calibrate`: a copy of a model with a site's own thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from screening.errors import UsageError
from screening.networks.metadata import Calibration, Metadata, model_folder, read_metadata, weight_files
from screening.programme.document import markdown_table
from screening.programme.shares import Share
from screening.programme.thresholds import (
    GLAUCOMA_REFERRED,
    Aim,
    Measure,
    TooFewCasesError,
    fit_likely,
    fit_threshold,
    performance,
)
from screening.programme.visits import Visit
from screening.results import Thresholds
from screening.settings.analysis import ReferralSettings
from screening.training.model_writing import CARD_FILE, write_model, write_model_file


@dataclass(frozen=True)
class Request:
    """What the user asked `calibrate` for."""

    aim: Aim
    likely_specificity: float
    by_camera: bool
    out: Path

    def __post_init__(self) -> None:
        if self.out.exists() and any(self.out.iterdir()):
            raise UsageError(f"{self.out} is not empty. Give --out a new folder, so that no model in use is changed.")


def calibrate_thresholds(
    model: Path | None, rules: ReferralSettings, visits: Sequence[Visit], request: Request, cautions: Sequence[str] = ()
) -> str:
    """Write a copy of the model with new thresholds, and return what they do to these visits."""
    old, notes = read_metadata(model), list(cautions)
    shared = _fit(visits, old.thresholds(rules), request, notes, "")
    cameras = {}
    for camera in sorted({visit.camera for visit in visits} - {""}) if request.by_camera else ():
        try:
            cameras[camera] = _fit([v for v in visits if v.camera == camera], shared, request, notes, f" of {camera}")
        except UsageError as error:
            notes.append(f"{camera} uses the shared thresholds. {error}")
    if request.by_camera and not any(visit.camera for visit in visits):
        notes.append("No photograph names its camera, so all use the shared thresholds.")

    score = old.calibration.score.model_dump() | _stored(shared)
    changes = {"score": score, "cameras": {camera: _stored(own) for camera, own in cameras.items()}}
    calibration = Calibration.model_validate(old.calibration.model_dump() | changes)
    name = f"{old.name.removesuffix(', calibrated')}, calibrated"
    report = _report(old, old.model_copy(update={"calibration": calibration}), rules, visits, request.aim, notes)
    write_model(
        request.out,
        name,
        old.shapes,
        weight_files(model),
        calibration,
        old.data_fingerprint,
        old.scoring_hashes,
    )
    earlier = model_folder(model) / CARD_FILE
    card = f"# Model `{name}`\n\n{report}\n\nIts weights are those of `{old.name}` (`{old.hash[:12]}`).\n"
    write_model_file(
        request.out / CARD_FILE, card.encode() + (b"\n" + earlier.read_bytes() if earlier.exists() else b"")
    )
    return report


def _fit(visits: Sequence[Visit], start: Thresholds, request: Request, notes: list[str], whose: str) -> Thresholds:
    """Fit `likely` first, since a likely photograph is never outvoted and so bears on what is referred."""
    try:
        start, note = fit_likely(visits, start, request.likely_specificity), []
    except TooFewCasesError as error:
        note = [f"The threshold for likely{whose} is not fitted. {error}"]
    fitted = fit_threshold(visits, start, request.aim)
    notes += note
    return fitted


def _stored(thresholds: Thresholds) -> dict[str, float | None]:
    return {"threshold": thresholds.score, "likely": thresholds.likely}


def _report(
    old: Metadata, new: Metadata, rules: ReferralSettings, visits: Sequence[Visit], aim: Aim, notes: Sequence[str]
) -> str:
    def limits(model: Metadata, camera: str | None) -> str:
        own = model.thresholds(rules, camera)
        return f"{own.score:g}, likely {f'{own.likely:g}' if own.likely else 'by the outlines'}"

    before, after = (performance(visits, partial(model.thresholds, rules)) for model in (old, new))
    cameras = [None, *sorted({*old.calibration.cameras, *new.calibration.cameras})]
    rows = [[camera or "Score thresholds", limits(old, camera), limits(new, camera), ""] for camera in cameras]
    rows += [[name, before[name].with_interval, now.with_interval, f"{now.total:,}"] for name, now in after.items()]
    lines = [
        f"Fitted to {aim} on {len({visit.patient for visit in visits}):,} patients. The figures are for those same "
        "patients, by all the rules, with 95% intervals. Eyes are the measured ones.",
        markdown_table([["", "Old thresholds", "New thresholds", "Of"], *rows]),
    ]
    if aim.measure != Measure.SENSITIVITY:
        lines.append(_cost(before.get(GLAUCOMA_REFERRED), after.get(GLAUCOMA_REFERRED)))
    return "\n\n".join([*lines, *notes])


def _cost(before: Share | None, after: Share | None) -> str:
    if not before or not after:
        return "The cost in sensitivity is unknown: no patient has a diagnosis of glaucoma. Import some to measure it."
    return (
        f"The cost in sensitivity: of {after.total:,} patients with glaucoma, {after.count:,} are referred "
        f"({after.percent}), where the old thresholds referred {before.count:,} ({before.percent})."
    )
