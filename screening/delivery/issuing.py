"""Judging a study, and storing its outcome, its PDF and its places in the outbox as one change."""

from dataclasses import replace
from datetime import datetime

from screening.delivery.objects import PDF, SR, wanted_objects
from screening.delivery.verdict import Verdict, decide, digest_of, is_erased, is_selected
from screening.imaging.pictures import Pictures
from screening.report.content import StudyReport
from screening.report.study import render_study_report
from screening.results import Reason
from screening.settings.site import Settings
from screening.store import outbox, reports
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.erasure import erase
from screening.store.photographs import Judge, load_study

_NOT_SELECTED = Reason("not_selected", "This site does not screen any of the study's images.")


def issue_report(database: Database, settings: Settings, active: Judge, study_id: int) -> None:
    """Does nothing unless the study's ledger has changed, and issues nothing that has been issued already."""
    with database.reading() as connection:
        record = load_study(connection, study_id)
        if record is None or not record.due:
            return
        last = reports.latest_report(connection, study_id)
        already_sent = [slot for slot in (PDF, SR) if outbox.last_built(connection, study_id, slot)]
    if is_erased(record):
        with database.writing() as connection:
            erase(connection, Choice(study_uids=(record.identity.study_uid,)))
        return

    verdict = decide(record, settings.referral, active)
    if last is None and not is_selected(record):
        with database.writing() as connection:
            study = replace(verdict.study, reasons=(_NOT_SELECTED,))
            reports.save_outcome(connection, study_id, record.version, study, mixed=False)
        return

    # Rendered before the transaction, so that other workers need not wait for it.
    report = last if last and last.digest == verdict.digest else _render(verdict, settings)
    with database.writing() as connection:
        if reports.save_outcome(connection, study_id, record.version, verdict.study, verdict.mixed):
            reports.save_report(connection, study_id, verdict.study, report)
            outbox.plan_objects(connection, study_id, wanted_objects(verdict, settings.send.kinds, already_sent))


def _render(verdict: Verdict, settings: Settings) -> reports.Report:
    content = StudyReport(
        identity=verdict.identity,
        study=verdict.study,
        results=verdict.results,
        pictures=[Pictures.from_bytes(data) if (data := image.finding.pictures) else None for image in verdict.images],
        thresholds=verdict.judge.thresholds,
        model_name=verdict.judge.model_name,
        model_hash=verdict.judge.model_hash,
        created=datetime.now().astimezone(),
        source="" if verdict.identity.patient_id else f"Study {verdict.identity.study_uid}",
    )
    pdf = render_study_report(content, settings.report)
    return reports.Report(verdict.digest, digest_of(verdict.identity), verdict.file_name, pdf)
