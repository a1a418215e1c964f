"""What a photograph's result says whether or not its eye is gradable: the side, the disc's place and the quality."""

import numpy as np

from screening.analysis.detect import Detection
from screening.analysis.quality import quality
from screening.analysis.segment import Segmentation
from screening.imaging.outlines import centre, extent
from screening.imaging.photograph import Photograph
from screening.results import Eye, Outcome, PhotographResult, Reason

MIN_EYE_LOGIT = 1.0


def unjudged_result(
    photograph: Photograph, detection: Detection | None, drawn: Segmentation | None, flaws: tuple[Reason, ...]
) -> PhotographResult:
    """The result before any referral rule. It stays ungradable until `judge_photograph` gives it measures."""
    if detection is None or drawn is None or not np.isfinite(drawn.outlines).all():
        return PhotographResult(Outcome.UNGRADABLE, flaws, eye=photograph.eye, frame=photograph.frame)
    disc = photograph.stored_points(drawn.outlines[0])
    x, y = centre(disc).round(1).tolist()
    right_eye = detection.right_eye + drawn.right_eye
    return PhotographResult(
        Outcome.UNGRADABLE,
        flaws,
        eye=photograph.eye,
        eye_inferred=Eye.RIGHT if right_eye > MIN_EYE_LOGIT else Eye.LEFT if right_eye < -MIN_EYE_LOGIT else None,
        frame=photograph.frame,
        disc_centre=(x, y),
        disc_diameter=round(float(extent(disc)[1]), 1),
        quality=0.0 if flaws else quality(drawn),
    )
