"""A patient's photographs with their diagnoses, and what other thresholds would make of them."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from statistics import fmean

from screening.analysis.referral import judge_photograph
from screening.analysis.study import judge_study
from screening.results import PhotographResult, StudyOutcome, StudyResult, Thresholds
from screening.settings.analysis import ReferralSettings

Results = Sequence[PhotographResult]


@dataclass(frozen=True)
class DiagnosedEye:
    """One eye's photographs, and whether it has glaucoma."""

    results: Results
    glaucoma: bool

    @property
    def scores(self) -> list[float]:
        """The glaucoma scores of its measured photographs."""
        return scores_of(self.results)


@dataclass(frozen=True)
class Visit:
    """The photographs of one study, or of one patient in a manifest."""

    patient: Hashable
    camera: str
    results: Results
    glaucoma: bool | None
    """The patient's diagnosis; None if it is unknown."""
    eyes: Sequence[DiagnosedEye] = ()
    sampled: bool = True
    """Whether it counts for the referral rate. One that was picked for its diagnosis does not."""
    accept_one_eye: bool = True
    study_id: int | None = None

    def judged(self, thresholds: Thresholds) -> StudyResult:
        return judged(self.results, thresholds, self.accept_one_eye)


def scores_of(results: Results) -> list[float]:
    """List the glaucoma scores of the measured photographs."""
    return [result.measures.glaucoma_score for result in results if result.measures]


def judged(results: Results, thresholds: Thresholds, accept_one_eye: bool = True) -> StudyResult:
    """Judge photographs as one study, by these thresholds."""
    again = [judge_photograph(each, each.measures, thresholds) if each.measures else each for each in results]
    return judge_study(again, _rules(thresholds.asymmetry, accept_one_eye))


@cache
def _rules(asymmetry: float, accept_one_eye: bool) -> ReferralSettings:
    """The rules for a study. They are not validated, since an infinite limit switches the rule off."""
    return ReferralSettings.model_construct(asymmetry=asymmetry, accept_one_eye=accept_one_eye)


def with_score(thresholds: Thresholds, score: float) -> Thresholds:
    """Move the score's threshold, and that of `likely` with it where it would lie below."""
    return replace(thresholds, score=score, likely=thresholds.likely and max(thresholds.likely, score))


def score_alone(thresholds: Thresholds) -> Thresholds:
    """Switch the vCDR, rim and asymmetry rules off."""
    return replace(thresholds, vcdr=math.inf, rim=-math.inf, asymmetry=math.inf)


def referred_up_to(results: Results, thresholds: Thresholds) -> float:
    """Find the highest score threshold at which these photographs are referred.

    It is infinite if the vCDR, rim or asymmetry refers them whatever the score, and 0 if nothing was measured.
    """
    by_side: dict[object, list[float]] = defaultdict(list)
    for result in results:
        by_side[result.side, result.eye_conflict] += scores_of([result])
    turning = {math.inf, *scores_of(results), *(fmean(scores) for scores in by_side.values() if scores)}
    for score in sorted(turning, reverse=True):
        if judged(results, with_score(thresholds, score)).outcome == StudyOutcome.REFER:
            return score
    return 0.0
