"""Choosing a site's two score thresholds, and saying what they do."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from screening.errors import UsageError
from screening.programme.shares import Share
from screening.programme.visits import Results, Visit, judged, referred_up_to, score_alone, scores_of, with_score
from screening.results import Grade, StudyOutcome, Thresholds

MIN_PATIENTS = 20
MIN_BEYOND = 3
"""So many patients must be expected on the wrong side of a threshold, or the data cannot place it."""
MIN_SCREENED = 100
"""Patients needed for a referral rate."""
STEP = 0.0001
"""Scores are kept to this precision."""
GLAUCOMA_REFERRED = "Patients with glaucoma: referred"


class TooFewCasesError(UsageError):
    """The data is too little to place a threshold."""


class Measure(StrEnum):
    """What a threshold is fitted to."""

    SENSITIVITY = "sensitivity"
    SPECIFICITY = "specificity"
    REFERRAL_RATE = "referral rate"


@dataclass(frozen=True)
class Aim:
    """The share of eyes with glaucoma to refer, of healthy eyes to clear, or of all studies to refer."""

    measure: Measure
    share: float

    def __str__(self) -> str:
        return f"a {self.measure} of {self.share:g}"

    def require_cases(self, patients: int) -> None:
        """Raise unless so many patients can place the threshold."""
        rare = min(self.share, 1 - self.share)
        least = MIN_SCREENED if self.measure == Measure.REFERRAL_RATE else MIN_PATIENTS
        if patients < (needed := max(least, _rounded_up(MIN_BEYOND / rare))):
            who = {Measure.SENSITIVITY: " with glaucoma", Measure.SPECIFICITY: " without glaucoma"}.get(
                self.measure, ""
            )
            raise TooFewCasesError(
                f"There are too few cases: {self} needs gradable pictures of {needed} patients{who}, "
                f"and there are {patients}.{self._instead(patients)}"
            )

    def _instead(self, patients: int) -> str:
        if self.measure != Measure.SENSITIVITY:
            return ""
        if patients < MIN_PATIENTS:
            return " --specificity and --referral-rate need no patients with glaucoma."
        most = math.floor(round(100 * (1 - MIN_BEYOND / patients), 6)) / 100
        return f" They allow --sensitivity {most:g} at most. Or use --specificity or --referral-rate."


@dataclass(frozen=True)
class Evidence:
    """The visits that thresholds are fitted to, and what the user should know of them."""

    visits: Sequence[Visit]
    cautions: Sequence[str] = ()
    mainly_referred: bool = False
    """Whether mainly referred patients have diagnoses. The healthy eyes are then unlike most healthy eyes."""


def fit_threshold(visits: Sequence[Visit], start: Thresholds, aim: Aim) -> Thresholds:
    """Move the threshold for any referral until it just meets the aim.

    The score must reach a sensitivity alone, since the other rules are settings and may change. The other aims have
    to allow for what those rules refer.
    """
    cases = _cases(visits, aim)
    if aim.measure == Measure.SENSITIVITY:
        # Without their reasons, since one of them keeps a hazy eye referred whatever its score.
        cases = [[replace(result, reasons=()) for result in case] for case in cases]
        limits = sorted((referred_up_to(case, score_alone(start)) for case in cases), reverse=True)
        score = _rounded_down(limits[_rounded_up(aim.share * len(cases)) - 1])
    else:
        limits = sorted(referred_up_to(case, start) for case in cases)
        cleared = aim.share if aim.measure == Measure.SPECIFICITY else 1 - aim.share
        if math.isinf(highest := limits[_rounded_up(cleared * len(cases)) - 1]):
            raise UsageError(
                f"No threshold gives {aim}: the vCDR, rim and asymmetry rules under [referral] alone refer "
                f"{limits.count(math.inf)} of the {len(cases)} "
                f"{'healthy eyes' if aim.measure == Measure.SPECIFICITY else 'studies'}."
            )
        score = round(_rounded_down(highest) + STEP, 4)
    if score <= 0 or (score >= 1 and aim.measure != Measure.SENSITIVITY):
        raise UsageError(f"No threshold gives {aim}: the score does not tell these eyes apart.")
    return with_score(start, min(score, 1 - STEP))


def fit_likely(visits: Sequence[Visit], start: Thresholds, specificity: float) -> Thresholds:
    """Set `likely` just above this share of the healthy eyes. One photograph that reaches it is enough."""
    highest = sorted(max(scores_of(eye)) for eye in _cases(visits, Aim(Measure.SPECIFICITY, specificity)))
    likely = _rounded_down(highest[_rounded_up(specificity * len(highest)) - 1]) + STEP
    return replace(start, likely=round(min(likely, 1 - STEP), 4))


def performance(visits: Sequence[Visit], thresholds_for: Callable[[str], Thresholds]) -> dict[str, Share]:
    """Work out what thresholds, which may differ by camera, do to these visits by all the rules."""
    patients = [(visit, visit.judged(thresholds_for(visit.camera))) for visit in visits]
    sample = [study for visit, study in patients if visit.sampled]
    eyes = [
        (eye.glaucoma, judged(eye.results, thresholds_for(visit.camera)).grade)
        for visit in visits
        for eye in visit.eyes
        if eye.scores
    ]
    ill, healthy = ([study for visit, study in patients if visit.glaucoma is wanted] for wanted in (True, False))
    shares = {
        "Eyes: sensitivity": Share.of(grade is not None for glaucoma, grade in eyes if glaucoma),
        "Eyes: specificity": Share.of(grade is None for glaucoma, grade in eyes if not glaucoma),
        "Eyes: sensitivity of likely": Share.of(grade == Grade.LIKELY for glaucoma, grade in eyes if glaucoma),
        "Eyes: specificity of likely": Share.of(grade != Grade.LIKELY for glaucoma, grade in eyes if not glaucoma),
        GLAUCOMA_REFERRED: Share.of(study.grade is not None for study in ill),
        "Patients with glaucoma: cleared": Share.of(study.outcome == StudyOutcome.NO_REFERRAL for study in ill),
        "Patients without: referred": Share.of(study.grade is not None for study in healthy),
        "Patients without: likely": Share.of(study.grade == Grade.LIKELY for study in healthy),
        "All studies: referred": Share.of(study.grade is not None for study in sample),
        "All studies: likely": Share.of(study.grade == Grade.LIKELY for study in sample),
    }
    return {name: share for name, share in shares.items() if share.total}


def _cases(visits: Sequence[Visit], aim: Aim) -> list[Results]:
    """The studies, or the measured eyes, that the aim is a share of."""
    if aim.measure == Measure.REFERRAL_RATE:
        visits = [visit for visit in visits if visit.sampled]
        aim.require_cases(len({visit.patient for visit in visits if scores_of(visit.results)}))
        return [visit.results for visit in visits]
    wanted = aim.measure == Measure.SENSITIVITY
    eyes = [(visit.patient, eye) for visit in visits for eye in visit.eyes if eye.glaucoma == wanted and eye.scores]
    aim.require_cases(len({patient for patient, _ in eyes}))
    return [eye.results for _, eye in eyes]


def _rounded_up(count: float) -> int:
    return math.ceil(round(count, 6))


def _rounded_down(score: float) -> float:
    return round(math.floor(round(score / STEP, 6)) * STEP, 4)
