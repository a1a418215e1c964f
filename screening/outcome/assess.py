"""Deciding a study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, datetime

from screening.analysis.study import judge_study
from screening.outcome.assessment import PatientHistory, StudyAssessment, StudyCode
from screening.outcome.patient import names_several_patients
from screening.outcome.record import Correction, ModelProvenance, StudyImage, StudyRecord
from screening.outcome.signature import (
    after_lapse,
    as_signed,
    concerns_of,
    still_holds,
    with_corrections,
)
from screening.outcome.trend import changes_of, lacks_a_visit, trends_of
from screening.results import Eye, Grade, Identity, Outcome, Reason, StudyOutcome, StudyResult
from screening.settings.analysis import ReferralSettings

_FIRST_VISIT = PatientHistory()
ERASED = Reason("erased", "The image is of a patient who has been erased.")
_MEANT_FOR_SCREENING = ("skipped", "wide_field")
"""Reasons for a skip that staff must hear of: the patient came, and has not been screened."""
_TEXTS = {
    StudyCode.UNFINISHED: "Some of the study's images have not been analysed yet.",
    StudyCode.NOT_SELECTED: "This site does not screen any of the study's images.",
    StudyCode.WITHDRAWN: "The PACS no longer has this study: it was deleted, or corrected under new UIDs.",
    StudyCode.MIXED_PATIENTS: "The study's images name different patients. Have it corrected in the PACS.",
}


def _incomplete(code: StudyCode, *further: Reason) -> StudyResult:
    return StudyResult(StudyOutcome.INCOMPLETE, (Reason(code, _TEXTS[code]), *further), None, None, None, None)


UNFINISHED = _incomplete(StudyCode.UNFINISHED)
"""The outcome of a study that has not been assessed yet."""


def assess(
    record: StudyRecord,
    rules: ReferralSettings,
    active: ModelProvenance,
    moment: datetime,
    last: StudyAssessment | None = None,
    history: PatientHistory = _FIRST_VISIT,
) -> StudyAssessment:
    """Decide a study from its images, its newest review and the patient's history.

    `active` is named on the report if no model has seen any of the images. If the result says the same as the `last`
    one, it keeps that one's version and words.
    """
    assessment, review = by_the_rules(record, rules, active, moment, history.hazy), record.review
    if not record.images:
        identity = identity_of_study(record, last)
        assessment = replace(assessment, identity=identity, study=_incomplete(StudyCode.WITHDRAWN))
    elif not _is_selected(record) and (last is None or last.gives(StudyCode.NOT_SELECTED)):
        assessment = replace(assessment, study=_incomplete(StudyCode.NOT_SELECTED))
    elif review and not assessment.mixed:
        corrected = by_the_rules(record, rules, active, moment, history.hazy, review.corrections, review.sides)
        if still_holds(review, corrected.concerns):
            assessment = replace(corrected, study=as_signed(corrected.study, review), review=review)
        else:
            assessment = replace(assessment, study=after_lapse(assessment.study, review), lapsed=review)
    return _following(assessment, last, history)


def by_the_rules(
    record: StudyRecord,
    rules: ReferralSettings,
    active: ModelProvenance,
    moment: datetime,
    hazy_before: frozenset[Eye] = frozenset(),
    corrections: Mapping[str, Correction] | None = None,
    sides: Mapping[str, Eye] | None = None,
) -> StudyAssessment:
    """What the rules make of the study with these outlines and sides, before any reader's decision."""
    if _is_mixed(record):
        images: tuple[StudyImage, ...] = ()
        automatic = study = _of_several_patients(record)
    else:
        images = with_corrections(record.images, corrections or {}, sides or {})
        automatic = study = judge_study([image.result for image in record.images], rules, hazy_before=hazy_before)
        if corrections or sides:
            study = judge_study([image.result for image in images], rules, hazy_before=hazy_before)
    return StudyAssessment(
        identity=identity_of_study(record),
        study=study,
        images=images,
        provenance=_provenance(record, rules, active),
        rules=rules,
        automatic=automatic.outcome,
        automatic_grade=automatic.grade,
        automatic_eyes=eyes_of(record.images, automatic.right, automatic.left),
        concerns=concerns_of(record.images, automatic) | concerns_of(images, study),
        assessed_at=moment,
        hazy_before=hazy_before,
    )


def with_history(last: StudyAssessment, history: PatientHistory, moment: datetime) -> StudyAssessment:
    """The same decision, after the patient's other studies have changed."""
    return _following(replace(last, assessed_at=moment), last, history)


def history_of(earlier: Sequence[StudyAssessment], under_care_since: date | None) -> PatientHistory:
    """Sum up the patient's earlier studies, which are given oldest first."""
    hazy: frozenset[Eye] = frozenset()
    for assessment in earlier:
        hazy = (hazy - set(assessment.visits)) | assessment.hazy
    return PatientHistory(tuple(assessment.visits for assessment in earlier), hazy, under_care_since)


def suspend(last: StudyAssessment) -> StudyAssessment:
    """Take back the all-clear of a study with an image that is still to be seen. Any other outcome stands meanwhile."""
    if last.study.outcome != StudyOutcome.NO_REFERRAL:
        return last
    waiting = replace(last.study, outcome=UNFINISHED.outcome, reasons=UNFINISHED.reasons)
    return replace(last, study=waiting, suspended=last.study)


def identity_of_study(record: StudyRecord, last: StudyAssessment | None = None) -> Identity:
    """Whose study it is: nobody's if its images disagree, and the `last` patient's if it has lost them all."""
    identities = [image.identity for image in record.images if image.identity]
    if not identities:
        return last.identity if last else record.identity
    if _is_mixed(record):
        accessions = {identity.accession_number for identity in identities}
        return replace(record.identity, accession_number=accessions.pop() if len(accessions) == 1 else "")
    return replace(identities[0], study_date=identities[0].study_date or record.identity.study_date)


def eyes_of(
    images: Sequence[StudyImage], right: int | None, left: int | None
) -> dict[Eye, tuple[Outcome, Grade | None]]:
    """The outcomes and grades of the photographs at these places."""
    places = {eye: place for eye, place in ((Eye.RIGHT, right), (Eye.LEFT, left)) if place is not None}
    return {eye: (images[place].result.outcome, images[place].result.grade) for eye, place in places.items()}


def is_erased(record: StudyRecord) -> bool:
    return bool(record.images) and all(image.result.reasons == (ERASED,) for image in record.images)


def _is_mixed(record: StudyRecord) -> bool:
    return names_several_patients([image.identity for image in record.images if image.identity])


def _is_selected(record: StudyRecord) -> bool:
    """False if the headers, once retrieved, showed that `[select]` leaves the whole study out."""
    results = [image.result for image in record.images]
    return any(each.outcome != Outcome.SKIPPED or each.reasons[0].code in _MEANT_FOR_SCREENING for each in results)


def _provenance(record: StudyRecord, rules: ReferralSettings, active: ModelProvenance) -> ModelProvenance:
    """The model that the report names: the active one, if it has seen any of the images."""
    used = [image.finding.provenance for image in record.images if image.finding.provenance]
    named = next((each for each in used if each.model_hash == active.model_hash), used[0] if used else active)
    return replace(named, thresholds=replace(named.thresholds, asymmetry=rules.asymmetry))


def _of_several_patients(record: StudyRecord) -> StudyResult:
    if any(image.result.outcome == Outcome.REFER for image in record.images):
        text = "One of its photographs meets a referral rule. Find out whose it is."
    elif record.review and record.review.outcome == StudyOutcome.REFER:
        text = "A reader has referred it. Find out whose photographs they saw."
    else:
        return _incomplete(StudyCode.MIXED_PATIENTS)
    return _incomplete(StudyCode.MIXED_PATIENTS, Reason(StudyCode.MIXED_REFERRAL, text))


def _following(new: StudyAssessment, last: StudyAssessment | None, history: PatientHistory) -> StudyAssessment:
    """Give the assessment its trends and its version. A further visit makes a report new only if it shows a change."""
    new = replace(new, trends=trends_of(new.visits, history.visits), under_care_since=history.under_care_since)
    if last is None:
        return new
    if _statement(new) != _statement(last) or lacks_a_visit(new.trends, last.trends):
        return replace(new, version=last.version + 1)
    study = new.study if new.suspended else last.suspended or last.study
    return replace(new, version=last.version, assessed_at=last.assessed_at, study=study, trends=last.trends)


def _statement(assessment: StudyAssessment) -> tuple[object, ...]:
    """What a report says, apart from its wording and from digits that it does not print."""
    study, images = assessment.suspended or assessment.study, []
    for image in assessment.images:
        result, measures = image.result, image.result.measures
        numbers = measures and f"{measures.vcdr:.3f} {measures.pole_rim:.3f} {measures.glaucoma_score:.3f}"
        codes = [reason.code for reason in result.reasons]
        images.append((image.subject, result.outcome, result.eye, result.eye_conflict, codes, numbers))
    decision = study.outcome, study.grade, [reason.code for reason in study.reasons], study.right, study.left
    signatures = [review and (review.reader, review.signed_at) for review in (assessment.review, assessment.lapsed)]
    history = changes_of(assessment.trends), assessment.under_care_since
    return assessment.identity, decision, images, assessment.provenance, signatures, history
