"""Finding studies by a patient's name, birth date or ID, however these are typed."""

import re
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, bindparam, delete, insert, or_, select

from screening.outcome.patient import folded
from screening.store.tables import InstanceState, instances, search_terms, studies

MAX_TEXT = 200
_DATE = re.compile(r"\b(?:\d{1,4}[-./ ](?:\d\d?|[a-z]{3,9})[-./ ]\d{1,4}|\d{8})\b", re.IGNORECASE)
_DATE_FORMATS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %b %Y", "%d %B %Y", "%Y%m%d", "%d%m%Y")
_IDENTITIES = (
    select(*instances.c["study_id", "patient_name", "patient_id", "accession_number", "birth_date"])
    .where(instances.c.study_id == bindparam("study"), instances.c.patient_id.is_not(None))
    .where(instances.c.state != InstanceState.WITHDRAWN)
    .distinct()
)
_FORGET = delete(search_terms).where(search_terms.c.study_id == bindparam("study"))


def index_study(connection: Connection, study_id: int) -> None:
    """Make a study findable by the identities that its images have now, and by no earlier one."""
    connection.execute(_FORGET, {"study": study_id})
    if rows := [terms_of(row) for row in connection.execute(_IDENTITIES, {"study": study_id})]:
        connection.execute(insert(search_terms), rows)


def terms_of(instance: Row[Any]) -> dict[str, Any]:
    """The row of `search_terms` for an instance's identity."""
    return {
        "study_id": instance.study_id,
        "name": " ".join(map(folded, re.split("[=^]", instance.patient_name or ""))),
        "patient_id": _fold_number(instance.patient_id),
        "accession_number": _fold_number(instance.accession_number or ""),
        "birth_date": instance.birth_date,
    }


def find_studies(connection: Connection, text: str, limit: int) -> list[int]:
    """The studies with this ID, accession number or UID, then the newest with these parts of a name and birth date."""
    uid = select(studies.c.id).where(studies.c.study_uid == text.strip())
    found = [*connection.scalars(uid)]
    for condition in (_by_number(text), _by_person(text)):
        if condition is not None:
            newest = select(search_terms.c.study_id).where(condition).order_by(search_terms.c.study_id.desc())
            found += connection.scalars(newest.limit(2 * limit))
    return [*dict.fromkeys(found)][:limit]


def _by_number(text: str) -> ColumnElement[bool] | None:
    number = _fold_number(text)
    return or_(search_terms.c.patient_id == number, search_terms.c.accession_number == number) if number else None


def _by_person(text: str) -> ColumnElement[bool] | None:
    conditions: list[ColumnElement[bool]] = []
    if (written := _DATE.search(text)) and (days := _readings(written[0])):
        conditions.append(search_terms.c.birth_date.in_(days))
        text = text.replace(written[0], " ")
    words = filter(None, map(folded, re.split(r"[\s,=^-]", text)))
    conditions += [search_terms.c.name.contains(word) for word in words]
    return and_(*conditions) if conditions else None


def _readings(written: str) -> set[date]:
    """Every day that a written date can mean: 03/02/1961 is in February or in March."""
    days = set()
    for pattern in _DATE_FORMATS:
        with suppress(ValueError):
            days.add(datetime.strptime(re.sub("[-./]", " ", written), pattern).date())
    return days


def _fold_number(text: str) -> str:
    """Spreadsheets drop leading zeros, so the search does too."""
    number = folded(text)
    return number.lstrip("0") or number
