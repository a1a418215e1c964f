"""Counts of screening results, alone and against diagnoses."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from screening.diagnosis import Diagnosis
from screening.programme.cohort import REFERRED, Result
from screening.programme.shares import Share


class Tally(Counter[Result]):
    """How many studies, patients or eyes got each result."""

    def share(self, *results: Result) -> Share:
        return Share(sum(self[result] for result in results), self.total())

    @property
    def referred(self) -> Share:
        return self.share(*REFERRED)


class Accuracy:
    """The results of patients, or of eyes, by their diagnosis. Suspects count for neither side."""

    def __init__(self, cases: Iterable[tuple[Diagnosis, Result]]) -> None:
        self.by_diagnosis: dict[Diagnosis, Tally] = defaultdict(Tally)
        self.glaucoma, self.healthy = Tally(), Tally()
        for (diagnosis, result), count in Counter(cases).items():
            self.by_diagnosis[diagnosis][result] += count
            if diagnosis.glaucoma is not None:
                (self.glaucoma if diagnosis.glaucoma else self.healthy)[result] += count

    @property
    def figures(self) -> dict[str, Share]:
        """Sensitivity, specificity and predictive values. A retake is not a referral, and not an all-clear either."""
        ill, well = self.glaucoma, self.healthy
        found, false = ill.referred.count, well.referred.count
        return {
            "sensitivity": ill.referred,
            "specificity": well.share(Result.NO_REFERRAL, Result.RETAKE),
            "positive_predictive_value": Share(found, found + false),
            "negative_predictive_value": _among(well, ill, Result.NO_REFERRAL),
            "sensitivity_of_gradable": Share(found, found + ill[Result.NO_REFERRAL]),
            "specificity_of_gradable": Share(well[Result.NO_REFERRAL], well[Result.NO_REFERRAL] + false),
            "sensitivity_of_likely": ill.share(Result.LIKELY),
            "specificity_of_likely": Share(well.total() - well[Result.LIKELY], well.total()),
            "positive_predictive_value_of_likely": _among(ill, well, Result.LIKELY),
        }


def _among(these: Tally, others: Tally, result: Result) -> Share:
    return Share(these[result], these[result] + others[result])
