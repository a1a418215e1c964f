"""What a reader's signature does to a study's outcome, and for how long. Nothing here reads or writes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from screening.analysis.referral import judge_eye
from screening.results import Outcome, Reason, StudyOutcome, StudyResult
from screening.store.photographs import StudyImage
from screening.store.reviews import Correction, Review

_PHOTOGRAPH = "photograph "
_GRAVITY = (StudyOutcome.NO_REFERRAL, StudyOutcome.INCOMPLETE, StudyOutcome.REFER)


def concerns_of(images: Sequence[StudyImage], study: StudyResult) -> frozenset[str]:
    """Each photograph with its side, and each rule or fault that keeps it, or the study, from being clear.

    They hold no measured number, so a result that says the same as another, or less, has no new concern.
    """
    concerns = {reason.code for reason in study.reasons if study.outcome != StudyOutcome.NO_REFERRAL}
    for image in images:
        result = image.finding.result
        if result.outcome not in (Outcome.SKIPPED, Outcome.ERROR):
            concerns.add(f"{_PHOTOGRAPH}{image.subject} {result.eye}")
        if result.outcome not in (Outcome.SKIPPED, Outcome.NO_REFERRAL):
            concerns |= {f"{reason.code} {image.subject}" for reason in result.reasons}
    return frozenset(concerns)


def still_holds(review: Review, concerns: frozenset[str]) -> bool:
    """While the study has the photographs that the reader saw, and nothing that they were not told."""
    photographs = {concern for concern in review.concerns if concern.startswith(_PHOTOGRAPH)}
    return photographs <= concerns <= set(review.concerns)


def with_corrections(images: Sequence[StudyImage], corrections: Mapping[str, Correction]) -> tuple[StudyImage, ...]:
    """Judged again by each photograph's own thresholds. The score stays the model's: no outline overrules it."""
    corrected = []
    for image in images:
        result, judge = image.finding.result, image.finding.judge
        if result.measures and judge and (correction := corrections.get(image.subject)):
            measures = replace(correction.measures, glaucoma_score=result.measures.glaucoma_score)
            outcome, reasons = judge_eye(measures, judge.thresholds)
            redrawn = replace(result, outcome=outcome, reasons=reasons, measures=measures)
            image = replace(image, finding=replace(image.finding, result=redrawn), automatic_vcdr=result.measures.vcdr)
        corrected.append(image)
    return tuple(corrected)


def as_signed(study: StudyResult, review: Review) -> StudyResult:
    """`study` is what the rules make of the corrected photographs."""
    if review.outcome == study.outcome:
        note = (Reason("reader_note", f"The reader's note: {review.note}"),) if review.note else ()
        return replace(study, reasons=(*study.reasons, *note))
    decision = Reason("reader_decision", f"Decided by the reader{f': {review.note}' if review.note else '.'}")
    overruled = () if study.outcome == StudyOutcome.NO_REFERRAL else study.reasons
    rules = (Reason("overruled", f"Seen by the reader: {reason.text}") for reason in overruled)
    return replace(study, outcome=review.outcome, reasons=(decision, *rules))


def after_lapse(study: StudyResult, review: Review) -> StudyResult:
    """A reader's referral, or their own call for a retake, outlives their review. Only a reader takes it back."""
    binds = review.outcome == StudyOutcome.REFER or review.overridden
    if not binds or _GRAVITY.index(review.outcome) <= _GRAVITY.index(study.outcome):
        return study
    wish = "referred this study" if review.outcome == StudyOutcome.REFER else "asked for a retake"
    text = f"A reader {wish} before its images or results changed. That stands until it is signed again."
    others = () if study.outcome == StudyOutcome.NO_REFERRAL else study.reasons
    return replace(study, outcome=review.outcome, reasons=(Reason("reader_earlier", text), *others))
