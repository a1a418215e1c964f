"""The rules for a study: from its photographs' results to its outcome and grade."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import fmean

from screening.analysis.referral import judge_eye
from screening.results import Eye, Grade, Outcome, PhotographResult, Reason, StudyOutcome, StudyResult
from screening.settings.analysis import ReferralSettings

_PREFERENCE = {Outcome.REFER: 2, Outcome.NO_REFERRAL: 1, Outcome.UNGRADABLE: 0}
_NAMES = {Eye.RIGHT: "Right eye", Eye.LEFT: "Left eye", None: "Unknown eye"}

Results = Sequence[PhotographResult]
Chosen = dict[Eye | None, PhotographResult]


def judge_study(
    results: Results, rules: ReferralSettings, unfinished: int = 0, hazy_before: Collection[Eye] = ()
) -> StudyResult:
    """Judge a study.

    `unfinished` counts its pending or failed instances that have no entry in `results`. `hazy_before` names the eyes
    that haze left unmeasured at the patient's last visit.
    """
    groups = _group_by_eye(results)
    standing = [_representative(results, group) for group in groups]
    places = {
        eye: max((i for i in standing if results[i].side == eye), key=lambda i: _rank(results[i]), default=None)
        for eye in _NAMES
    }
    chosen = {eye: results[place] for eye, place in places.items() if place is not None}

    referred = _referred(results, standing)
    referrals = [_about(result.side, reason.code, reason.text) for result in referred for reason in result.reasons]
    asymmetry = _asymmetry([results[place] for place in standing], chosen, rules.asymmetry)
    if asymmetry is not None and asymmetry >= rules.asymmetry:
        text = f"The eyes' vCDRs differ by {asymmetry:.2f}, at or above {rules.asymmetry:.2f}."
        referrals.append(Reason("asymmetry", text))
    gaps = _gaps(results, chosen, rules.accept_one_eye, unfinished, hazy_before)

    grade = None
    if referrals:
        outcome, reasons = StudyOutcome.REFER, referrals + gaps
        grade = Grade.LIKELY if any(result.grade == Grade.LIKELY for result in referred) else Grade.BORDERLINE
    elif gaps:
        outcome, reasons = StudyOutcome.INCOMPLETE, gaps
    else:
        outcome, reasons = StudyOutcome.NO_REFERRAL, [_all_clear(chosen)]
    reasons += _notes(results, chosen)
    return StudyResult(outcome, tuple(reasons), places[Eye.RIGHT], places[Eye.LEFT], places[None], asymmetry, grade)


def _about(eye: Eye | None, code: str, text: str) -> Reason:
    return Reason(code, f"{_NAMES[eye]}: {text}")


def _group_by_eye(results: Results) -> list[list[int]]:
    """The places of the photographs that surely show one eye.

    One that looks like the other eye is kept from those that look as labelled, and one without a side stays alone.
    """
    groups = defaultdict(list)
    for place, result in enumerate(results):
        if result.outcome in _PREFERENCE:
            groups[(result.side, result.eye_conflict) if result.side else place].append(place)
    return list(groups.values())


def _rank(result: PhotographResult) -> tuple[float, ...]:
    """A sort key: a reader's photograph wins, then the gravest, then the clearest. The vCDR only breaks a tie."""
    vcdr = result.measures.vcdr if result.measures else 0
    gravity = _PREFERENCE[result.outcome] + (result.grade == Grade.LIKELY)
    return result.corrected, gravity, not result.eye_conflict, result.quality or 0, vcdr


def _representative(results: Results, group: list[int]) -> int:
    """The place of the photograph that stands for a group."""
    if _outvoted([results[place] for place in group]):
        group = [place for place in group if results[place].outcome != Outcome.REFER]
    return max(group, key=lambda place: _rank(results[place]))


def _outvoted(photographs: Results) -> bool:
    """Whether one eye's referred photographs are all borderline, and the mean of all its photographs meets no rule.

    Photographs do not vote if different models judged them, or if they differ as much as two eyes may not.
    """
    measured = [result for result in photographs if result.measures]
    limits = {result.thresholds for result in measured}
    if len(limits) != 1 or (thresholds := limits.pop()) is None or any(result.corrected for result in measured):
        return False
    votes = {(result.outcome, result.grade) for result in measured}
    if votes != {(Outcome.REFER, Grade.BORDERLINE), (Outcome.NO_REFERRAL, None)}:
        return False
    each = [result.measures for result in measured if result.measures]
    mean = replace(
        each[0],
        glaucoma_score=fmean(measures.glaucoma_score for measures in each),
        vcdr=fmean(measures.vcdr for measures in each),
        rim=tuple(map(fmean, zip(*(measures.rim for measures in each), strict=True))),
    )
    return _vcdr_range(measured) < thresholds.asymmetry and judge_eye(mean, thresholds)[0] == Outcome.NO_REFERRAL


def _referred(results: Results, standing: list[int]) -> list[PhotographResult]:
    """For each side, the photograph that refers it. A likely one does even where a reader's stands for its eye."""
    candidates = [
        result
        for place, result in enumerate(results)
        if result.outcome == Outcome.REFER and (place in standing or result.grade == Grade.LIKELY)
    ]
    by_side = ([result for result in candidates if result.side == eye] for eye in _NAMES)
    return [max(each, key=lambda result: (result.grade == Grade.LIKELY, _rank(result))) for each in by_side if each]


def _vcdr_range(results: Results) -> float:
    ratios = [result.measures.vcdr for result in results if result.measures]
    # Rounded so that 0.6 - 0.4 reaches a threshold of 0.2.
    return round(max(ratios, default=0) - min(ratios, default=0), 6)


def _asymmetry(standing: Results, chosen: Chosen, limit: float) -> float | None:
    """The eyes' difference in vCDR. Any two photographs that may show different eyes can reach the limit."""
    if (widest := _vcdr_range(standing)) >= limit:
        return widest
    return _vcdr_range([chosen[eye] for eye in Eye]) if _shows_both_eyes(chosen) else None


def _both_measured(chosen: Chosen) -> bool:
    return all(eye in chosen and chosen[eye].measures for eye in Eye)


def _shows_both_eyes(chosen: Chosen) -> bool:
    """Whether both eyes are measured. Swapped labels still cover both; two pictures that look like one eye do not."""
    if not _both_measured(chosen):
        return False
    right, left = (chosen[eye].eye_inferred for eye in Eye)
    return right is None or right != left


def _gaps(
    results: Results, chosen: Chosen, accept_one_eye: bool, unfinished: int, hazy_before: Collection[Eye]
) -> list[Reason]:
    """What keeps a study from being cleared."""
    gaps = []
    failed = [result.eye for result in results if result.outcome == Outcome.ERROR] + [None] * unfinished
    if not _shows_both_eyes(chosen) and not (accept_one_eye and _one_eye_suffices(results)):
        if _both_measured(chosen):
            text = "Both photographs seem to show the same eye. Check them, and retake the other."
            gaps.append(Reason("same_eye", text))
        for eye in Eye:
            if eye not in chosen:
                gaps.append(_absent_eye(eye, failed))
            elif not chosen[eye].measures:
                gaps += _ungradable_eye(eye, results, eye in hazy_before)
    if failed:
        gaps.append(Reason("unfinished", f"{len(failed)} of the study's images could not be retrieved or read."))
    return gaps


def _one_eye_suffices(results: Results) -> bool:
    """Whether something is measured, and every ungradable photograph is surely of an eye that is."""
    measured = {(result.eye, result.eye_conflict) for result in results if result.measures}
    ungradable = [result for result in results if result.outcome == Outcome.UNGRADABLE]
    return bool(measured) and all(each.eye and (each.eye, each.eye_conflict) in measured for each in ungradable)


def _absent_eye(eye: Eye, failed: list[Eye | None]) -> Reason:
    if eye in failed:
        return _about(eye, "eye_failed", "Its images failed: they could not be retrieved or read.")
    if None in failed:
        return _about(eye, "eye_missing", "None of the images that could be read shows this eye.")
    return _about(eye, "eye_missing", "No photograph is labelled as this eye.")


def _ungradable_eye(eye: Eye, results: Results, hazy_before: bool) -> list[Reason]:
    hazy = sum(reason.code == "hazy" for result in results if result.side == eye for reason in result.reasons)
    if hazy + hazy_before < 2:
        return [_about(eye, "eye_ungradable", "Ungradable; retake it.")]
    when = "at this visit and the last" if hazy_before else f"in {hazy} photographs"
    text = f"Hazy {when}, as with a cataract. Arrange an eye examination, not another retake."
    return [_about(eye, "eye_ungradable", "Ungradable."), _about(eye, "repeated_haze", text)]


def _all_clear(chosen: Chosen) -> Reason:
    if _shows_both_eyes(chosen):
        return Reason("below_thresholds", "Both eyes were measured and neither meets a referral rule.")
    return Reason("one_eye_accepted", "Only one eye was assessed, which this site accepts. It meets no referral rule.")


def _notes(results: Results, chosen: Chosen) -> list[Reason]:
    """What a reader should know of how the photographs were used. It changes no outcome."""
    notes = []
    for eye, result in chosen.items():
        if result.eye_conflict:
            notes.append(_about(eye, "eye_conflict", "The photograph looks like the other eye. Check its label."))
        others = [each for each in results if each.side == eye and each.measures]
        if result.outcome == Outcome.NO_REFERRAL and not result.corrected and any(each.grade for each in others):
            text = f"Not all of its {len(others)} photographs are within the limits, but their mean is."
            notes.append(_about(eye, "judged_together", text))
    if any(eye and not result.eye for eye, result in chosen.items()):
        notes.append(Reason("sides_inferred", "The camera recorded no side, so sides were inferred from the pictures."))
    return notes
