"""A study's place on the morning list."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum

from screening.outcome.assessment import StudyAssessment, StudyCode
from screening.results import Eye, Grade, Outcome, PhotographResult, StudyOutcome

_STUDY_RULES = ("asymmetry", StudyCode.READER_DECISION, StudyCode.READER_EARLIER, StudyCode.MIXED_REFERRAL)
_CHANGED = "Referred earlier; the result has changed since."
_CLEARED = "Referred earlier; new thresholds have cleared it."
_ONE_EPISODE = timedelta(days=90)
"""A photograph of one eye is completed by the other eye's from at most this long before."""


class Section(StrEnum):
    """The parts of the list as programs know them."""

    REFERRAL = "referral"
    RETAKE = "retake"
    FAILURE = "failure"
    CLEARED = "cleared"


class Heading(StrEnum):
    """The parts of the list as staff see them, the most urgent first."""

    LIKELY = "likely"
    BORDERLINE = "borderline"
    UNDER_CARE = "under_care"
    """A referral of a patient who is known to the clinic."""
    RETAKE = "retake"
    FAILURE = "failure"
    CLEARED = "cleared"
    """A referral that new thresholds have cleared."""

    @property
    def section(self) -> Section:
        referrals = (Heading.LIKELY, Heading.BORDERLINE, Heading.UNDER_CARE)
        return Section.REFERRAL if self in referrals else Section(self)


class Occasion(StrEnum):
    """Why a study is being assessed."""

    RUN = "run"
    SIGNATURE = "signature"
    NEW_THRESHOLDS = "new_thresholds"


@dataclass(frozen=True)
class Listing:
    """What a study asks of staff."""

    heading: Heading
    urgency: float
    notice: str
    """Why a referral is still listed, if its study is no longer referred."""
    causes: tuple[str, ...]
    """Why its photographs are ungradable or have failed."""
    concerns: frozenset[str]
    """An acknowledgement covers these and no others."""


def listing_of(
    assessment: StudyAssessment, waiting: Listing | None = None, occasion: Occasion = Occasion.RUN
) -> Listing | None:
    """The study's entry, given the one that is `waiting` on the list. Only a person takes a referral off it."""
    heading, study = _heading(assessment), assessment.study
    failed = [result for result in assessment.results if result.outcome == Outcome.ERROR]
    spoiled = [eye for eye in _eyes(assessment) if eye.outcome == Outcome.UNGRADABLE]
    causes = tuple(dict.fromkeys(reason.text for result in spoiled + failed for reason in result.reasons))
    concerns = assessment.concerns | {study.outcome.value}
    if study.grade == Grade.LIKELY:
        concerns |= {Grade.LIKELY.value}
    if occasion == Occasion.SIGNATURE or (waiting and waiting.heading in (Heading.RETAKE, Heading.FAILURE)):
        waiting = None
    if waiting:
        concerns |= waiting.concerns

    if heading and heading.section == Section.REFERRAL:
        return Listing(heading, _urgency(assessment), "", causes, concerns)
    if waiting is None:
        return Listing(heading, 0, "", causes, concerns) if heading else None
    # A referral that is listed for having lost a photograph is not the new thresholds' to clear.
    recalibrated = waiting.heading == Heading.CLEARED or (occasion == Occasion.NEW_THRESHOLDS and not waiting.notice)
    if recalibrated and heading is None:
        return Listing(Heading.CLEARED, waiting.urgency, _CLEARED, causes, concerns)
    kept = Heading.BORDERLINE if waiting.heading == Heading.CLEARED else waiting.heading
    return Listing(kept, waiting.urgency, _CHANGED, causes, concerns)


def is_retaken(retake: StudyAssessment, others: Sequence[StudyAssessment]) -> bool:
    """Whether another of the patient's studies has measured every eye that this one lacks."""
    return any(_completes(other, retake) for other in others)


def _completes(other: StudyAssessment, retake: StudyAssessment) -> bool:
    own, theirs = retake.visits, other.visits
    missing = set(Eye) - set(own) or set(Eye)
    day, their_day = retake.identity.study_date, other.identity.study_date
    if not (day and their_day and missing <= set(theirs)):
        return False
    if len(theirs) == len(Eye):
        return their_day >= day
    # Each study has one eye, so nothing else compares the two.
    difference = round(abs(next(iter(own.values())).vcdr - next(iter(theirs.values())).vcdr), 6)
    is_itself_the_retake = not any(map(retake.image_of, missing)) and day - their_day <= _ONE_EPISODE
    return (their_day >= day or is_itself_the_retake) and difference < retake.rules.asymmetry


def _heading(assessment: StudyAssessment) -> Heading | None:
    study = assessment.study
    if study.outcome == StudyOutcome.REFER and assessment.under_care_since:
        return Heading.UNDER_CARE
    if study.outcome == StudyOutcome.REFER or assessment.gives(StudyCode.MIXED_REFERRAL):
        return Heading.BORDERLINE if study.grade == Grade.BORDERLINE else Heading.LIKELY
    if study.outcome == StudyOutcome.NO_REFERRAL or not assessment.has_report:
        return None
    failed = assessment.mixed or any(result.outcome == Outcome.ERROR for result in assessment.results)
    return Heading.FAILURE if failed else Heading.RETAKE


def _urgency(assessment: StudyAssessment) -> float:
    """The number of referral rules that are met, and as its fraction the largest vCDR."""
    eyes = _eyes(assessment)
    rules = sum(len(eye.reasons) for eye in eyes if eye.outcome == Outcome.REFER)
    rules += sum(reason.code in _STUDY_RULES for reason in assessment.study.reasons)
    return rules + max((eye.measures.vcdr for eye in eyes if eye.measures), default=0) / 2


def _eyes(assessment: StudyAssessment) -> list[PhotographResult]:
    study = assessment.study
    return [assessment.images[place].result for place in (study.right, study.left, study.unknown) if place is not None]
