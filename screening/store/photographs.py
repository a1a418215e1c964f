"""Each photograph's result. A new result replaces the old one without deleting it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, RowMapping, and_, bindparam, insert, null, select, update

from screening.results import Eye, Identity, Measures, Outcome, PhotographResult, Reason, Thresholds
from screening.store.ledger import IDENTITY_FIELDS
from screening.store.reviews import Review, latest_review, subject_of
from screening.store.tables import FAILED, InstanceState, drawings, headers, instances, now, photographs, studies
from screening.store.visits import earlier_visits

CURRENT = and_(photographs.c.instance_id == instances.c.id, photographs.c.replaced_at.is_(None))
"""Joins an instance to the results that count."""

# Building a statement costs several times what running it does, so those that every study needs are built once.
_COUNTED = (instances.c.study_id == bindparam("study"), instances.c.state != InstanceState.WITHDRAWN)
_STUDY = select(studies).where(studies.c.id == bindparam("study"))
_INSTANCES = select(instances, headers.c.data).outerjoin(headers).where(*_COUNTED).order_by(instances.c.instance_uid)
_RESULTS = {
    whole: select(photographs, drawings.c.shapes, drawings.c.pictures if whole else null().label("pictures"))
    .select_from(instances.join(photographs, CURRENT).outerjoin(drawings))
    .where(*_COUNTED)
    .order_by(photographs.c.frame)
    for whole in (False, True)
}


@dataclass(frozen=True)
class ModelProvenance:
    """The model and the thresholds behind a result."""

    model_name: str
    model_hash: str
    thresholds: Thresholds


@dataclass(frozen=True)
class Finding:
    """A photograph's result, or the error of an instance that has none."""

    result: PhotographResult
    pictures: bytes | None = None
    judge: ModelProvenance | None = None


@dataclass(frozen=True)
class StudyImage:
    instance_uid: str
    identity: Identity | None
    header: bytes | None
    finding: Finding
    camera: str = ""
    automatic_vcdr: float | None = None
    """Set where `finding` holds a reader's correction."""

    @property
    def subject(self) -> str:
        return subject_of(self.instance_uid, self.finding.result.frame)


@dataclass(frozen=True)
class StudyRecord:
    """All that the ledger knows of a study."""

    id: int
    version: int
    due: bool
    identity: Identity
    """The UID and date that the archive listed, and nothing of the patient."""
    images: tuple[StudyImage, ...]
    review: Review | None = None
    """The newest, whether or not it still holds."""
    earlier: tuple["StudyRecord", ...] = ()
    """The patient's earlier visits, oldest first."""


def save_findings(connection: Connection, instance_id: int, findings: Sequence[Finding]) -> None:
    theirs = update(photographs).where(photographs.c.instance_id == instance_id, photographs.c.replaced_at.is_(None))
    connection.execute(theirs.values(replaced_at=now()))
    for finding in findings:
        values = {"instance_id": instance_id, **_columns(finding.result), **_judge_columns(finding.judge)}
        photograph_id = connection.scalar(insert(photographs).returning(photographs.c.id), values)
        measures = finding.result.measures
        shapes = measures and {"rim": measures.rim, "disc": measures.disc, "cup": measures.cup}
        if shapes or finding.pictures:
            drawing = {"photograph_id": photograph_id, "shapes": shapes, "pictures": finding.pictures}
            connection.execute(insert(drawings), drawing)


def load_study(connection: Connection, study_id: int, whole: bool = True) -> StudyRecord | None:
    """An instance that is pending or failed appears as an error, after any older results that it has.

    Only a `whole` record has pictures and earlier visits.
    """
    this = {"study": study_id}
    study = connection.execute(_STUDY, this).first()
    if study is None:
        return None
    results = connection.execute(_RESULTS[whole], this).mappings().all()

    images = []
    for row in connection.execute(_INSTANCES, this).mappings():
        findings = [_finding(result) for result in results if result["instance_id"] == row["id"]]
        if row["state"] in (InstanceState.PENDING, *FAILED):
            reason = failure_reason(row["state"], row["failure"])
            findings.append(Finding(PhotographResult(Outcome.ERROR, (reason,), _eye(row["eye"]))))
        fields = {name: row[name] for name in IDENTITY_FIELDS}
        identity = None if row["patient_id"] is None else Identity(study_uid=study.study_uid, **fields)
        images += [
            StudyImage(row["instance_uid"], identity, row["data"], each, row["camera"] or "") for each in findings
        ]
    listed = Identity(study_uid=study.study_uid, study_date=study.study_date)
    review = study.judged_at and latest_review(connection, study_id)
    earlier = [load_study(connection, other, False) for other in earlier_visits(connection, study_id)] if whole else []
    return StudyRecord(study.id, study.version, study.due, listed, tuple(images), review, tuple(filter(None, earlier)))


def unreported_referrals(connection: Connection) -> Sequence[int]:
    """Studies that wait to be judged although one of their photographs is already referred."""
    referred = select(instances.c.id).join(photographs, CURRENT).where(photographs.c.outcome == Outcome.REFER)
    theirs = referred.where(instances.c.study_id == studies.c.id)
    unreported = studies.c.due.is_(True) & (studies.c.outcome != Outcome.REFER)
    return connection.scalars(select(studies.c.id).where(unreported, theirs.exists())).all()


def failure_reason(state: str, failure: str | None) -> Reason:
    code = "not_retrieved" if state in (InstanceState.PENDING, InstanceState.LOST) else state
    return Reason(code, failure or "The image has not been retrieved yet.")


def _columns(result: PhotographResult) -> dict[str, Any]:
    values = {name: getattr(result, name) for name in ("outcome", "frame", "eye", "eye_inferred")}
    x, y = result.disc_centre or (None, None)
    values |= {"disc_x": x, "disc_y": y, "disc_diameter": result.disc_diameter, "quality": result.quality}
    if measures := result.measures:
        values |= {name: getattr(measures, name) for name in ("vcdr", "hcdr", "area_ratio", "glaucoma_score")}
        values["vcdr_low"], values["vcdr_high"] = measures.vcdr_interval
    return {**values, "reasons": [asdict(reason) for reason in result.reasons]}


def _judge_columns(judge: ModelProvenance | None) -> dict[str, Any]:
    return asdict(judge) if judge else {}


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
    )
    judge = (
        ModelProvenance(row["model_name"], row["model_hash"], Thresholds(**row["thresholds"]))
        if row["thresholds"]
        else None
    )
    return Finding(result, row["pictures"], judge)


def _eye(value: str | None) -> Eye | None:
    return Eye(value) if value else None
