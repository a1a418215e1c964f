"""What a reader's signature does to a study's outcome, and for how long."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from screening.analysis.referral import judge_photograph
from screening.outcome.assessment import StudyCode
from screening.outcome.record import Correction, Review, StudyImage
from screening.results import Eye, Grade, Measures, Outcome, Reason, StudyOutcome, StudyResult

_PHOTOGRAPH = "photograph "
_GRAVITY = (StudyOutcome.NO_REFERRAL, StudyOutcome.INCOMPLETE, StudyOutcome.REFER)


def concerns_of(images: Sequence[StudyImage], study: StudyResult) -> frozenset[str]:
    """Each photograph with its side, and each rule or fault that keeps it, or the study, from being clear.

    They hold no measured number, so a result that says the same as another, or less, has no new concern.
    """
    concerns = {reason.code for reason in study.reasons if study.outcome != StudyOutcome.NO_REFERRAL}
    for image in images:
        if is_photograph(image):
            concerns.add(f"{_PHOTOGRAPH}{image.subject} {image.result.eye}")
        if image.result.outcome not in (Outcome.SKIPPED, Outcome.NO_REFERRAL):
            concerns |= {f"{reason.code} {image.subject}" for reason in image.result.reasons}
    return frozenset(concerns)


def is_photograph(image: StudyImage) -> bool:
    """Whether the model has looked at it."""
    return image.result.outcome not in (Outcome.SKIPPED, Outcome.ERROR)


def still_holds(review: Review, concerns: frozenset[str]) -> bool:
    """Whether the study has the photographs that the reader saw, and nothing that they were not told."""
    photographs = {concern for concern in review.concerns if concern.startswith(_PHOTOGRAPH)}
    return photographs <= concerns <= set(review.concerns)


def with_corrections(
    images: Sequence[StudyImage], corrections: Mapping[str, Correction], sides: Mapping[str, Eye]
) -> tuple[StudyImage, ...]:
    """The images with a reader's outlines and sides, each judged again by its own thresholds."""
    return tuple(
        _corrected(image, corrections.get(image.subject), sides.get(image.subject)) if is_photograph(image) else image
        for image in images
    )


def corrected_measures(correction: Correction, automatic: Measures | None) -> Measures:
    """The reader's outlines with the model's score, which no outline overrules. An ungradable eye's is NaN."""
    return replace(correction.measures, glaucoma_score=automatic.glaucoma_score if automatic else math.nan)


def as_signed(study: StudyResult, review: Review) -> StudyResult:
    """The reader's outcome, where `study` is what the rules make of the corrected photographs."""
    if review.outcome == study.outcome:
        note = (Reason(StudyCode.READER_NOTE, f"The reader's note: {review.note}"),) if review.note else ()
        return _decided(study, review, *study.reasons, *note)
    decision = Reason(StudyCode.READER_DECISION, f"Decided by the reader{f': {review.note}' if review.note else '.'}")
    seen = (Reason(StudyCode.OVERRULED, f"Seen by the reader: {reason.text}") for reason in _findings(study))
    return _decided(study, review, decision, *seen)


def after_lapse(study: StudyResult, review: Review) -> StudyResult:
    """Keep a reader's referral, or their own call for a retake, after their review has lapsed."""
    if review.outcome == study.outcome:
        return _decided(study, review, *study.reasons)
    binds = review.outcome == StudyOutcome.REFER or review.overridden
    if not binds or _GRAVITY.index(review.outcome) < _GRAVITY.index(study.outcome):
        return study
    decided = "referred this study" if review.outcome == StudyOutcome.REFER else "asked for a retake"
    text = f"A reader {decided} before its images or results changed. That stands until it is signed again."
    return _decided(study, review, Reason(StudyCode.READER_EARLIER, text), *_findings(study))


def _decided(study: StudyResult, review: Review, *reasons: Reason) -> StudyResult:
    """The study with the reader's outcome. Their referral is to be booked, so it is never borderline."""
    grade = Grade.LIKELY if review.outcome == StudyOutcome.REFER else None
    return replace(study, outcome=review.outcome, reasons=reasons, grade=grade)


def _findings(study: StudyResult) -> tuple[Reason, ...]:
    return () if study.outcome == StudyOutcome.NO_REFERRAL else study.reasons


def _corrected(image: StudyImage, correction: Correction | None, side: Eye | None) -> StudyImage:
    automatic, provenance = image.result.measures, image.finding.provenance
    result = replace(image.result, eye=side, eye_inferred=side) if side else image.result
    if correction and provenance:
        # An ungradable photograph has no score, so its outlines alone decide.
        judged = replace(correction.measures, glaucoma_score=automatic.glaucoma_score if automatic else 0)
        result = judge_photograph(result, judged, provenance.thresholds)
        result = replace(result, measures=corrected_measures(correction, automatic), corrected=True)
        image = replace(image, automatic_vcdr=automatic.vcdr if automatic else None)
    return replace(image, finding=replace(image.finding, result=result))
