"""Each photograph's result. A new result replaces the old one without deleting it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, RowMapping, and_, bindparam, insert, literal, null, select, update

from screening.outcome.record import Finding, ModelProvenance, StudyImage, StudyRecord
from screening.results import Eye, Grade, Identity, Measures, Outcome, PhotographResult, Reason, Thresholds
from screening.store.reviews import latest_review
from screening.store.tables import (
    FAILED,
    IDENTITY_FIELDS,
    InstanceState,
    drawings,
    headers,
    instances,
    now,
    photographs,
    studies,
)

CURRENT = and_(photographs.c.instance_id == instances.c.id, photographs.c.replaced_at.is_(None))
"""Joins an instance to the results that count."""

# Building a statement costs several times what running it does, so those that every study needs are built once.
_COUNTED = (instances.c.study_id == bindparam("study"), instances.c.state != InstanceState.WITHDRAWN)
_STUDY = select(studies).where(studies.c.id == bindparam("study"))
_INSTANCES = select(instances, headers.c.data).outerjoin(headers).where(*_COUNTED).order_by(instances.c.instance_uid)
_FINDINGS = {
    pictures: select(photographs, drawings.c.shapes, drawings.c.pictures if pictures else null().label("pictures"))
    for pictures in (False, True)
}
_CURRENT_FINDINGS = {
    pictures: query.select_from(instances.join(photographs, CURRENT).outerjoin(drawings))
    .where(*_COUNTED)
    .order_by(photographs.c.frame)
    for pictures, query in _FINDINGS.items()
}
_NAMED_FINDINGS = {
    pictures: query.outerjoin(drawings).where(photographs.c.id.in_(bindparam("ids")))
    for pictures, query in _FINDINGS.items()
}
_REPLACE = (
    update(photographs)
    .where(photographs.c.instance_id == bindparam("instance"), photographs.c.replaced_at.is_(None))
    .values(replaced_at=bindparam("moment"))
)


def save_findings(connection: Connection, instance_id: int, findings: Sequence[Finding]) -> None:
    """Replace all of an instance's results."""
    connection.execute(_REPLACE, {"instance": instance_id, "moment": now()})
    for finding in findings:
        provenance = asdict(finding.provenance) if finding.provenance else {}
        values = {"instance_id": instance_id, **_columns(finding.result), **provenance}
        photograph_id = connection.scalar(insert(photographs).returning(photographs.c.id), values)
        measures = finding.result.measures
        shapes = measures and {"rim": measures.rim, "disc": measures.disc, "cup": measures.cup}
        if shapes or finding.pictures:
            drawing = {"photograph_id": photograph_id, "shapes": shapes, "pictures": finding.pictures}
            connection.execute(insert(drawings), drawing)


def save_rejudged(connection: Connection, old: StudyRecord, new: StudyRecord) -> None:
    """Store what new thresholds make of a study's photographs. The rows keep their pictures, and copies the history."""
    kept = [column for column in photographs.c if column.name not in ("id", "replaced_at")]
    for before, image in zip(old.images, new.images, strict=True):
        if (provenance := image.finding.provenance) and provenance != before.finding.provenance:
            this = photographs.c.id == image.finding.photograph_id
            copy = select(*kept, literal(now(), photographs.c.replaced_at.type)).where(this)
            connection.execute(insert(photographs).from_select([*kept, photographs.c.replaced_at], copy))
            connection.execute(update(photographs).where(this), {**_columns(image.result), **asdict(provenance)})
    # A reader who has the study open was shown other results.
    connection.execute(update(studies).where(studies.c.id == old.id).values(version=studies.c.version + 1))


def load_findings(connection: Connection, photograph_ids: Sequence[int], pictures: bool) -> dict[int, Finding]:
    """These rows' results, whether or not they have been replaced since."""
    rows = connection.execute(_NAMED_FINDINGS[pictures], {"ids": photograph_ids}).mappings()
    return {row["id"]: _finding(row) for row in rows}


def load_study(connection: Connection, study_id: int, pictures: bool = True) -> StudyRecord | None:
    """The study as the ledger has it now. A pending or failed instance is an error, after any older results."""
    this = {"study": study_id}
    study = connection.execute(_STUDY, this).first()
    if study is None:
        return None
    results = defaultdict(list)
    for result in connection.execute(_CURRENT_FINDINGS[pictures], this).mappings():
        results[result["instance_id"]].append(_finding(result))

    images = []
    for row in connection.execute(_INSTANCES, this).mappings():
        findings, state = results[row["id"]], row["prior_state"] or row["state"]
        if state in (InstanceState.PENDING, *FAILED):
            reason = failure_reason(state, row["failure"])
            findings.append(Finding(PhotographResult(Outcome.ERROR, (reason,), _eye(row["eye"]))))
        fields = {name: row[name] for name in IDENTITY_FIELDS}
        identity = None if row["patient_id"] is None else Identity(study_uid=study.study_uid, **fields)
        origin = row["camera"] or "", row["photographer"] or "", row["referrer"] or "", row["edition"]
        images += [StudyImage(row["instance_uid"], identity, row["data"], each, *origin) for each in findings]
    listed = Identity(study_uid=study.study_uid, study_date=study.study_date)
    review = study.judged_at and latest_review(connection, study_id)
    return StudyRecord(study.id, study.version, study.due, listed, tuple(images), review)


def unreported_referrals(connection: Connection) -> Sequence[int]:
    """The studies that wait to be assessed although one of their photographs is already referred."""
    referred = select(instances.c.id).join(photographs, CURRENT).where(photographs.c.outcome == Outcome.REFER)
    theirs = referred.where(instances.c.study_id == studies.c.id)
    unreported = studies.c.due.is_(True) & (studies.c.outcome != Outcome.REFER)
    return connection.scalars(select(studies.c.id).where(unreported, theirs.exists())).all()


def failure_reason(state: str, failure: str | None) -> Reason:
    code = "not_retrieved" if state in (InstanceState.PENDING, InstanceState.LOST) else state
    return Reason(code, failure or "The image has not been retrieved yet.")


def _columns(result: PhotographResult) -> dict[str, Any]:
    values = {name: getattr(result, name) for name in ("outcome", "grade", "frame", "eye", "eye_inferred")}
    x, y = result.disc_centre or (None, None)
    values |= {"disc_x": x, "disc_y": y, "disc_diameter": result.disc_diameter, "quality": result.quality}
    if measures := result.measures:
        values |= {name: getattr(measures, name) for name in ("vcdr", "hcdr", "area_ratio", "glaucoma_score")}
        values["vcdr_low"], values["vcdr_high"] = measures.vcdr_interval
    return {**values, "reasons": [asdict(reason) for reason in result.reasons]}


def _finding(row: RowMapping) -> Finding:
    measures = None
    if shapes := row["shapes"]:
        measures = Measures(
            vcdr=row["vcdr"],
            vcdr_interval=(row["vcdr_low"], row["vcdr_high"]),
            hcdr=row["hcdr"],
            area_ratio=row["area_ratio"],
            rim=tuple(shapes["rim"]),
            glaucoma_score=row["glaucoma_score"],
            disc=tuple((x, y) for x, y in shapes["disc"]),
            cup=tuple((x, y) for x, y in shapes["cup"]),
        )
    thresholds = Thresholds(**row["thresholds"]) if row["thresholds"] else None
    result = PhotographResult(
        outcome=Outcome(row["outcome"]),
        reasons=tuple(Reason(**reason) for reason in row["reasons"]),
        eye=_eye(row["eye"]),
        eye_inferred=_eye(row["eye_inferred"]),
        frame=row["frame"],
        disc_centre=None if row["disc_x"] is None else (row["disc_x"], row["disc_y"]),
        disc_diameter=row["disc_diameter"],
        quality=row["quality"],
        measures=measures,
        grade=row["grade"] and Grade(row["grade"]),
        thresholds=thresholds,
    )
    provenance = ModelProvenance(row["model_name"], row["model_hash"], thresholds) if thresholds else None
    return Finding(result, row["pictures"], provenance, row["id"])


def _eye(value: str | None) -> Eye | None:
    return Eye(value) if value else None
