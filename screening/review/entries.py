"""What staff record of a study: acknowledging its entry on the list, what became of it, and its diagnosis.

Each request names its entry and says how it is to be left, so that sending one twice changes nothing more.
"""

from http import HTTPStatus

from flask import Blueprint, abort, request
from flask.typing import ResponseReturnValue
from sqlalchemy import ColumnElement

from screening.diagnosis import Diagnosis
from screening.errors import UsageError
from screening.outcome.follow_up import FollowUp
from screening.outcome.signing import clean_note
from screening.results import Eye
from screening.review.station import ROW, reader, record_view, render_part, station
from screening.store import overview, worklist
from screening.store.diagnoses import diagnoses_of, record_diagnosis
from screening.store.holds import held_studies
from screening.store.overview import Line

FOLLOW_UP_WORDS = {
    FollowUp.BOOKED: "Booked",
    FollowUp.DECLINED: "Declined",
    FollowUp.DID_NOT_ATTEND: "Did not attend",
    FollowUp.UNDER_CARE: "Already under care",
    FollowUp.RETAKEN: "Retaken",
}
_DIAGNOSED = {"R": Eye.RIGHT, "L": Eye.LEFT, "either": None}
_CHANGED = "Nothing was saved: the study has changed since it was shown. Load the page again."

pages = Blueprint("entries", __name__, url_prefix=f"/studies/<{ROW}:study_id>")


@pages.post(f"/entry/<{ROW}:number>/acknowledge")
def acknowledge(study_id: int, number: int) -> ResponseReturnValue:
    with station().database.writing() as connection:
        worklist.acknowledge(connection, _entry(study_id, number), reader().login)
    line = _line(study_id, number)
    by = "" if line.acknowledged_by == reader().login else f", already by {line.acknowledged_by}"
    return _answer(line, f"is acknowledged{by}.")


@pages.post(f"/entry/<{ROW}:number>/put-back")
def put_back(study_id: int, number: int) -> ResponseReturnValue:
    with station().database.writing() as connection:
        worklist.put_back(connection, _entry(study_id, number), reader().login)
    return _answer(_line(study_id, number), "is on the list again.")


@pages.post(f"/entry/<{ROW}:number>/follow-up")
def follow_up(study_id: int, number: int) -> ResponseReturnValue:
    action, note = request.form.get("follow_up", None, FollowUp), clean_note(request.form.get("note", ""))
    if not (action or note):
        raise UsageError("Choose what happened, or write a note.")
    with station().database.writing() as connection:
        recorded = worklist.record_follow_up(connection, _entry(study_id, number), reader().login, action, note)
    line = _line(study_id, number)
    if not recorded:
        raise UsageError("Not saved: someone has put this entry back on the list. Load the page again.")
    return _answer(line, f"is noted as “{FOLLOW_UP_WORDS[action]}”." if action else "has your note.")


@pages.post("/diagnosis")
def diagnose(study_id: int) -> ResponseReturnValue:
    if not reader().may_sign:
        abort(HTTPStatus.FORBIDDEN, "This account may not record a diagnosis.")
    line = _line(study_id)
    if request.form.get("patient_id") != line.identity.patient_id:
        abort(HTTPStatus.CONFLICT, _CHANGED)
    with station().database.writing() as connection:
        for field in _DIAGNOSED.keys() & request.form.keys():
            diagnosis = request.form.get(field, None, Diagnosis)
            record_diagnosis(connection, study_id, _DIAGNOSED[field], diagnosis, reader().login)
        diagnoses = diagnoses_of(connection, [study_id]).get(study_id, {})
    part = render_part("entries.html", "diagnosis", line, diagnoses)
    return {"parts": {"diagnosis": part}, "notice": f"The diagnosis of {patient_of(line)} is saved."}


def entry_parts(line: Line) -> dict[str, str]:
    """The HTML of an entry, both as its study's page and as a list shows it."""
    with station().database.reading() as connection:
        follow_ups, held = worklist.follow_ups_of(connection, line.study_id), held_studies(connection)
    return {
        "entry": render_part("entries.html", "entry", line, follow_ups),
        f"row-{line.study_id}": render_part("row.html", "row", line, follow_ups, held.get(line.study_id)),
    }


def patient_of(line: Line) -> str:
    """Enough of a patient to name them in a notice."""
    return render_part("parts.html", "patient", line.identity).unescape()


def _entry(study_id: int, number: int) -> ColumnElement[bool]:
    return worklist.of_study(study_id) & worklist.numbered([number])


def _line(study_id: int, number: int | None = None) -> Line:
    with station().database.reading() as connection:
        line = overview.line_of(connection, study_id)
    if line is None or number not in (None, line.number):
        abort(HTTPStatus.CONFLICT, _CHANGED)
    record_view("list_viewed", studies=[study_id])
    return line


def _answer(line: Line, words: str) -> ResponseReturnValue:
    return {"parts": entry_parts(line), "notice": f"{patient_of(line)} {words}"}
