"""Photographs in, results out."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch

from screening.analysis.measure import measure, vertical_ratio
from screening.analysis.observe import Observation, observe
from screening.analysis.quality import quality, spread, too_hazy_to_clear
from screening.analysis.referral import grade_referral, judge_eye
from screening.errors import ScreeningError
from screening.imaging.outlines import centre, extent
from screening.imaging.photograph import Photograph
from screening.networks.device import choose_device
from screening.networks.folding import fold
from screening.networks.metadata import Calibration, read_metadata, weight_files
from screening.networks.weights import build_networks
from screening.results import Eye, Outcome, PhotographResult, Thresholds, View
from screening.settings.analysis import ReferralSettings

MIN_EYE_LOGIT = 1.0


class Analyzer:
    """A loaded model: the released one, or a model folder. `threads` sets the process's CPU threads."""

    def __init__(
        self,
        model: Path | str | None = None,
        device: str = "auto",
        rules: ReferralSettings | None = None,
        threads: int | None = None,
    ) -> None:
        if threads:
            torch.set_num_threads(threads)
            cv2.setNumThreads(threads)
        folder = Path(model) if model else None
        metadata = read_metadata(folder)
        self.model_name, self.model_hash, self.calibration = metadata.name, metadata.hash, metadata.calibration
        self.thresholds = metadata.thresholds(rules or ReferralSettings())
        self.networks = build_networks(metadata.shapes, choose_device(device), weight_files(folder))
        for network in vars(self.networks).values():
            fold(network)
        self.batch_size = 64 if self.networks.device.type == "cuda" else 16

    def analyze(self, photographs: Sequence[Photograph], view: View = View.PHOTOGRAPH) -> list[PhotographResult]:
        """One result for each photograph, in order. A GPU that runs out of memory gets smaller batches from then on."""
        results: list[PhotographResult] = []
        while batch := photographs[len(results) : len(results) + self.batch_size]:
            try:
                observations = observe(self.networks, batch, View(view))
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise ScreeningError("The GPU has no memory for one photograph. Use --device cpu.") from error
                self.batch_size = len(batch) // 2
                continue
            for photograph, observation in zip(batch, observations, strict=True):
                results.append(conclude(photograph, observation, self.calibration, self.thresholds))
        return results


def conclude(
    photograph: Photograph, seen: Observation, calibration: Calibration, thresholds: Thresholds
) -> PhotographResult:
    """Measure and judge what the networks saw."""
    drawn = seen.drawn
    if drawn is None or not np.isfinite(drawn.outlines).all():
        return PhotographResult(Outcome.UNGRADABLE, seen.flaws, eye=photograph.eye, frame=photograph.frame)

    measures, outcome, reasons = None, Outcome.UNGRADABLE, seen.flaws
    if not seen.flaws:
        score = calibration.score.score(vertical_ratio(drawn.outlines), drawn.glaucoma)
        measures = measure(photograph, drawn.outlines, calibration.interval * spread(drawn), score)
        outcome, reasons = judge_eye(measures, thresholds)
        if outcome == Outcome.NO_REFERRAL and (haze := too_hazy_to_clear(drawn)):
            measures, outcome, reasons = None, Outcome.UNGRADABLE, haze
    disc = photograph.stored_points(drawn.outlines[0])
    x, y = centre(disc).round(1).tolist()
    right_eye = seen.detection.right_eye + drawn.right_eye
    return PhotographResult(
        outcome,
        reasons,
        eye=photograph.eye,
        eye_inferred=Eye.RIGHT if right_eye > MIN_EYE_LOGIT else Eye.LEFT if right_eye < -MIN_EYE_LOGIT else None,
        frame=photograph.frame,
        disc_centre=(x, y),
        disc_diameter=round(float(extent(disc)[1]), 1),
        quality=quality(drawn) if measures else 0.0,
        measures=measures,
        grade=grade_referral(measures, thresholds) if measures else None,
        thresholds=thresholds if measures else None,
    )
