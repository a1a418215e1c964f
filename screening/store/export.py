"""The rows of `screening export`, one for each photograph, streamed."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Connection, func, select

from screening.outcome.record import subject_of
from screening.results import Outcome
from screening.store.choice import Choice
from screening.store.photographs import CURRENT, failure_reason
from screening.store.tables import FAILED, InstanceState, instances, photographs, reviews, studies
from screening.store.worklist import LATEST_FOLLOW_UP

COLUMNS = (
    *("patient_id", "issuer", "accession_number", "study_uid", "study_date", "study_outcome", "study_reasons"),
    *("instance_uid", "frame", "eye", "eye_inferred", "outcome", "reasons", "reason_codes"),
    *("vcdr", "vcdr_low", "vcdr_high", "hcdr", "area_ratio", "glaucoma_score", "quality", "disc_x", "disc_y"),
    *("camera", "model_name", "model_hash"),
    *("score_threshold", "vcdr_threshold", "rim_threshold", "asymmetry_threshold", "analysed_at", "replaced_at"),
    *("automatic_study_outcome", "reviewed_by", "reviewed_at", "corrected_vcdr"),
    *("grade", "study_grade", "automatic_study_grade", "likely_threshold", "age", "photographer", "referrer"),
    *("follow_up", "trial"),
)


def export_rows(connection: Connection, choice: Choice, history: bool = False) -> Iterator[dict[str, Any]]:
    """The chosen studies' rows. An instance that failed has a row with the outcome error.

    With `history`, replaced results have rows too.
    """
    query = select(
        *studies.c["study_uid", "study_date", "age", "trial"],
        studies.c.grade.label("study_grade"),
        studies.c.automatic_grade.label("automatic_study_grade"),
        LATEST_FOLLOW_UP.label("follow_up"),
        *instances.c["photographer", "referrer", "edition"],
        func.coalesce(instances.c.prior_state, instances.c.state).label("state"),
        studies.c.outcome.label("study_outcome"),
        studies.c.reasons.label("study_reasons"),
        *instances.c["patient_id", "issuer", "accession_number", "instance_uid", "camera", "failure"],
        instances.c.eye.label("header_eye"),
        photographs,
        studies.c.automatic_outcome.label("automatic_study_outcome"),
        reviews.c.reader.label("reviewed_by"),
        reviews.c.signed_at.label("reviewed_at"),
        reviews.c.corrections,
    )
    joined = studies.join(instances).outerjoin(photographs, None if history else CURRENT)
    joined = joined.outerjoin(reviews, reviews.c.id == studies.c.review_id)
    query = query.select_from(joined).where(choice.condition(), instances.c.state != InstanceState.WITHDRAWN)
    if choice.patient_id is not None:
        # A study that names two patients must not show one of them to the other.
        query = query.where(instances.c.patient_id.is_(None) | (instances.c.patient_id == choice.patient_id))
    query = query.order_by(studies.c.id, instances.c.instance_uid, photographs.c.id)

    last_failed = None
    for row in connection.execute(query.execution_options(yield_per=1000)).mappings():
        values = {**row, "study_reasons": " ".join(reason["text"] for reason in row["study_reasons"])}
        if row["outcome"]:
            thresholds = {f"{name}_threshold": value for name, value in (row["thresholds"] or {}).items()}
            correction = (row["corrections"] or {}).get(subject_of(row["instance_uid"], row["frame"], row["edition"]))
            corrected = correction and correction["measures"]["vcdr"]
            yield _row({**values, **thresholds, "corrected_vcdr": corrected}, row["reasons"])
        failed = row["state"] in (InstanceState.PENDING, *FAILED) and row["failure"]
        if failed and last_failed != (row["study_uid"], row["instance_uid"]):
            last_failed = (row["study_uid"], row["instance_uid"])
            error = {**values, **dict.fromkeys(photographs.c.keys()), "outcome": Outcome.ERROR}
            yield _row({**error, "eye": row["header_eye"]}, [vars(failure_reason(row["state"], row["failure"]))])


def _row(values: dict[str, Any], reasons: list[dict[str, str]]) -> dict[str, Any]:
    values["reasons"] = " ".join(reason["text"] for reason in reasons)
    values["reason_codes"] = " ".join(reason["code"] for reason in reasons)
    return {name: values.get(name) for name in COLUMNS}
