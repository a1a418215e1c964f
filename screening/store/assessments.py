"""Each study's stored assessment, which every output reads."""

import json
from dataclasses import asdict
from typing import Any

from pydantic import ConfigDict, TypeAdapter
from sqlalchemy import Connection, bindparam, func, insert, select, update

from screening.outcome.assess import suspend
from screening.outcome.assessment import StudyAssessment
from screening.outcome.record import Correction, subject_of
from screening.outcome.signature import corrected_measures
from screening.results import Eye
from screening.store.photographs import load_findings
from screening.store.reports import retire_reports
from screening.store.tables import (
    IDENTITY_FIELDS,
    InstanceState,
    assessments,
    headers,
    instances,
    now,
    reviews,
    site,
    studies,
)

# In a tuple, since pydantic takes no configuration for a dataclass itself. A score that is NaN must stay one.
_JSON = TypeAdapter(tuple[StudyAssessment], config=ConfigDict(ser_json_inf_nan="constants"))
_CORRECTION = TypeAdapter(Correction)
_KEPT_ELSEWHERE: Any = {
    0: {"images": {"__all__": {"header": True, "finding": {"pictures": True, "result": {"measures"}}}}}
}

_THIS = studies.c.id == bindparam("study")
_CONTENT = select(assessments.c.content).where(assessments.c.study_id == bindparam("study"))
_HEADERS = (
    select(instances.c.instance_uid, headers.c.data).join(headers).where(instances.c.study_id == bindparam("study"))
)
_REWRITE = update(assessments).where(assessments.c.study_id == bindparam("study"))
_SUMMARISE = update(studies).where(_THIS)
_NEWEST_REVIEW = select(func.max(reviews.c.id)).where(reviews.c.study_id == bindparam("study"))
_TURN = select(site.c.id).with_for_update()
_STATE = select(*studies.c["due", "trial", "patient_key"]).where(_THIS).with_for_update()


def lock_study(connection: Connection, study_id: int) -> Any:
    """Keep the study from changing until the transaction ends, and return its flags. None if it is gone.

    Assessments take turns, so that two visits of one patient never miss each other.
    """
    connection.execute(_TURN)
    return connection.execute(_STATE, {"study": study_id}).first()


def load_assessment(connection: Connection, study_id: int, pictures: bool = False) -> StudyAssessment | None:
    """The study's assessment as it was stored. None if it has not been assessed yet."""
    this = {"study": study_id}
    if (text := connection.scalar(_CONTENT, this)) is None:
        return None
    (content,) = json.loads(text)
    ids = [image["finding"]["photograph_id"] for image in content["images"]]
    findings = load_findings(connection, [*filter(None, ids)], pictures)
    stored_headers = dict(connection.execute(_HEADERS, this).all())
    for image, photograph_id in zip(content["images"], ids, strict=True):
        image["header"], result = stored_headers.get(image["instance_uid"]), image["finding"]["result"]
        if finding := findings.get(photograph_id):
            image["finding"]["pictures"], result["measures"] = finding.pictures, finding.result.measures
        if result["corrected"]:
            subject = subject_of(image["instance_uid"], result["frame"], image["edition"])
            correction = _CORRECTION.validate_python(content["review"]["corrections"][subject])
            result["measures"] = corrected_measures(correction, result["measures"])
    return _JSON.validate_python((content,))[0]


def save_assessment(connection: Connection, study_id: int, assessment: StudyAssessment, **flags: Any) -> None:
    """Store the assessment, with its copies in the study's row and any `flags` of that row."""
    this, values = {"study": study_id}, {"version": assessment.version, "content": encode(assessment)}
    if not connection.execute(_REWRITE, {**this, **values}).rowcount:
        connection.execute(insert(assessments), {"study_id": study_id, **values})
    review_id = connection.scalar(_NEWEST_REVIEW, this) if assessment.review and not assessment.suspended else None
    connection.execute(_SUMMARISE, {**this, "review_id": review_id, **summary_of(assessment), **flags})


def any_header(connection: Connection, study_id: int) -> bytes:
    """The header of one of the study's images, by which a result can be filed in it."""
    counted = _HEADERS.where(instances.c.state != InstanceState.WITHDRAWN).order_by(instances.c.instance_uid)
    row = connection.execute(counted.limit(1), {"study": study_id}).first()
    return row.data if row else b""


def note_assessed(connection: Connection, study_id: int) -> None:
    """Record that the stored assessment is of the ledger as it is now."""
    connection.execute(_SUMMARISE, {"study": study_id, "due": False, "judged_at": now(), "troubled_at": None})


def suspend_study(connection: Connection, study_id: int) -> None:
    """Take a study's all-clear and its report back, since its images have changed."""
    last = load_assessment(connection, study_id)
    if last and (suspended := suspend(last)) is not last:
        save_assessment(connection, study_id, suspended, undrawn=False)
        retire_reports(connection, [study_id])


def encode(assessment: StudyAssessment) -> str:
    return _JSON.dump_json((assessment,), exclude=_KEPT_ELSEWHERE).decode()


def summary_of(assessment: StudyAssessment) -> dict[str, Any]:
    """The columns of `studies` that copy the assessment."""
    study = assessment.study
    models = {image.finding.provenance.model_hash for image in assessment.images if image.finding.provenance}
    values = {
        **{name: getattr(assessment.identity, name) for name in IDENTITY_FIELDS},
        **{name: getattr(assessment, name) for name in ("mixed", "withdrawn", "automatic_grade")},
        **{name: getattr(assessment, name) for name in ("age", "camera", "photographer", "referrer")},
        "outcome": study.outcome,
        "grade": study.grade,
        "reasons": [asdict(reason) for reason in study.reasons],
        "automatic_outcome": assessment.automatic,
        "model_hash": models.pop() if len(models) == 1 else None,
    }
    for eye in Eye:
        side = eye.name.lower()
        values[f"{side}_vcdr"] = assessment.vcdr(eye)
        values[f"{side}_outcome"], values[f"{side}_grade"] = assessment.automatic_eyes.get(eye, (None, None))
    return values
