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
    Evidence,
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

MIN_CAMERA_PATIENTS = 100
"""With fewer, a camera's own threshold would be largely chance."""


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


def calibrate_thresholds(model: Path | None, rules: ReferralSettings, evidence: Evidence, request: Request) -> str:
    """Write a copy of the model with new thresholds, and return what they do to the visits."""
    old, visits, notes = read_metadata(model), evidence.visits, list(evidence.cautions)

    def fit(own: Sequence[Visit], start: Thresholds, whose: str) -> Thresholds:
        """Fit `likely` first, since a likely photograph is never outvoted and so bears on what is referred."""
        kept = []
        try:
            if evidence.mainly_referred:
                raise TooFewCasesError("Too few of the patients who were not referred have a diagnosis.")
            start = fit_likely(own, start, request.likely_specificity)
        except TooFewCasesError as error:
            kept = [f"The threshold for likely{whose} is not fitted. {error}"]
        fitted = fit_threshold(own, start, request.aim)
        notes.extend(kept)
        return fitted

    shared, cameras = fit(visits, old.thresholds(rules), ""), {}
    for camera in sorted({visit.camera for visit in visits} - {""}) if request.by_camera else ():
        own = [visit for visit in visits if visit.camera == camera]
        try:
            if (patients := len({visit.patient for visit in own})) < MIN_CAMERA_PATIENTS:
                raise TooFewCasesError(f"Its own need {MIN_CAMERA_PATIENTS} patients, and it has {patients}.")
            cameras[camera] = fit(own, shared, f" of {camera}")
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
        request.out, name, old.shapes, weight_files(model), calibration, old.data_fingerprint, old.scoring_hashes
    )
    earlier = model_folder(model) / CARD_FILE
    card = f"# Model `{name}`\n\n{report}\n\nIts weights are those of `{old.name}` (`{old.hash[:12]}`).\n"
    write_model_file(
        request.out / CARD_FILE, card.encode() + (b"\n" + earlier.read_bytes() if earlier.exists() else b"")
    )
    return report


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
