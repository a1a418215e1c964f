"""Stored results under new thresholds."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace

from screening.analysis.referral import judge_photograph
from screening.outcome.assessment import StudyAssessment
from screening.outcome.record import StudyImage, StudyRecord
from screening.results import Thresholds


@dataclass(frozen=True)
class NewThresholds:
    """The thresholds in force, and the models whose stored scores they can judge."""

    for_camera: Callable[[str], Thresholds]
    model_hashes: Collection[str]

    def can_judge(self, record: StudyRecord) -> bool:
        measured = (image.finding.provenance for image in record.images if image.result.measures)
        return all(each and each.model_hash in self.model_hashes for each in measured)

    def applied_to(self, record: StudyRecord) -> StudyRecord:
        """The record with each photograph judged again. It still names the model that measured it."""
        return replace(record, images=tuple(map(self._judged, record.images)))

    def _judged(self, image: StudyImage) -> StudyImage:
        result, provenance = image.result, image.finding.provenance
        if provenance is None:
            return image
        provenance = replace(provenance, thresholds=self.for_camera(image.camera))
        if result.measures:
            result = judge_photograph(result, result.measures, provenance.thresholds)
        return replace(image, finding=replace(image.finding, result=result, provenance=provenance))


def decides_otherwise(new: StudyAssessment, old: StudyAssessment) -> bool:
    """Whether the study or one of its eyes gets another outcome or grade. Other thresholds alone need no new report."""
    first, second = (
        (each.study.outcome, each.study.grade, each.automatic, each.automatic_grade, each.automatic_eyes)
        for each in (new, old)
    )
    return first != second
