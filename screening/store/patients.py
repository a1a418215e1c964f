"""Which studies are one patient's. `outcome.patient` says who a patient is, and this keeps its answer in the rows."""

from collections.abc import Sequence
from datetime import date

from sqlalchemy import ColumnElement, Connection, bindparam, func, select, union, update

from screening.errors import UsageError
from screening.outcome.assess import history_of
from screening.outcome.assessment import PatientHistory, StudyAssessment
from screening.outcome.follow_up import FollowUp
from screening.outcome.patient import MOST_SPELLINGS, patient_keys, person_of
from screening.outcome.worklist import Heading
from screening.results import Identity
from screening.store.assessments import load_assessment
from screening.store.tables import InstanceState, assessments, follow_ups, instances, studies, worklist

MAX_EARLIER = 8
PERSON_FIELDS = ("patient_id", "issuer", "patient_name", "birth_date", "sex")

_KEY = select(studies.c.patient_key).where(studies.c.id == bindparam("study"))
_NAME = update(studies).where(studies.c.id == bindparam("study"))
_SAME_ID = (studies.c.patient_id == bindparam("whose"), studies.c.issuer == bindparam("from_issuer"))
_SPELLINGS = (
    select(*studies.c[PERSON_FIELDS], studies.c.patient_key).where(*_SAME_ID).distinct().limit(MOST_SPELLINGS + 2)
)
_EARLIER = (
    select(studies.c.id)
    .where(studies.c.patient_key == bindparam("key"), studies.c.id != bindparam("study"), ~studies.c.withdrawn)
    .where(studies.c.study_date < bindparam("day"))
    .order_by(studies.c.study_date.desc(), studies.c.id.desc())
)
_NEWEST_EARLIER = _EARLIER.limit(MAX_EARLIER)
_UNDER_CARE = select(func.min(follow_ups.c.noted_at)).where(
    follow_ups.c.study_id.in_(_EARLIER.order_by(None)), follow_ups.c.action == FollowUp.UNDER_CARE
)
_RETAKE = select(worklist.c.id).where(worklist.c.study_id == studies.c.id, worklist.c.heading == Heading.RETAKE)
_DOUBT = (
    update(studies)
    .where(studies.c.patient_key == bindparam("key"), (studies.c.study_date > bindparam("day")) | _RETAKE.exists())
    .where(~studies.c.trend_doubted)
    .values(trend_doubted=True)
)


def naming(patient_id: str, issuer: str | None = None) -> ColumnElement[bool]:
    """The studies that are assessed under this ID, or that now have an image with it. A condition on `studies`."""
    assessed, image = studies.alias(), instances.alias()
    own = select(assessed.c.id).where(assessed.c.patient_id == patient_id)
    named = select(image.c.study_id).where(image.c.patient_id == patient_id, image.c.state != InstanceState.WITHDRAWN)
    if issuer is not None:
        own, named = own.where(assessed.c.issuer == issuer), named.where(image.c.issuer == issuer)
    return studies.c.id.in_(union(own, named))


def require_one_patient(connection: Connection, chosen: ColumnElement[bool], patient_id: str) -> None:
    """Refuse to act on studies that were chosen by this ID, unless they are surely one person's."""
    counted = instances.c.study_id == studies.c.id, instances.c.state != InstanceState.WITHDRAWN
    read = (
        select(*instances.c[PERSON_FIELDS]).join(studies).where(chosen, *counted, instances.c.patient_id == patient_id)
    )
    assessed = select(*studies.c[PERSON_FIELDS]).where(chosen, studies.c.patient_id == patient_id)
    people = {
        Identity(*row)
        for query in (assessed, read.where(studies.c.due | studies.c.mixed))
        for row in connection.execute(query)
    }
    if len({person.issuer for person in people}) > 1:
        raise UsageError(
            "Several issuers use that patient ID, perhaps for different people. Name one with --issuer "
            '(--issuer "" for none); `screening export --patient` shows them.'
        )
    stranger = select(instances.c.id).where(*counted, instances.c.patient_id != patient_id).exists()
    shared = studies.c.mixed | stranger | (studies.c.patient_id != patient_id)
    if connection.scalar(select(studies.c.id).where(chosen, shared).limit(1)):
        raise UsageError(
            "One of the patient's studies also names someone else. Have it corrected in the PACS, or name it "
            "with --study alone; `screening status` shows its UID."
        )
    if (count := len(set(patient_keys(people).values()))) > 1:
        raise UsageError(
            f"That patient ID is ambiguous: {count} different people have it, by their names, birth dates or sexes. "
            "Name each study with --study; `screening export --patient` shows their UIDs and dates."
        )


def assign_patient(connection: Connection, study_id: int, identity: Identity, last: Identity | None) -> str | None:
    """Put a study under its patient, and return their key. `last` is the identity that it had before."""
    this, person = {"study": study_id}, person_of(identity)
    if last is None or person_of(last) != person:
        key = patient_keys([person])[person] if person.patient_id else None
        connection.execute(
            _NAME, {**this, "patient_key": key, **{name: getattr(person, name) for name in PERSON_FIELDS}}
        )
        for each in filter(None, (last, identity)):
            regroup(connection, each)
    return connection.scalar(_KEY, this)


def regroup(connection: Connection, identity: Identity) -> None:
    """Decide afresh which of the studies with this ID are one patient's, after one has come or gone."""
    if not identity.patient_id:
        return
    same_id = {"whose": identity.patient_id, "from_issuer": identity.issuer}
    found = [(Identity(*row[:-1]), row.patient_key) for row in connection.execute(_SPELLINGS, same_id)]
    keys = patient_keys({person for person, _ in found})
    for person, key in found:
        if key != keys[person]:
            spelt = (studies.c[name] == getattr(person, name) for name in PERSON_FIELDS)
            moved = update(studies).where(*spelt, studies.c.patient_key == key)
            connection.execute(moved.values(patient_key=keys[person]))
    if any(key != keys[person] for person, key in found):
        connection.execute(update(studies).where(*_SAME_ID).values(trend_doubted=True), same_id)


def studies_of_patient(connection: Connection, study_id: int) -> list[int]:
    """All studies of this one's patient, oldest first. A study that names nobody has only itself."""
    key = connection.scalar(_KEY, {"study": study_id})
    theirs = select(studies.c.id).where(studies.c.patient_key == key if key else studies.c.id == study_id)
    return [*connection.scalars(theirs.order_by(studies.c.study_date.nulls_first(), studies.c.id))]


def other_assessments(connection: Connection, study_id: int) -> list[StudyAssessment]:
    """The assessments of the patient's newest other studies."""
    others = [other for other in studies_of_patient(connection, study_id) if other != study_id]
    return [*filter(None, (load_assessment(connection, other) for other in others[-MAX_EARLIER:]))]


def load_history(connection: Connection, study_id: int, key: str | None, day: date | None) -> PatientHistory:
    """What the patient's studies from before this one's day say."""
    values = {"study": study_id, "key": key, "day": day}
    earlier = connection.scalars(_NEWEST_EARLIER, values).all() if key and day else ()
    if not earlier:
        return PatientHistory()
    noted_at = connection.scalar(_UNDER_CARE, values)
    assessed = filter(None, (load_assessment(connection, other) for other in reversed(earlier)))
    return history_of([*assessed], noted_at and noted_at.astimezone().date())


def doubt_histories(connection: Connection, key: str | None, day: date | None) -> None:
    """Have the patient's later studies and their retakes looked at again, since that day's study has changed."""
    if key and day:
        connection.execute(_DOUBT, {"key": key, "day": day})


def doubted_studies(connection: Connection, limit: int) -> Sequence[int]:
    """Some of the assessed studies whose patient's other visits have changed."""
    doubted = select(studies.c.id).join(assessments).where(studies.c.trend_doubted.is_(True))
    return connection.scalars(doubted.limit(limit)).all()
