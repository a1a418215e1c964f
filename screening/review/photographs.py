"""The pictures that a study's page asks for later: each photograph from the archive, and those of the last visit."""

import json
from http import HTTPStatus
from typing import Any

from flask import Blueprint, Response, abort, url_for
from flask.typing import ResponseReturnValue

from screening.outcome.assessment import StudyAssessment
from screening.pacs.archive import InstanceRef
from screening.report.eye import EYE_NAMES
from screening.results import Eye
from screening.review.edits import key_of
from screening.review.opening import OpenStudy, open_study
from screening.review.originals import NoOriginalError
from screening.review.registration import register
from screening.review.scene import layers, outlines_of, pictures_of, placement, svg_matrix
from screening.review.station import ROW, record_view, station
from screening.review.view import panels_of
from screening.store.assessments import load_assessment
from screening.store.patients import studies_of_patient
from screening.store.sources import instance_uids

pages = Blueprint("photographs", __name__, url_prefix=f"/studies/<{ROW}:study_id>")


@pages.get("/photographs/<key>")
def original(study_id: int, key: str) -> ResponseReturnValue:
    """A JPEG at full resolution, with its place on the overview in a header."""
    panel = next((each for each in panels_of(open_study(study_id, "photograph_viewed")) if each.key == key), None)
    if not (panel and panel.image and panel.pictures):
        abort(HTTPStatus.NOT_FOUND, "The study has no such photograph.")
    with station().database.reading() as connection:
        instance = InstanceRef(*instance_uids(connection, study_id, panel.image.instance_uid))
    try:
        picture = station().originals.fetch(instance, panel.image.result.frame, panel.pictures.overview)
    except NoOriginalError as error:
        abort(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
    headers = {"Picture-Placement": json.dumps(placement(picture, panel.pictures.overview))}
    return Response(picture.jpeg, mimetype="image/jpeg", headers=headers)


@pages.get("/last-visit")
def last_visit(study_id: int) -> ResponseReturnValue:
    """Each eye's earlier photograph, by the key of the photograph that it is laid over."""
    study, style = open_study(study_id, "study_viewed"), station().style
    earlier, found = last_visits(study), dict[str, Any]()
    record_view("photograph_viewed", studies={earlier_id for earlier_id, _ in earlier.values()})
    for eye, panel in zip(Eye, panels_of(study), strict=False):
        earlier_id, visit = earlier.get(eye, (None, None))
        if visit and panel.pictures and (image := visit.image_of(eye)) and (pictures := pictures_of(image)):
            vcdr = "" if study.blind or visit.vcdr(eye) is None else f", vCDR {visit.vcdr(eye):.2f}"
            found[panel.key] = {
                "label": f"{style.say(EYE_NAMES[eye])} on {style.day(visit.identity.study_date)}{vcdr}",
                "pictures": layers(pictures),
                "outlines": None if study.blind else outlines_of(image, pictures),
                "matrix": svg_matrix(register(pictures, panel.pictures)),
                "original": url_for(".original", study_id=earlier_id, key=key_of(image)),
            }
    return found


def last_visits(study: OpenStudy) -> dict[Eye, tuple[int, StudyAssessment]]:
    """For each eye, the number and the assessment of the patient's newest earlier study that has a photograph of it."""
    day, found = study.standing.identity.study_date, dict[Eye, tuple[int, StudyAssessment]]()
    with station().database.reading() as connection:
        others = [other for other in studies_of_patient(connection, study.id) if other != study.id]
        while day and others and len(found) < len(Eye):
            visit = load_assessment(connection, other := others.pop(), pictures=True)
            if visit and (visit.identity.study_date or day) < day:
                found = {eye: (other, visit) for eye in Eye if visit.image_of(eye)} | found
    return found
