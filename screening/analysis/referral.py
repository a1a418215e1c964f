"""The referral rules for one eye. Asymmetry is a study's rule."""

from screening.results import Measures, Outcome, Reason, Thresholds


def judge_eye(measures: Measures, thresholds: Thresholds) -> tuple[Outcome, tuple[Reason, ...]]:
    """Each test asks whether the eye is clearly on the safe side, so that a NaN refers."""
    reasons = []
    if not measures.glaucoma_score < thresholds.score:
        text = f"Glaucoma score {measures.glaucoma_score:.2f} is at or above {thresholds.score:.2f}."
        reasons.append(Reason("score", text))
    if not measures.vcdr < thresholds.vcdr:
        reasons.append(Reason("vcdr", f"vCDR {measures.vcdr:.2f} is at or above {thresholds.vcdr:.2f}."))
    if not measures.pole_rim > thresholds.rim:
        text = f"Rim of {measures.pole_rim:.2f} disc diameters at a pole is at or below {thresholds.rim:.2f}."
        reasons.append(Reason("thin_rim", text))
    if reasons:
        return Outcome.REFER, tuple(reasons)
    return Outcome.NO_REFERRAL, (Reason("below_thresholds", "Score, vCDR and rim are within their limits."),)
