"""From a study's photographs to its outcome."""

from collections.abc import Sequence

from screening.results import Eye, Outcome, PhotographResult, Reason, StudyOutcome, StudyResult
from screening.settings.analysis import ReferralSettings

_PREFERENCE = {Outcome.REFER: 2, Outcome.NO_REFERRAL: 1, Outcome.UNGRADABLE: 0}
_SIDES = {Eye.RIGHT: "Right eye", Eye.LEFT: "Left eye", None: "Unknown eye"}


def choose_photograph(results: Sequence[PhotographResult], eye: Eye | None) -> int | None:
    """The photograph that stands for an eye: a referral before any other, then a measured one, then the clearest."""
    places = [place for place, result in enumerate(results) if result.eye == eye and result.outcome in _PREFERENCE]
    return max(places, key=lambda i: (_PREFERENCE[results[i].outcome], results[i].quality or 0), default=None)


def judge_study(results: Sequence[PhotographResult], rules: ReferralSettings, unfinished: int = 0) -> StudyResult:
    """Judge a study. `unfinished` counts its pending or failed instances that have no entry in `results`."""
    places = {eye: choose_photograph(results, eye) for eye in _SIDES}
    chosen = {eye: results[place] for eye, place in places.items() if place is not None}
    asymmetry = _asymmetry(chosen.get(Eye.RIGHT), chosen.get(Eye.LEFT))

    referrals = [
        Reason(reason.code, f"{_SIDES[eye]}: {reason.text}")
        for eye, result in chosen.items()
        if result.outcome == Outcome.REFER
        for reason in result.reasons
    ]
    if asymmetry is not None and asymmetry >= rules.asymmetry:
        text = f"The eyes' vCDRs differ by {asymmetry:.2f}, at or above {rules.asymmetry:.2f}."
        referrals.append(Reason("asymmetry", text))
    gaps = _missing_eyes(chosen, rules.accept_one_eye)
    if not gaps and not rules.accept_one_eye and _same_eye(chosen[Eye.RIGHT], chosen[Eye.LEFT]):
        gaps.append(Reason("same_eye", "Both photographs seem to show the same eye. Check them, and retake the other."))
    if unread := unfinished + sum(result.outcome == Outcome.ERROR for result in results):
        gaps.append(Reason("unfinished", f"{unread} of the study's images could not be retrieved or read."))

    if referrals:
        outcome, reasons = StudyOutcome.REFER, referrals + gaps
    elif gaps:
        outcome, reasons = StudyOutcome.INCOMPLETE, gaps
    else:
        outcome, reasons = StudyOutcome.NO_REFERRAL, [_all_clear(chosen)]
    reasons += [
        Reason("eye_conflict", f"{_SIDES[eye]}: The photograph looks like the other eye. Check its label.")
        for eye, result in chosen.items()
        if result.eye_conflict
    ]
    return StudyResult(outcome, tuple(reasons), places[Eye.RIGHT], places[Eye.LEFT], places[None], asymmetry)


def _asymmetry(right: PhotographResult | None, left: PhotographResult | None) -> float | None:
    if not (right and left and right.measures and left.measures) or right.eye_conflict or left.eye_conflict:
        return None
    # Rounded so that 0.6 - 0.4 reaches a threshold of 0.2.
    return round(abs(right.measures.vcdr - left.measures.vcdr), 6)


def _same_eye(right: PhotographResult, left: PhotographResult) -> bool:
    """Swapped labels still cover both eyes; two pictures of one eye do not."""
    return right.eye_inferred is not None and right.eye_inferred == left.eye_inferred


def _missing_eyes(chosen: dict[Eye | None, PhotographResult], accept_one_eye: bool) -> list[Reason]:
    """An eye that was photographed and is ungradable stays a gap even where one eye is accepted."""
    measured = {eye for eye, result in chosen.items() if result.measures}
    gaps = []
    for eye in Eye:
        if eye in chosen and eye not in measured:
            gaps.append(Reason("eye_ungradable", f"{_SIDES[eye]}: Ungradable; retake it."))
        elif eye not in chosen and not (accept_one_eye and measured and measured == set(chosen)):
            gaps.append(Reason("eye_missing", f"{_SIDES[eye]}: No photograph is labelled as this eye."))
    return gaps


def _all_clear(chosen: dict[Eye | None, PhotographResult]) -> Reason:
    if Eye.RIGHT in chosen and Eye.LEFT in chosen:
        return Reason("below_thresholds", "Both eyes were measured and neither meets a referral rule.")
    return Reason("one_eye_accepted", "Only one eye was assessed, which this site accepts. It meets no referral rule.")
