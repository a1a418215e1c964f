"""A patient's page: every visit, with its result and what became of it."""

from dataclasses import dataclass
from http import HTTPStatus

from flask import Blueprint, abort, render_template
from flask.typing import ResponseReturnValue

from screening.outcome.assessment import StudyAssessment
from screening.results import Eye
from screening.review.opening import NOT_ON_RECORD, hidden_sample
from screening.review.scene import data_url, pictures_of
from screening.review.station import ROW, record_view, station
from screening.store.assessments import load_assessment
from screening.store.diagnoses import Diagnoses, diagnoses_of
from screening.store.overview import Line
from screening.store.patients import studies_of_patient
from screening.store.queues import lines_in_order
from screening.store.worklist import FollowUpNote, follow_ups_of

MAX_VISITS = 100

pages = Blueprint("patient", __name__)


@dataclass(frozen=True)
class PatientVisit:
    """One study on a patient's page."""

    line: Line
    blind: bool
    assessment: StudyAssessment | None
    """None if the study is blind, or has not been screened."""
    pictures: dict[Eye, str]
    follow_ups: list[FollowUpNote]
    diagnoses: Diagnoses


@pages.get(f"/studies/<{ROW}:study_id>/patient")
def show(study_id: int) -> ResponseReturnValue:
    """Show the patient of a study. The page is reached through a study, so that its address names nobody."""
    sample, visits = hidden_sample(), []
    with station().database.reading() as connection:
        study_ids = studies_of_patient(connection, study_id)[::-1]
        shown = study_ids[:MAX_VISITS]
        blind, diagnoses = sample.among(connection, shown), diagnoses_of(connection, shown)
        for line in lines_in_order(connection, shown):
            each, hidden = line.study_id, line.study_id in blind
            assessment = load_assessment(connection, each, pictures=True)
            noted = follow_ups_of(connection, each), diagnoses.get(each, {})
            visits.append(PatientVisit(line, hidden, None if hidden else assessment, _pictures(assessment), *noted))
    if not visits:
        abort(HTTPStatus.NOT_FOUND, NOT_ON_RECORD)
    record_view("patient_viewed", studies=shown)
    return render_template("patient.html", who=visits[0].line.identity, visits=visits, count=len(study_ids))


def _pictures(assessment: StudyAssessment | None) -> dict[Eye, str]:
    found = {}
    for eye in Eye:
        if assessment and (image := assessment.image_of(eye)) and (pictures := pictures_of(image)):
            found[eye] = data_url(pictures.disc or pictures.overview)
    return found
