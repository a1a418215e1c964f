"""The screened studies of a period, and the one study by which each diagnosed patient counts."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from functools import cache, cached_property

from sqlalchemy import Connection

from screening.diagnosis import Diagnosis
from screening.programme.shares import Share
from screening.programme.visits import DiagnosedEye, Results, Visit, scores_of
from screening.results import Eye, Grade, Outcome
from screening.store.choice import Choice
from screening.store.diagnoses import Diagnoses, diagnoses_where
from screening.store.programme import ScreenedStudy, screened_studies, stored_photographs

_SERIOUSNESS = {diagnosis: place for place, diagnosis in enumerate(Diagnosis)}


class Result(StrEnum):
    """What screening said of a study or an eye, the gravest first."""

    LIKELY = "likely"
    BORDERLINE = "borderline"
    NO_REFERRAL = "no_referral"
    RETAKE = "retake"
    """An incomplete study, or an ungradable eye."""

    @classmethod
    @cache
    def of(cls, outcome: str, grade: str | None) -> "Result":
        if outcome == Outcome.REFER:
            return cls.BORDERLINE if grade == Grade.BORDERLINE else cls.LIKELY
        return cls.NO_REFERRAL if outcome == Outcome.NO_REFERRAL else cls.RETAKE


REFERRED = (Result.LIKELY, Result.BORDERLINE)
GRAVITY = {result: place for place, result in enumerate(Result)}


def automatic(study: ScreenedStudy) -> Result:
    """The study's result before any reader."""
    return Result.of(study.automatic_outcome, study.automatic_grade)


def gravest(diagnoses: Diagnoses) -> Diagnosis:
    """A patient's diagnosis: the most serious of their eyes'."""
    return min(diagnoses.values(), key=_SERIOUSNESS.__getitem__)


def diagnosis_of(eye: Eye, diagnoses: Diagnoses) -> Diagnosis | None:
    """An eye's own diagnosis. A patient's stands for both eyes only if it says that neither has glaucoma."""
    shared = diagnoses.get(None)
    return diagnoses.get(eye) or (shared if shared and shared.glaucoma is False else None)


@dataclass(frozen=True)
class Cohort:
    """Screened studies, oldest first, with their diagnoses by study."""

    studies: Sequence[ScreenedStudy]
    diagnoses: dict[int, Diagnoses]

    @cached_property
    def diagnosed(self) -> list[tuple[ScreenedStudy, Diagnosis]]:
        """Each diagnosed patient once: their most serious diagnosis, at the first visit that has it."""
        own = [(study, gravest(self.diagnoses[study.id])) for study in self.studies if study.id in self.diagnoses]
        own.sort(key=lambda each: (_SERIOUSNESS[each[1]], each[0].study_date or date.max, GRAVITY[automatic(each[0])]))
        first: dict[object, tuple[ScreenedStudy, Diagnosis]] = {}
        for study, diagnosis in own:
            first.setdefault(study.patient, (study, diagnosis))
        return list(first.values())

    @cached_property
    def coverage(self) -> tuple[Share, Share]:
        """How many of the referred patients have a diagnosis, and how many of the others."""
        known = {study.patient for study, _ in self.diagnosed}
        referred = {study.patient for study in self.studies if study.automatic_outcome == Outcome.REFER}
        others = {study.patient for study in self.studies} - referred
        return Share(len(referred & known), len(referred)), Share(len(others & known), len(others))

    @property
    def bias(self) -> str | None:
        """A warning, if mainly the referred were examined. Glaucoma that screening missed is then never counted."""
        referred, others = self.coverage
        if not referred.value or others.value is None or others.value >= referred.value / 2:
            return None
        return (
            f"{'Mainly' if others.count else 'Only'} referred patients have diagnoses: {referred.percent} of them, and "
            f"{others.percent} of the others. Missed glaucoma goes unseen, so sensitivity looks higher than it is, and "
            "specificity lower. Have a random sample of the other patients examined."
        )

    def scored_by(self, hashes: Collection[str]) -> "Cohort":
        """Only the studies that these models have analysed. Other models' scores mean something else."""
        scored = [study for study in self.studies if study.model_hash in hashes]
        return self if len(scored) == len(self.studies) else Cohort(scored, self.diagnoses)

    def newest_diagnosed(self, glaucoma: bool, most: int) -> list[ScreenedStudy]:
        """The studies of the last patients with glaucoma, or without."""
        own = (study for study, diagnosis in self.diagnosed if diagnosis.glaucoma is glaucoma)
        return sorted(own, key=lambda study: (study.study_date or date.min, study.id))[-most:]


def load_cohort(connection: Connection, choice: Choice) -> Cohort:
    """Read the chosen studies and their diagnoses."""
    return Cohort(screened_studies(connection, choice.condition()), diagnoses_where(connection, choice.condition()))


def load_visits(
    connection: Connection, cohort: Cohort, most: int, accept_one_eye: bool, diagnoses: Iterable[bool] = (True, False)
) -> list[Visit]:
    """Read the results of the newest `most` studies, and of as many patients with glaucoma and without."""
    newest = {study.id: study for study in cohort.studies[-most:]}
    diagnosed = {study.id: study for wanted in diagnoses for study in cohort.newest_diagnosed(wanted, most)}
    chosen = newest | diagnosed
    visits = []
    for study_id, stored in stored_photographs(connection, chosen).items():
        study, results = chosen[study_id], [each.result for each in stored]
        known = cohort.diagnoses[study_id] if study_id in diagnosed else {}
        glaucoma = gravest(known).glaucoma if known else None
        eyes = diagnosed_eyes(results, known)
        visits.append(
            Visit(
                study.patient, study.camera or "", results, glaucoma, eyes, study_id in newest, accept_one_eye, study_id
            )
        )
    return visits


def diagnosed_eyes(results: Results, diagnoses: Diagnoses) -> list[DiagnosedEye]:
    """Give each eye its photographs. Where glaucoma was recorded without a side, it is the higher-scoring eye's."""
    sides = {eye: [result for result in results if result.side == eye and not result.eye_conflict] for eye in Eye}
    known = {eye: diagnosis_of(eye, diagnoses) for eye in Eye}
    if diagnoses.get(None) == Diagnosis.GLAUCOMA and Diagnosis.GLAUCOMA not in known.values():
        unknown = [eye for eye in Eye if known[eye] is None]
        if unknown and all(scores_of(sides[eye]) for eye in unknown):
            known[max(unknown, key=lambda eye: max(scores_of(sides[eye])))] = Diagnosis.GLAUCOMA
    return [
        DiagnosedEye(sides[eye], diagnosis.glaucoma)
        for eye, diagnosis in known.items()
        if sides[eye] and diagnosis and diagnosis.glaucoma is not None
    ]
