"""The analysis pipeline: its stages in order, and running photographs through it."""

from collections.abc import Sequence
from dataclasses import dataclass

from monai.transforms.compose import Compose

from screening.analysis import transforms
from screening.analysis.detect import Detection
from screening.analysis.runner import LocalRunner, Runner
from screening.analysis.segment import Segmentation
from screening.imaging.photograph import Photograph
from screening.networks.metadata import Calibration
from screening.networks.weights import Networks
from screening.results import PhotographResult, Reason, Thresholds, View
from screening.settings.analysis import ReferralSettings


@dataclass(frozen=True)
class Observation:
    """A photograph's result, with what the networks saw on the way to it."""

    result: PhotographResult
    detection: Detection | None
    """None where the picture was refused before any network saw it."""
    drawn: Segmentation | None
    """None where no disc was found."""
    flaws: tuple[Reason, ...]
    """Empty exactly when the photograph is gradable."""
    appearance: float | None
    """The glaucoma logit of a gradable photograph, before calibration."""


def build_pipeline(run: Runner, calibration: Calibration, thresholds: transforms.ThresholdsByCamera) -> Compose:
    """The pipeline of one model. It takes a sample, or a list of them as one batch."""
    crop = transforms.CropDiscd(run.shapes.level_set.size)
    stages = [
        transforms.IsolateFieldd(),
        transforms.DetectDiscd(run),
        crop,
        transforms.PolarRFCNetd(run),
        crop,
        transforms.DeepLevelSetd(run),
        transforms.GateQualityd(),
        transforms.ScoreAppearanced(run),
        transforms.MeasureEyed(calibration),
        transforms.JudgeEyed(thresholds),
    ]
    return Compose(stages, map_items=False)


def uncalibrated_pipeline(networks: Networks) -> Compose:
    """The pipeline of networks that are yet to be calibrated. Only what it observes has a meaning, not its scores."""
    calibration, rules = Calibration(), ReferralSettings()
    thresholds = Thresholds(calibration.score.threshold, rules.vcdr, rules.rim, rules.asymmetry)
    return build_pipeline(LocalRunner(networks), calibration, lambda _: thresholds)


def run_pipeline(pipeline: Compose, photographs: Sequence[Photograph], view: View) -> list[Observation]:
    """Run photographs through a pipeline as one batch."""
    try:
        samples = pipeline([{"image": photograph, "view": view} for photograph in photographs])
    except RuntimeError as error:
        # Compose wraps whatever a stage raises, and callers act on its type.
        raise error.__cause__ or error from None
    return [
        Observation(
            each["result"], each.get("detection"), each.get("segmentation"), each["flaws"], each.get("appearance")
        )
        for each in samples
    ]
