"""The referral rules for one eye. Asymmetry is a study's rule."""

from dataclasses import replace

from screening.results import Grade, Measures, Outcome, PhotographResult, Pole, Reason, Thresholds

CUPPED_IN_HAZE = Reason("cupped_in_haze", "A large cup shows through haze, which may hide more of it.")


def judge_photograph(result: PhotographResult, measures: Measures, thresholds: Thresholds) -> PhotographResult:
    """The result with these measures, and with the outcome, reasons and grade that the rules give them.

    A result that holds CUPPED_IN_HAZE keeps it, and is referred under any thresholds.
    """
    outcome, reasons = judge_eye(measures, thresholds)
    grade = grade_referral(measures, thresholds)
    if CUPPED_IN_HAZE.code in (reason.code for reason in result.reasons):
        outcome, reasons = Outcome.REFER, (*(reasons if grade else ()), CUPPED_IN_HAZE)
        grade = grade or Grade.BORDERLINE
    return replace(result, outcome=outcome, reasons=reasons, measures=measures, grade=grade, thresholds=thresholds)


def judge_eye(measures: Measures, thresholds: Thresholds) -> tuple[Outcome, tuple[Reason, ...]]:
    """An eye's outcome, with every rule that it meets.

    Each test asks whether the eye is clearly on the safe side, so that a NaN refers.
    """
    reasons = []
    if not measures.glaucoma_score < thresholds.score:
        text = f"Glaucoma score {measures.glaucoma_score:.2f} is at or above {thresholds.score:.2f}."
        reasons.append(Reason("score", text))
    if not measures.vcdr < thresholds.vcdr:
        reasons.append(Reason("vcdr", f"vCDR {measures.vcdr:.2f} is at or above {thresholds.vcdr:.2f}."))
    if thin := [pole for pole in Pole if not measures.rim_at(pole) > thresholds.rim]:
        where = f"the {thin[0]} pole" if len(thin) == 1 else "both poles"
        text = f"Thin rim at {where}: {measures.pole_rim:.2f} disc diameters, at or below {thresholds.rim:.2f}."
        reasons.append(Reason("thin_rim", text))
    if reasons:
        return Outcome.REFER, tuple(reasons)
    return Outcome.NO_REFERRAL, (Reason("below_thresholds", "Score, vCDR and rim are within their limits."),)


def grade_referral(measures: Measures, thresholds: Thresholds) -> Grade | None:
    """How sure an eye's referral is; None if it is not referred.

    The score decides, since it holds the vCDR and a large healthy disc has a large cup too. With a model that has only
    one threshold, a referral is likely where the score and the outlines both call for it.
    """
    if judge_eye(measures, thresholds)[0] != Outcome.REFER:
        return None
    if thresholds.likely is None:
        cupped = measures.vcdr >= thresholds.vcdr or measures.pole_rim <= thresholds.rim
        likely = cupped and measures.glaucoma_score >= thresholds.score
    else:
        likely = measures.glaucoma_score >= thresholds.likely
    return Grade.LIKELY if likely else Grade.BORDERLINE
