"""What is to be said of a study. Nothing here reads or writes."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from screening.analysis.study import judge_study
from screening.delivery.signature import after_lapse, as_signed, concerns_of, still_holds, with_corrections
from screening.report.trend import Trend, Visit
from screening.results import Eye, Identity, Outcome, PhotographResult, Reason, StudyOutcome, StudyResult
from screening.settings.analysis import ReferralSettings
from screening.store.photographs import ModelProvenance, StudyImage, StudyRecord
from screening.store.reviews import Correction, Review

ERASED = Reason("erased", "The image is of a patient who has been erased.")
_MEANT_FOR_SCREENING = ("skipped", "wide_field")
"""Reasons for a skip that staff must hear of: the patient came, and has not been screened."""


@dataclass(frozen=True)
class Verdict:
    identity: Identity
    study: StudyResult
    images: tuple[StudyImage, ...]
    """Those that `study` was judged from."""
    judge: ModelProvenance
    automatic: StudyOutcome
    """The outcome without any reader."""
    concerns: frozenset[str]
    mixed: bool = False
    """The images name different patients, so the verdict names none and shows none of them."""
    review: Review | None = None
    """The signature behind `study` and `images`."""
    lapsed: Review | None = None
    """One that no longer holds."""
    trends: tuple[Trend, ...] = ()

    @property
    def results(self) -> list[PhotographResult]:
        return [image.finding.result for image in self.images]

    @property
    def digest(self) -> str:
        """Of what makes a report new. An earlier visit does only if it shows a change beyond the noise."""
        signatures = [review and (review.reader, review.signed_at) for review in (self.review, self.lapsed)]
        return digest_of(self.identity, self.study, self.results, self.judge, signatures, self.changes)

    @property
    def changes(self) -> str:
        return " ".join(f"{trend.eye} {trend.direction}" for trend in self.trends if trend.direction != "steady")

    def image_of(self, eye: Eye) -> StudyImage | None:
        """The photograph that stands for the eye."""
        place = self.study.right if eye == Eye.RIGHT else self.study.left
        return None if place is None else self.images[place]

    @property
    def file_name(self) -> str:
        """Below reports_dir. Some cameras build UIDs from the patient's ID, so the study's is hashed."""
        day = self.identity.study_date or "undated"
        return f"{day}/{self.study.outcome}_{digest_of(self.identity.study_uid)[:16]}.pdf"


def digest_of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def decide(record: StudyRecord, rules: ReferralSettings, active: ModelProvenance) -> Verdict:
    """`active` is named on the report if no model has seen any of the study's images."""
    verdict, review = by_the_rules(record, rules, active, {}), record.review
    if review and not verdict.mixed:
        corrected = by_the_rules(record, rules, active, review.corrections)
        if still_holds(review, corrected.concerns):
            verdict = replace(corrected, study=as_signed(corrected.study, review), review=review)
        else:
            verdict = replace(verdict, study=after_lapse(verdict.study, review), lapsed=review)
    return with_trends(verdict, record, rules)


def by_the_rules(
    record: StudyRecord, rules: ReferralSettings, active: ModelProvenance, corrections: Mapping[str, Correction]
) -> Verdict:
    """The verdict on these outlines, before any reader's decision."""
    judges = [image.finding.judge for image in record.images if image.finding.judge]
    judge = active if active in judges or not judges else judges[0]
    judge = replace(judge, thresholds=replace(judge.thresholds, asymmetry=rules.asymmetry))
    identities = [image.identity for image in record.images if image.identity]
    results = [image.finding.result for image in record.images]
    if names_several_patients(identities):
        accessions = {identity.accession_number for identity in identities}
        nobody = replace(record.identity, accession_number=accessions.pop() if len(accessions) == 1 else "")
        study = _unjudged(results, record.review)
        return Verdict(nobody, study, (), judge, study.outcome, concerns_of(record.images, study), mixed=True)
    identity = identities[0] if identities else record.identity
    identity = replace(identity, study_date=identity.study_date or record.identity.study_date)
    automatic, images = judge_study(results, rules), with_corrections(record.images, corrections)
    study = judge_study([image.finding.result for image in images], rules)
    concerns = concerns_of(record.images, automatic) | concerns_of(images, study)
    return Verdict(identity, study, images, judge, automatic.outcome, concerns)


def with_trends(verdict: Verdict, record: StudyRecord, rules: ReferralSettings) -> Verdict:
    earlier, trends = [decide(visit, rules, verdict.judge) for visit in record.earlier], []
    for eye in Eye:
        before = [visit for each in earlier if (visit := _visit(each, eye))]
        if before and (visit := _visit(verdict, eye)):
            trends.append(Trend(eye, (*before, visit)))
    return replace(verdict, trends=tuple(trends))


def _visit(verdict: Verdict, eye: Eye) -> Visit | None:
    """None where the side is in doubt, or a reader has rejected the study's photographs."""
    image, day, review = verdict.image_of(eye), verdict.identity.study_date, verdict.review
    if not (image and day and (measures := image.finding.result.measures)) or image.finding.result.eye_conflict:
        return None
    if review and review.overridden and review.outcome == StudyOutcome.INCOMPLETE:
        return None
    method = image.camera, (image.finding.judge or verdict.judge).model_hash
    return Visit(day, measures.vcdr, measures.vcdr_interval, method)


def is_selected(record: StudyRecord) -> bool:
    """False if the headers, once retrieved, showed that `[select]` leaves the whole study out."""
    results = [image.finding.result for image in record.images]
    return any(each.outcome != Outcome.SKIPPED or each.reasons[0].code in _MEANT_FOR_SCREENING for each in results)


def is_erased(record: StudyRecord) -> bool:
    return bool(record.images) and all(image.finding.result.reasons == (ERASED,) for image in record.images)


def names_several_patients(identities: Sequence[Identity]) -> bool:
    """IDs must be equal. An issuer, a name or a birth date may be missing, but must not contradict another."""
    stated = (
        {identity.issuer for identity in identities},
        {_letters(identity.patient_name) for identity in identities},
        {identity.birth_date for identity in identities},
    )
    ids = {identity.patient_id for identity in identities}
    return len(ids) > 1 or any(sum(map(bool, values)) > 1 for values in stated)


def _letters(name: str) -> str:
    """Of the name's first form, without the case and the separators in which devices differ."""
    return "".join(filter(str.isalnum, name.lstrip("=").partition("=")[0].casefold()))


def _unjudged(results: Sequence[PhotographResult], review: Review | None) -> StudyResult:
    reasons = [Reason("mixed_patients", "The study's images name different patients. Have it corrected in the PACS.")]
    if any(result.outcome == Outcome.REFER for result in results):
        reasons.append(Reason("mixed_referral", "One of its photographs meets a referral rule. Find out whose it is."))
    elif review and review.outcome == StudyOutcome.REFER:
        reasons.append(Reason("mixed_referral", "A reader has referred it. Find out whose photographs they saw."))
    return StudyResult(StudyOutcome.INCOMPLETE, tuple(reasons), None, None, None, None)
