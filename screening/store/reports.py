"""Each study's reports, and which files in reports_dir are still to be written or removed."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, bindparam, delete, func, insert, select, update

from screening.results import StudyResult
from screening.store import audit
from screening.store.tables import instances, now, reports, reviews, stale_files, studies

_JUDGED = update(studies).where(
    studies.c.id == bindparam("study"), studies.c.version == bindparam("read"), studies.c.due
)
_LATEST = select(reports).where(reports.c.study_id == bindparam("study")).order_by(reports.c.id.desc()).limit(1)


@dataclass(frozen=True)
class Report:
    digest: str
    """Equal for two reports that say the same."""
    identity_digest: str
    file_name: str
    pdf: bytes


@dataclass(frozen=True)
class Summary:
    """What lists and exports say of a study, beside its outcome."""

    automatic_outcome: str
    mixed: bool = False
    signed: bool = False
    """Its newest review holds."""
    changes: str = ""
    right_vcdr: float | None = None
    left_vcdr: float | None = None


def latest_report(connection: Connection, study_id: int) -> Report | None:
    row = _latest(connection, study_id)
    return Report(row.digest, row.identity_digest, row.file_name, row.pdf) if row else None


def save_outcome(connection: Connection, study_id: int, version: int, result: StudyResult, summary: Summary) -> bool:
    """False if the study has changed since `version` was read, or another process has judged it."""
    values = {
        "due": False,
        "judged_at": now(),
        "troubled_at": None,
        "review_id": None,
        **_verdict(result),
        **vars(summary),
    }
    if values.pop("signed"):
        values["review_id"] = connection.scalar(select(func.max(reviews.c.id)).where(reviews.c.study_id == study_id))
    return bool(connection.execute(_JUDGED, {"study": study_id, "read": version, **values}).rowcount)


def save_report(connection: Connection, study_id: int, result: StudyResult, report: Report) -> bool:
    """Make this the study's report. False if it says the same as the last one, which then stands."""
    last = _latest(connection, study_id)
    if last and last.digest == report.digest:
        if not last.current:
            connection.execute(update(reports).where(reports.c.id == last.id).values(current=True, unwritten=True))
        return False
    if last:
        retire_reports(connection, select(studies.c.id).where(studies.c.id == study_id))
    if last and last.identity_digest != report.identity_digest:
        # The old PDFs name someone else, whose erasure would no longer find them.
        connection.execute(update(reports).where(reports.c.study_id == study_id).values(pdf=None))
        audit.record(connection, "identity_changed", study_id)
    connection.execute(insert(reports), {"study_id": study_id, **asdict(report), **_verdict(result)})
    audit.record(connection, "report_issued", study_id, outcome=result.outcome)
    return True


def retire_reports(connection: Connection, study_ids: Select[Any]) -> None:
    """Take these studies' reports out of reports_dir."""
    current = reports.c.study_id.in_(study_ids) & reports.c.current
    connection.execute(insert(stale_files).from_select(["file_name"], select(reports.c.file_name).where(current)))
    connection.execute(update(reports).where(current).values(current=False, unwritten=False))


def folder_changes(connection: Connection, limit: int) -> tuple[dict[int, str], dict[int, tuple[str, bytes]]]:
    """All files to remove, and some to write after that; both by row id."""
    stale = {row.id: row.file_name for row in connection.execute(select(stale_files))}
    unwritten = select(*reports.c["id", "file_name", "pdf"]).where(reports.c.unwritten.is_(True)).limit(limit)
    return stale, {row.id: (row.file_name, row.pdf) for row in connection.execute(unwritten)}


def note_removed(connection: Connection, stale_ids: list[int]) -> None:
    for stale_id in stale_ids:
        connection.execute(delete(stale_files).where(stale_files.c.id == stale_id))


def note_written(connection: Connection, report_ids: list[int]) -> None:
    connection.execute(update(reports).where(reports.c.id.in_(report_ids)).values(unwritten=False))


def current_pdfs(connection: Connection, chosen: ColumnElement[bool]) -> Iterator[tuple[str, bytes]]:
    query = select(reports.c.file_name, reports.c.pdf).join_from(reports, studies).where(chosen, reports.c.current)
    yield from connection.execute(query.execution_options(yield_per=20))


def list_reports(connection: Connection) -> list[tuple[str, str, str]]:
    """The patient's name, the outcome and the file of every current report. For a small site only."""
    name = select(func.min(instances.c.patient_name)).where(instances.c.study_id == reports.c.study_id)
    query = select(name.scalar_subquery(), reports.c.outcome, reports.c.file_name).where(reports.c.current)
    return [(name or "", outcome, file) for name, outcome, file in connection.execute(query.order_by(reports.c.id))]


def _latest(connection: Connection, study_id: int) -> Row[Any] | None:
    return connection.execute(_LATEST, {"study": study_id}).first()


def _verdict(result: StudyResult) -> dict[str, Any]:
    return {"outcome": result.outcome, "reasons": [asdict(reason) for reason in result.reasons]}
