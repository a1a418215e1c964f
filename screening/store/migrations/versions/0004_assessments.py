"""Stored assessments, patients, grades and follow-up.

Each study that has been judged gets the assessment that its report was made from. Nothing is decided again: the
outcome, its reasons, the photographs that stood for the eyes and the visits that were printed are those of revision
0001. So no report is issued again, and no object is sent again.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from alembic import op
from pydantic import TypeAdapter

from screening.outcome.assess import eyes_of
from screening.outcome.assessment import StudyAssessment
from screening.outcome.patient import patient_keys, person_of
from screening.outcome.record import Finding, ModelProvenance, Review, StudyImage
from screening.outcome.signature import with_corrections
from screening.outcome.trend import Visits, trends_of
from screening.results import (
    Eye,
    Grade,
    Identity,
    Measures,
    Outcome,
    PhotographResult,
    Reason,
    StudyOutcome,
    StudyResult,
    Thresholds,
)
from screening.settings.analysis import ReferralSettings
from screening.store.assessments import encode, summary_of

revision = "0004"
down_revision = "0003"

_AT_ONCE = 500
_IDENTITY = ("patient_id", "issuer", "patient_name", "birth_date", "sex", "accession_number", "study_date")
_NO_MODEL = ModelProvenance("", "", Thresholds(score=0.5, vcdr=0.7, rim=0.1, asymmetry=0.2))
_REVIEW = TypeAdapter(Review)
_PREFERENCE = {Outcome.REFER: 2, Outcome.NO_REFERRAL: 1, Outcome.UNGRADABLE: 0}


def upgrade() -> None:
    _add_columns()
    _add_tables()
    connection = op.get_bind()
    tables = sa.MetaData()
    tables.reflect(connection)
    converter = _Converter(connection, tables.tables)
    for study_ids in converter.batches():
        converter.convert(study_ids)
    for table, column in (("studies", "changes"), ("reports", "digest"), ("reports", "identity_digest")):
        op.execute(f"ALTER TABLE {table} DROP COLUMN {column}")
    for column in ("patient_key", "patient_id", "undrawn"):
        op.create_index(f"ix_studies_{column}", "studies", [column])


def _add_columns() -> None:
    def texts(*names: str) -> list[sa.Column[Any]]:
        return [sa.Column(name, sa.Text) for name in names]

    def filled(kind: Any, default: Any, *names: str) -> list[sa.Column[Any]]:
        return [sa.Column(name, kind, nullable=False, server_default=default) for name in names]

    added = {
        "studies": [
            *texts("patient_key", "patient_id", "issuer", "patient_name", "sex", "accession_number"),
            *texts("camera", "photographer", "referrer", "grade", "automatic_grade"),
            *texts("right_outcome", "right_grade", "left_outcome", "left_grade", "model_hash"),
            sa.Column("birth_date", sa.Date),
            sa.Column("age", sa.Integer),
            *filled(sa.Boolean, sa.false(), "withdrawn", "trial", "undrawn"),
        ],
        "instances": [
            *texts("photographer", "referrer", "pixel_digest", "prior_state"),
            *filled(sa.Integer, "0", "edition"),
        ],
        "photographs": texts("grade"),
        "reviews": [
            *filled(sa.JSON, "{}", "sides"),
            *filled(sa.Text, "", "reader_id", "token"),
            *filled(sa.Boolean, sa.false(), "blind"),
        ],
        "worklist": filled(sa.Text, "", "heading", "notice"),
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.execute("UPDATE instances SET prior_state = 'done' WHERE state = 'stale'")


def _add_tables() -> None:
    def create(name: str, *parts: sa.schema.SchemaItem) -> None:
        op.create_table(
            name,
            sa.Column("id", sa.Integer, nullable=False),
            sa.Column("study_id", sa.Integer, nullable=False),
            *parts,
            sa.ForeignKeyConstraint(["study_id"], ["studies.id"], name=f"fk_{name}_study_id", ondelete="CASCADE"),
            sa.PrimaryKeyConstraint("id", name=f"pk_{name}"),
            sqlite_autoincrement=True,
        )

    create(
        "assessments",
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("content", sa.Text, nullable=False),
        sa.UniqueConstraint("study_id", name="uq_assessments_study_id"),
    )
    create(
        "follow_ups",
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("action", sa.Text),
        sa.Column("note", sa.Text, nullable=False),
        sa.Column("noted_by", sa.Text, nullable=False),
        sa.Column("noted_at", sa.DateTime, nullable=False),
    )
    op.create_index("ix_follow_ups_study_id", "follow_ups", ["study_id"])


class _Converter:
    """Reads the old rows of a batch of studies, and writes their new ones."""

    def __init__(self, connection: sa.Connection, tables: Any) -> None:
        self._connection, self._tables = connection, tables
        self._writes: dict[str, list[dict[str, Any]]] = defaultdict(list)

    def batches(self) -> Iterator[list[int]]:
        """The judged studies by date, with all that share a patient ID in one batch."""
        query = sa.text(
            "SELECT id, (SELECT min(patient_id) FROM instances WHERE study_id = studies.id AND state != 'withdrawn') "
            "AS whose FROM studies WHERE judged_at IS NOT NULL ORDER BY whose, study_date, id"
        )
        batch: list[int] = []
        for _, rows in groupby(self._connection.execute(query).all(), lambda row: row.whose or row.id):
            batch += [row.id for row in rows]
            if len(batch) >= _AT_ONCE:
                yield batch
                batch = []
        yield batch

    def convert(self, study_ids: Sequence[int]) -> None:
        studies = self._rows("studies", "id", study_ids)
        instances = self._rows("instances", "study_id", study_ids)
        photographs = self._rows("photographs", "instance_id", [row.id for each in instances.values() for row in each])
        reviews, reports, entries, objects = (
            self._rows(name, "study_id", study_ids) for name in ("reviews", "reports", "worklist", "outbox")
        )
        visits: dict[tuple[str, str], list[StudyAssessment]] = defaultdict(list)
        assessed = {}
        for study_id in study_ids:
            counted = sorted((row for row in instances[study_id] if row.state != "withdrawn"), key=_by_uid)
            (study,), results = studies[study_id], [each for row in counted for each in photographs[row.id]]
            images = [image for row in counted for image in _images(study, row, photographs[row.id])]
            assessment = _assessment(study, images, reviews[study_id], len(reports[study_id]), entries[study_id])
            if (who := assessment.identity).patient_id:
                earlier = visits[who.patient_id, who.issuer]
                assessment = replace(assessment, trends=trends_of(assessment.visits, _printed(who, earlier)))
                earlier.append(assessment)
            assessed[study_id] = assessment
            self._writes["photographs"] += [
                {"row": row.id, "grade": grade} for row in results if (grade := _grade(row))
            ]
            self._writes["worklist"] += [_entry(row, assessment) for row in entries[study_id]]
            self._writes["outbox"] += _digests(objects[study_id], reports[study_id], assessment)
        keys: dict[Identity, str] = {}
        for theirs in visits.values():
            keys |= patient_keys({person_of(each.identity) for each in theirs})
        self._save(assessed, keys)

    def _save(self, assessed: dict[int, StudyAssessment], keys: dict[Identity, str]) -> None:
        columns = self._tables["studies"].c
        for study_id, assessment in assessed.items():
            summary = {name: value for name, value in summary_of(assessment).items() if name in columns}
            self._writes["studies"].append(
                {"row": study_id, "patient_key": keys.get(person_of(assessment.identity)), **summary}
            )
        for name, rows in self._writes.items():
            if rows:
                table = self._tables[name]
                self._connection.execute(table.update().where(table.c.id == sa.bindparam("row")), rows)
        self._writes.clear()
        if rows := [{"study_id": n, "version": each.version, "content": encode(each)} for n, each in assessed.items()]:
            self._connection.execute(self._tables["assessments"].insert(), rows)

    def _rows(self, name: str, key: str, values: Sequence[int]) -> dict[int, list[Any]]:
        table, found = self._tables[name], defaultdict(list)
        query = sa.select(*(column for column in table.c if column.name not in ("pdf", "data"))).order_by(table.c.id)
        for first in range(0, len(values), _AT_ONCE):
            for row in self._connection.execute(query.where(table.c[key].in_(values[first : first + _AT_ONCE]))):
                found[getattr(row, key)].append(row)
        return found


def _by_uid(instance: Any) -> str:
    return str(instance.instance_uid)


def _grade(photograph: Any) -> Grade | None:
    """A model with one threshold calls a referral likely where the score and the outlines both refer."""
    if photograph.outcome != Outcome.REFER:
        return None
    codes = {reason["code"] for reason in photograph.reasons}
    return Grade.LIKELY if "score" in codes and len(codes) > 1 else Grade.BORDERLINE


def _images(study: Any, instance: Any, photographs: Sequence[Any]) -> list[StudyImage]:
    current = sorted((row for row in photographs if row.replaced_at is None), key=lambda row: row.frame or 0)
    findings = [*map(_finding, current)]
    if instance.state in ("pending", "lost", "unreadable", "set_aside"):
        code = "not_retrieved" if instance.state in ("pending", "lost") else instance.state
        reason = Reason(code, instance.failure or "The image has not been retrieved yet.")
        findings.append(Finding(PhotographResult(Outcome.ERROR, (reason,), instance.eye and Eye(instance.eye))))
    fields = {name: getattr(instance, name) for name in _IDENTITY}
    identity = None if instance.patient_id is None else Identity(study_uid=study.study_uid, **fields)
    return [StudyImage(instance.instance_uid, identity, None, each, instance.camera or "") for each in findings]


def _finding(row: Any) -> Finding:
    """Without the outlines, which an assessment leaves where they are."""
    thresholds, measures = row.thresholds and Thresholds(**row.thresholds), None
    if row.outcome in (Outcome.REFER, Outcome.NO_REFERRAL):
        interval = row.vcdr_low, row.vcdr_high
        measures = Measures(row.vcdr, interval, row.hcdr, row.area_ratio, (), row.glaucoma_score, (), ())
    result = PhotographResult(
        outcome=Outcome(row.outcome),
        reasons=tuple(Reason(**reason) for reason in row.reasons),
        eye=row.eye and Eye(row.eye),
        eye_inferred=row.eye_inferred and Eye(row.eye_inferred),
        frame=row.frame,
        disc_centre=None if row.disc_x is None else (row.disc_x, row.disc_y),
        disc_diameter=row.disc_diameter,
        quality=row.quality,
        measures=measures,
        grade=_grade(row),
        thresholds=thresholds,
    )
    provenance = ModelProvenance(row.model_name, row.model_hash, thresholds) if thresholds else None
    return Finding(result, None, provenance, row.id)


def _assessment(
    study: Any, images: Sequence[StudyImage], reviews: Sequence[Any], versions: int, entries: Sequence[Any]
) -> StudyAssessment:
    identities = [image.identity for image in images if image.identity]
    identity = Identity(study_uid=study.study_uid, study_date=study.study_date)
    if study.mixed and len(accessions := {each.accession_number for each in identities}) == 1:
        identity = replace(identity, accession_number=accessions.pop())
    elif identities and not study.mixed:
        identity = replace(identities[0], study_date=identities[0].study_date or study.study_date)
    provenance = next((image.finding.provenance for image in images if image.finding.provenance), _NO_MODEL)
    reasons = tuple(Reason(**reason) for reason in study.reasons)
    codes = {reason.code for reason in reasons}
    limits = {name: getattr(provenance.thresholds, name) for name in ("vcdr", "rim", "asymmetry")}
    rules = ReferralSettings(**limits, accept_one_eye="one_eye_accepted" in codes)

    review = None
    if reviews and not study.mixed:
        review = _REVIEW.validate_python(
            {**reviews[-1]._asdict(), "signed_at": reviews[-1].signed_at.replace(tzinfo=UTC)}
        )
    holds = review if study.review_id else None
    # The images of a study that is due are no longer those that it was judged from.
    shown = () if study.mixed or study.due else with_corrections(images, holds.corrections if holds else {}, {})
    right, left, unknown = (_standing(shown, eye) for eye in (Eye.RIGHT, Eye.LEFT, None))
    eyes = [shown[place].result for place in (right, left) if place is not None]
    vcdrs = [eye.measures.vcdr for eye in eyes if eye.measures and not eye.eye_conflict]
    by_reader = review and review.outcome == study.outcome == StudyOutcome.REFER
    grade = Grade.LIKELY if by_reader else _study_grade(study.outcome, images)
    asymmetry = round(abs(vcdrs[0] - vcdrs[1]), 6) if len(vcdrs) == 2 else None
    return StudyAssessment(
        identity=identity,
        study=StudyResult(StudyOutcome(study.outcome), reasons, right, left, unknown, asymmetry, grade),
        images=shown,
        provenance=provenance,
        rules=rules,
        automatic=StudyOutcome(study.automatic_outcome),
        automatic_grade=_study_grade(study.automatic_outcome, images),
        automatic_eyes=eyes_of(images, *(_standing(images, eye) for eye in Eye)) if shown else {},
        concerns=frozenset(entries[0].concerns if entries else ()),
        assessed_at=study.judged_at.replace(tzinfo=UTC),
        version=max(versions, 1),
        review=holds,
        lapsed=None if holds else review,
    )


def _standing(images: Sequence[StudyImage], eye: Eye | None) -> int | None:
    """The photograph that stood for an eye: a referral, then a measured one, then the clearest."""
    results = [image.result for image in images]
    places = [place for place, result in enumerate(results) if result.eye == eye and result.outcome in _PREFERENCE]
    return max(places, key=lambda i: (_PREFERENCE[results[i].outcome], results[i].quality or 0), default=None)


def _study_grade(outcome: str, images: Sequence[StudyImage]) -> Grade | None:
    if outcome != StudyOutcome.REFER:
        return None
    return Grade.LIKELY if any(image.result.grade == Grade.LIKELY for image in images) else Grade.BORDERLINE


def _printed(who: Identity, before: Sequence[StudyAssessment]) -> list[Visits]:
    """The visits that a report could print: the newest eight from earlier days, with no other birth date."""
    earlier = []
    for each in reversed(before):
        day, born = each.identity.study_date, each.identity.birth_date
        if (
            day
            and who.study_date
            and day < who.study_date
            and (None in (born, who.birth_date) or born == who.birth_date)
        ):
            earlier.append(each.visits)
        if len(earlier) == 8:
            break
    return earlier[::-1]


def _entry(row: Any, assessment: StudyAssessment) -> dict[str, Any]:
    study, referral = assessment.study, row.section == "referral"
    changed = referral and study.outcome != StudyOutcome.REFER and not assessment.mixed
    return {
        "row": row.id,
        "heading": (study.grade or Grade.LIKELY) if referral else row.section,
        "notice": "Referred earlier; the result has changed since." if changed else "",
        # A referral had no grade, so whoever acknowledged it took it as likely.
        "concerns": [*row.concerns, Grade.LIKELY] if referral else row.concerns,
    }


def _digests(objects: Sequence[Any], reports: Sequence[Any], assessment: StudyAssessment) -> list[dict[str, Any]]:
    """The new digests of the objects that say what the assessment says."""
    outlines = {image.subject: image.outline_digest for image in assessment.images}
    digests = []
    for row in {(row.kind, row.subject): row for row in objects}.values():
        if row.kind == "seg" and row.subject in outlines:
            digests.append({"row": row.id, "digest": outlines[row.subject]})
        elif reports and row.digest == reports[-1].digest:
            digests.append({"row": row.id, "digest": str(assessment.version)})
    return digests
