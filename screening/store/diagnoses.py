"""Diagnoses, at most one for each eye of a study and one for its patient."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, insert, select

from screening.diagnosis import Diagnosis
from screening.results import Eye
from screening.store import audit
from screening.store.tables import diagnoses, studies

Diagnoses = dict[Eye | None, Diagnosis]
"""A study's diagnoses by eye. That under None is the patient's, where no eye was named."""

# A look-up is several times quicker than calling the enum, which counts where every study has a diagnosis.
_EYES, _DIAGNOSES = {eye.value: eye for eye in Eye}, {each.value: each for each in Diagnosis}
_REMOVE = delete(diagnoses).where(diagnoses.c.study_id == bindparam("study"), diagnoses.c.eye == bindparam("side"))


class PatientStudy(NamedTuple):
    """What a sheet's row is matched against."""

    id: int
    patient_key: str
    patient_id: str
    issuer: str
    birth_date: date | None
    study_date: date | None


class StudyDiagnosis(NamedTuple):
    """A diagnosis from a sheet, joined to its study."""

    study_id: int
    eye: Eye | None
    diagnosis: Diagnosis
    day: date | None


class Change(StrEnum):
    """What importing a diagnosis does."""

    NEW = "new"
    CHANGED = "changed"
    UNCHANGED = "already stored"
    OUTDATED = "left out for a later one or a reader's"


def patient_studies(connection: Connection) -> Iterator[PatientStudy]:
    """Every study that is one known patient's, and that the archive still has."""
    query = select(*studies.c[PatientStudy._fields]).where(studies.c.patient_key.is_not(None), ~studies.c.withdrawn)
    return map(PatientStudy._make, connection.execute(query))


def import_diagnoses(connection: Connection, found: Sequence[StudyDiagnosis], dry_run: bool = False) -> Counter[Change]:
    """Store a sheet's diagnoses, and count what became of them."""
    stored = {(row.study_id, row.eye): row for row in connection.execute(select(diagnoses))}
    changes = [_change(stored.get((each.study_id, each.eye or "")), each) for each in found]
    taken = [each for each, change in zip(found, changes, strict=True) if change in (Change.NEW, Change.CHANGED)]
    if taken and not dry_run:
        _replace(connection, taken, imported=True)
        audit.record(connection, "diagnoses_imported", studies=sorted({each.study_id for each in taken}))
    return Counter(changes)


def record_diagnosis(
    connection: Connection, study_id: int, eye: Eye | None, diagnosis: Diagnosis | None, login: str
) -> None:
    """Store a reader's diagnosis in place of any other for that eye, or with None remove it."""
    if diagnoses_of(connection, [study_id]).get(study_id, {}).get(eye) == diagnosis:
        return
    if diagnosis is None:
        connection.execute(_REMOVE, {"study": study_id, "side": eye or ""})
    else:
        _replace(connection, [StudyDiagnosis(study_id, eye, diagnosis, date.today())], imported=False)
    audit.record(connection, "diagnosis_recorded" if diagnosis else "diagnosis_removed", study_id, login)


def diagnoses_of(connection: Connection, study_ids: Collection[int]) -> dict[int, Diagnoses]:
    """The diagnoses of those of these studies that have any."""
    return diagnoses_where(connection, studies.c.id.in_(study_ids))


def diagnoses_where(connection: Connection, chosen: ColumnElement[bool]) -> dict[int, Diagnoses]:
    """The diagnoses of the studies that meet a condition, by study."""
    found: dict[int, Diagnoses] = defaultdict(dict)
    query = select(*diagnoses.c["study_id", "eye", "diagnosis"]).join(studies).where(chosen)
    for study_id, eye, diagnosis in connection.execute(query).all():
        found[study_id][_EYES.get(eye)] = _DIAGNOSES[diagnosis]
    return dict(found)


def forget_imported(connection: Connection, study_id: int | None = None) -> int:
    """Remove the imported diagnoses of a study that has turned out to be another patient's, or else of all."""
    chosen = [diagnoses.c.imported, *([] if study_id is None else [diagnoses.c.study_id == study_id])]
    affected = connection.scalars(delete(diagnoses).where(*chosen).returning(diagnoses.c.study_id)).all()
    if affected:
        audit.record(connection, "diagnoses_removed", studies=sorted({*affected}))
    return len(affected)


def _change(stored: Row | None, new: StudyDiagnosis) -> Change:
    """A later diagnosis stays. One without a date corrects an earlier import, but not a reader."""
    if stored is None:
        return Change.NEW
    later = bool(new.day and stored.diagnosed_on and new.day > stored.diagnosed_on)
    if stored.diagnosis == new.diagnosis and not later:
        return Change.UNCHANGED
    outdated = (stored.diagnosed_on or date.min) > new.day if new.day else not stored.imported
    return Change.OUTDATED if outdated else Change.CHANGED


def _replace(connection: Connection, found: Sequence[StudyDiagnosis], imported: bool) -> None:
    connection.execute(_REMOVE, [{"study": each.study_id, "side": each.eye or ""} for each in found])
    rows = [
        {"study_id": study_id, "eye": eye or "", "diagnosis": diagnosis, "diagnosed_on": day, "imported": imported}
        for study_id, eye, diagnosis, day in found
    ]
    connection.execute(insert(diagnoses), rows)
