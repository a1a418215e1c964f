"""Each study's reports, and which files in reports_dir are still to be written or removed."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict

from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, select, update

from screening.outcome.assessment import StudyAssessment
from screening.store import audit
from screening.store.tables import assessments, reports, stale_files, studies

_CURRENT = (reports.c.study_id == bindparam("study"), reports.c.current)
_HAS_REPORT = select(reports.c.id).where(*_CURRENT)
_PDF = select(reports.c.pdf).where(*_CURRENT)
_STORED = select(assessments.c.id).where(
    assessments.c.study_id == bindparam("study"), assessments.c.version == bindparam("drawn")
)
_DRAWN = update(studies).where(studies.c.id == bindparam("study"), studies.c.undrawn).values(undrawn=False)
_LOCK = select(studies.c.id).where(studies.c.id == bindparam("study")).with_for_update()


def current_pdf(connection: Connection, study_id: int) -> bytes | None:
    """The PDF of the study's stored assessment. None while it waits to be drawn, and for a study that gets none."""
    return connection.scalar(_PDF, {"study": study_id})


def has_report(connection: Connection, study_id: int) -> bool:
    return connection.scalar(_HAS_REPORT, {"study": study_id}) is not None


def undrawn_studies(connection: Connection, study_id: int | None = None) -> Sequence[int]:
    """The studies whose PDF is still to be drawn: all of them, or only this one."""
    query = select(studies.c.id).where(studies.c.undrawn.is_(True))
    return connection.scalars(query if study_id is None else query.where(studies.c.id == study_id)).all()


def save_report(connection: Connection, study_id: int, assessment: StudyAssessment, pdf: bytes) -> None:
    """Keep a PDF, unless the study has changed while it was drawn or another process was quicker."""
    this, study = {"study": study_id}, assessment.study
    connection.execute(_LOCK, this)
    if connection.scalar(_STORED, {**this, "drawn": assessment.version}) and connection.execute(_DRAWN, this).rowcount:
        said = {"outcome": study.outcome, "reasons": [asdict(reason) for reason in study.reasons]}
        connection.execute(
            insert(reports), {"study_id": study_id, "file_name": assessment.file_name, "pdf": pdf, **said}
        )
        audit.record(connection, "report_issued", study_id, outcome=study.outcome, version=assessment.version)


def destroy_old_pdfs(connection: Connection, study_id: int) -> None:
    """Drop the superseded PDFs, which show someone or something that an erasure would no longer find there."""
    connection.execute(update(reports).where(reports.c.study_id == study_id, ~reports.c.current).values(pdf=None))


def retire_reports(connection: Connection, study_ids: Collection[int]) -> None:
    """Take these studies' reports out of reports_dir."""
    current = reports.c.study_id.in_(study_ids) & reports.c.current
    connection.execute(insert(stale_files).from_select(["file_name"], select(reports.c.file_name).where(current)))
    connection.execute(update(reports).where(current).values(current=False, unwritten=False))


def folder_changes(connection: Connection, limit: int) -> tuple[dict[int, str], dict[int, tuple[str, bytes]]]:
    """The files to remove, and some of those to write after that, both by row id."""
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


def reported_studies(connection: Connection) -> Sequence[int]:
    """The studies that have a current report."""
    return connection.scalars(select(reports.c.study_id).where(reports.c.current).order_by(reports.c.study_id)).all()
