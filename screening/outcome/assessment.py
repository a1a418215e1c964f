"""All that is said of a study, with the rules that it was decided by."""

import hashlib
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum

from screening.outcome.record import ModelProvenance, Review, StudyImage
from screening.outcome.trend import Trend, Visit, Visits
from screening.results import Eye, Grade, Identity, Outcome, PhotographResult, StudyOutcome, StudyResult
from screening.settings.analysis import ReferralSettings


class StudyCode(StrEnum):
    """The codes of the reasons that come from neither an eye nor the pair of eyes."""

    UNFINISHED = "unfinished"
    NOT_SELECTED = "not_selected"
    WITHDRAWN = "withdrawn"
    MIXED_PATIENTS = "mixed_patients"
    MIXED_REFERRAL = "mixed_referral"
    READER_NOTE = "reader_note"
    READER_DECISION = "reader_decision"
    READER_EARLIER = "reader_earlier"
    OVERRULED = "overruled"


@dataclass(frozen=True)
class PatientHistory:
    """What the patient's earlier studies mean for this one."""

    visits: tuple[Visits, ...] = ()
    """Oldest first."""
    hazy: frozenset[Eye] = frozenset()
    """The eyes that haze has kept from being measured since they last were."""
    under_care_since: date | None = None


@dataclass(frozen=True)
class StudyAssessment:
    """A study's decision, as it is stored and as every output reads it."""

    identity: Identity
    study: StudyResult
    images: tuple[StudyImage, ...]
    """The images that `study` was decided from, with a reader's corrections if their signature holds."""
    provenance: ModelProvenance
    rules: ReferralSettings
    automatic: StudyOutcome
    """The outcome without any reader."""
    automatic_grade: Grade | None
    automatic_eyes: dict[Eye, tuple[Outcome, Grade | None]]
    """Each eye's outcome and grade without any reader."""
    concerns: frozenset[str]
    """All that a signature or an acknowledgement has to cover."""
    assessed_at: datetime
    version: int = 1
    """Grows each time that the study's report says something new."""
    review: Review | None = None
    """The signature behind `study` and `images`."""
    lapsed: Review | None = None
    """A signature that no longer holds."""
    trends: tuple[Trend, ...] = ()
    hazy_before: frozenset[Eye] = frozenset()
    under_care_since: date | None = None
    """The day on which staff recorded, at an earlier visit, that the patient is under care."""
    suspended: StudyResult | None = None
    """The all-clear that `study` stands in for while a late image is still to be seen."""

    def gives(self, code: StudyCode) -> bool:
        return any(reason.code == code for reason in self.study.reasons)

    @property
    def mixed(self) -> bool:
        """Whether the images name different patients. The assessment then names none, and shows no image."""
        return self.gives(StudyCode.MIXED_PATIENTS)

    @property
    def withdrawn(self) -> bool:
        """Whether the archive no longer has any of the study's images."""
        return self.gives(StudyCode.WITHDRAWN)

    @property
    def has_report(self) -> bool:
        return not (self.withdrawn or self.gives(StudyCode.NOT_SELECTED) or self.suspended)

    @property
    def results(self) -> list[PhotographResult]:
        return [image.result for image in self.images]

    def image_of(self, eye: Eye) -> StudyImage | None:
        """The photograph that stands for the eye."""
        place = self.study.right if eye == Eye.RIGHT else self.study.left
        return None if place is None else self.images[place]

    def vcdr(self, eye: Eye) -> float | None:
        image = self.image_of(eye)
        return image.result.measures.vcdr if image and image.result.measures else None

    @property
    def visits(self) -> Visits:
        """What the study adds to trends. A side that is in doubt adds nothing, nor do rejected photographs."""
        day, review, visits = self.identity.study_date, self.review, {}
        if day is None or (review and review.overridden and review.outcome == StudyOutcome.INCOMPLETE):
            return {}
        for eye in Eye:
            if (image := self.image_of(eye)) and (measures := image.result.measures) and not image.result.eye_conflict:
                method = image.camera, (image.finding.provenance or self.provenance).model_hash
                visits[eye] = Visit(day, measures.vcdr, measures.vcdr_interval, method)
        return visits

    @property
    def hazy(self) -> frozenset[Eye]:
        """The eyes that haze has kept from being measured."""
        hazy = {result.side for result in self.results if any(reason.code == "hazy" for reason in result.reasons)}
        return frozenset(eye for eye in Eye if eye in hazy and self.vcdr(eye) is None)

    @property
    def age(self) -> int | None:
        """The patient's age in whole years on the day of the study."""
        born, day = self.identity.birth_date, self.identity.study_date
        if not (born and day) or born > day:
            return None
        return day.year - born.year - ((day.month, day.day) < (born.month, born.day))

    @property
    def camera(self) -> str:
        return self._first("camera")

    @property
    def photographer(self) -> str:
        return self._first("photographer")

    @property
    def referrer(self) -> str:
        return self._first("referrer")

    @property
    def file_name(self) -> str:
        """The report's file below reports_dir. Some cameras build UIDs from the patient's ID, so the UID is hashed."""
        digest = hashlib.sha256(ascii((self.identity.study_uid,)).encode()).hexdigest()
        return f"{self.identity.study_date or 'undated'}/{self.study.outcome}_{digest[:16]}.pdf"

    def _first(self, name: str) -> str:
        """The first value that a header gives, beginning with the photographs that stand for the eyes."""
        images = [*filter(None, map(self.image_of, Eye)), *self.images]
        return next(filter(None, (getattr(image, name) for image in images)), "")
