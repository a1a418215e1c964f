"""Joining a sheet's rows to the studies that they are about."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from screening.diagnosis import Diagnosis
from screening.programme.sheet import Obstacle, Problem, SheetRow
from screening.results import Eye
from screening.store.diagnoses import PatientStudy, StudyDiagnosis


@dataclass(frozen=True)
class Matching:
    """The diagnoses to store, and the rows that give none."""

    diagnoses: list[StudyDiagnosis]
    problems: list[Problem]


class _NoMatchError(Exception):
    """Its arguments are the obstacle and the reason."""


def match_rows(rows: Iterable[SheetRow], studies: Iterable[PatientStudy], within_days: int) -> Matching:
    """Join each row to its patient's nearest visit. Where several rows reach one eye, the latest counts."""
    by_id = defaultdict(list)
    for study in studies:
        by_id[_loosely(study.patient_id)].append(study)
    claims: dict[tuple[int, Eye | None], list[tuple[SheetRow, Diagnosis]]] = defaultdict(list)
    problems = {}
    for row in rows:
        try:
            visit = _nearest_visit(row, _patients_studies(row, by_id.get(_loosely(row.patient_id), [])), within_days)
        except _NoMatchError as error:
            problems[row.line] = Problem(error.args[0], row.line, row.patient_id, error.args[1])
            continue
        for study in visit:
            for eye, diagnosis in row.diagnoses.items():
                claims[study.id, eye].append((row, diagnosis))

    diagnoses = []
    for (study_id, eye), own in claims.items():
        last = max((row.day for row, _ in own if row.day), default=None)
        latest = [(row, diagnosis) for row, diagnosis in own if row.day in (last, None)]
        examples = {diagnosis: row.line for row, diagnosis in latest}
        if len(examples) == 1:
            diagnoses.append(StudyDiagnosis(study_id, eye, latest[0][1], last))
            continue
        for row, diagnosis in latest:
            other = next(line for said, line in examples.items() if said != diagnosis)
            why = f"Line {other} gives another diagnosis for the same {'eye' if eye else 'patient'}, and no later one."
            problems[row.line] = Problem(Obstacle.AMBIGUOUS, row.line, row.patient_id, why)
    return Matching(diagnoses, [problems[line] for line in sorted(problems)])


def _typed(patient_id: str) -> str:
    return "".join(patient_id.casefold().split())


def _loosely(patient_id: str) -> str:
    """An ID without what typing and spreadsheets lose: letter case, spaces, and a number's leading zeros."""
    typed = _typed(patient_id)
    return typed.lstrip("0") if typed.isdigit() else typed


def _patients_studies(row: SheetRow, studies: Sequence[PatientStudy]) -> Sequence[PatientStudy]:
    """The studies of the one patient that the row can mean. An ID that has kept its zeros must have them all."""
    if row.patient_id.startswith("0") and row.patient_id != "0":
        studies = [study for study in studies if _typed(study.patient_id) == _typed(row.patient_id)]
    if row.issuer:
        studies = [study for study in studies if _typed(study.issuer) == _typed(row.issuer)]
    if not studies:
        raise _NoMatchError(Obstacle.UNMATCHED, "No screened study has this ID.")
    others: set[Hashable] = {
        study.patient_key for study in studies if row.birth_date and study.birth_date not in (None, row.birth_date)
    }
    studies = [study for study in studies if study.patient_key not in others]
    if not studies:
        raise _NoMatchError(Obstacle.UNMATCHED, "The screened patient with this ID has another birth date.")
    if (count := len({study.patient_key for study in studies})) > 1:
        why = f"The ID fits {count} screened patients. Give its leading zeros, or a Date of birth or Issuer column."
        raise _NoMatchError(Obstacle.AMBIGUOUS, why)
    return studies


def _nearest_visit(row: SheetRow, studies: Sequence[PatientStudy], within_days: int) -> Sequence[PatientStudy]:
    """The studies of the day nearest to the row's. Some cameras make a study of each eye, so there may be several."""
    days = {study.study_date for study in studies}
    if row.day and (dated := {day: abs((day - row.day).days) for day in days if day}):
        nearest = min(dated.values())
        if nearest > within_days:
            why = f"The nearest study is {nearest:,} days from this date, and --within allows {within_days:,}."
            raise _NoMatchError(Obstacle.UNMATCHED, why)
        days = {day for day, distance in dated.items() if distance == nearest}
    if len(days) > 1:
        why = "Two visits are equally near to this date."
        if not row.day:
            why = f"The patient was screened on {len(days)} days, and the row has no date. Add one, or give --date."
        raise _NoMatchError(Obstacle.AMBIGUOUS, why)
    return [study for study in studies if study.study_date in days]
