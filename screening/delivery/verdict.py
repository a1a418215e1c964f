"""What is to be said of a study. Nothing here reads or writes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

from screening.analysis.study import judge_study
from screening.results import Identity, Outcome, PhotographResult, Reason, StudyOutcome, StudyResult
from screening.settings.analysis import ReferralSettings
from screening.store.photographs import Judge, StudyImage, StudyRecord

ERASED = Reason("erased", "The image is of a patient who has been erased.")
_MEANT_FOR_SCREENING = ("skipped", "wide_field")
"""Reasons for a skip that staff must hear of: the patient came, and has not been screened."""


@dataclass(frozen=True)
class Verdict:
    identity: Identity
    study: StudyResult
    images: tuple[StudyImage, ...]
    """Those that `study` was judged from."""
    judge: Judge
    mixed: bool = False
    """The images name different patients, so the verdict names none and shows none of them."""

    @property
    def results(self) -> list[PhotographResult]:
        return [image.finding.result for image in self.images]

    @property
    def digest(self) -> str:
        return digest_of(self.identity, self.study, self.results, self.judge)

    @property
    def file_name(self) -> str:
        """Below reports_dir. Some cameras build UIDs from the patient's ID, so the study's is hashed."""
        day = self.identity.study_date or "undated"
        return f"{day}/{self.study.outcome}_{digest_of(self.identity.study_uid)[:16]}.pdf"


def digest_of(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()


def decide(record: StudyRecord, rules: ReferralSettings, active: Judge) -> Verdict:
    """`active` is named on the report if no model has seen any of the study's images."""
    judges = [image.finding.judge for image in record.images if image.finding.judge]
    judge = active if active in judges or not judges else judges[0]
    judge = replace(judge, thresholds=replace(judge.thresholds, asymmetry=rules.asymmetry))
    identities = [image.identity for image in record.images if image.identity]
    results = [image.finding.result for image in record.images]
    if names_several_patients(identities):
        accessions = {identity.accession_number for identity in identities}
        nobody = replace(record.identity, accession_number=accessions.pop() if len(accessions) == 1 else "")
        return Verdict(nobody, _unjudged(results), (), judge, mixed=True)
    identity = identities[0] if identities else record.identity
    identity = replace(identity, study_date=identity.study_date or record.identity.study_date)
    return Verdict(identity, judge_study(results, rules), record.images, judge)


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


def _unjudged(results: Sequence[PhotographResult]) -> StudyResult:
    reasons = [Reason("mixed_patients", "The study's images name different patients. Have it corrected in the PACS.")]
    if any(result.outcome == Outcome.REFER for result in results):
        reasons.append(Reason("mixed_referral", "One of its photographs meets a referral rule. Find out whose it is."))
    return StudyResult(StudyOutcome.INCOMPLETE, tuple(reasons), None, None, None, None)
