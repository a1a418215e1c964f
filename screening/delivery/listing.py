"""A verdict's place on the morning list."""

from screening.delivery.verdict import Verdict
from screening.results import Outcome, PhotographResult, StudyOutcome
from screening.store.worklist import Listing, Section

_STUDY_RULES = ("asymmetry", "reader_decision", "reader_earlier", "mixed_referral")


def listing_of(verdict: Verdict) -> Listing:
    section = _section(verdict)
    urgency = _urgency(verdict) if section == Section.REFERRAL else 0
    failed = [result for result in verdict.results if result.outcome == Outcome.ERROR]
    spoiled = [eye for eye in _eyes(verdict) if eye.outcome == Outcome.UNGRADABLE]
    causes = [*dict.fromkeys(reason.text for result in spoiled + failed for reason in result.reasons)]
    concerns = verdict.concerns | {verdict.study.outcome.value}
    return Listing(section, urgency, causes, concerns, signed=verdict.review is not None)


def _section(verdict: Verdict) -> Section | None:
    study = verdict.study
    if study.outcome == StudyOutcome.REFER or any(reason.code == "mixed_referral" for reason in study.reasons):
        return Section.REFERRAL
    if study.outcome == StudyOutcome.NO_REFERRAL:
        return None
    failed = verdict.mixed or any(result.outcome == Outcome.ERROR for result in verdict.results)
    return Section.FAILURE if failed else Section.RETAKE


def _urgency(verdict: Verdict) -> float:
    """The number of referral rules that are met, and as its fraction the largest vCDR."""
    study, eyes = verdict.study, _eyes(verdict)
    rules = sum(len(eye.reasons) for eye in eyes if eye.outcome == Outcome.REFER)
    rules += sum(reason.code in _STUDY_RULES for reason in study.reasons)
    return rules + max((eye.measures.vcdr for eye in eyes if eye.measures), default=0) / 2


def _eyes(verdict: Verdict) -> list[PhotographResult]:
    study = verdict.study
    return [verdict.results[place] for place in (study.right, study.left, study.unknown) if place is not None]
