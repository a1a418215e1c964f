"""Judging a study, and storing its outcome, its PDF, its place on the list and in the outbox as one change."""

from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection

from screening.delivery.listing import listing_of
from screening.delivery.objects import PDF, SR, wanted_objects
from screening.delivery.verdict import Verdict, decide, digest_of, is_erased, is_selected
from screening.errors import ScreeningError
from screening.imaging.pictures import Pictures
from screening.report.content import Signature, StudyReport
from screening.report.study import render_study_report
from screening.results import Eye, Reason
from screening.settings.site import Settings
from screening.store import outbox, reports, visits, worklist
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.erasure import erase
from screening.store.photographs import ModelProvenance, StudyRecord, load_study
from screening.store.reviews import Review, save_review

_AT_ONCE = 500
_NOT_SELECTED = Reason("not_selected", "This site does not screen any of the study's images.")


class StudyChangedError(ScreeningError):
    """What a reader has before them is out of date."""

    def __init__(self) -> None:
        super().__init__("Another reader or a run has changed this study since you opened it. Nothing was saved.")


def issue_report(database: Database, settings: Settings, active: ModelProvenance, study_id: int) -> None:
    """Does nothing unless the study's ledger has changed, and issues nothing that has been issued already."""
    with database.reading() as connection:
        record = load_study(connection, study_id)
        if record is None or not record.due:
            return
        last = reports.latest_report(connection, study_id)
    if is_erased(record):
        with database.writing() as connection:
            erase(connection, Choice(study_uids=(record.identity.study_uid,)))
        return

    verdict = decide(record, settings.referral, active)
    if last is None and not is_selected(record):
        with database.writing() as connection:
            study = replace(verdict.study, reasons=(_NOT_SELECTED,))
            reports.save_outcome(connection, study_id, record.version, study, reports.Summary(study.outcome))
        return

    # Rendered before the transaction, so that other workers need not wait for it.
    report = last if last and last.digest == verdict.digest else _render(verdict, settings)
    with database.writing() as connection:
        _save(connection, settings, record, verdict, report, last)


def sign_study(
    database: Database,
    settings: Settings,
    active: ModelProvenance,
    record: StudyRecord,
    review: Review,
    login: str,
    done: bool,
) -> None:
    """Store a review with its amended report. With `done`, the study also leaves the list."""
    signed = replace(record, version=record.version + 1, review=review)
    verdict = decide(signed, settings.referral, active)
    report = _render(verdict, settings)
    with database.writing() as connection:
        if not save_review(connection, record.id, record.version, review, login):
            raise StudyChangedError
        _save(connection, settings, signed, verdict, report, reports.latest_report(connection, record.id))
        if done:
            worklist.acknowledge(connection, worklist.of_study(record.id), login)


def reissue_outdated_trends(database: Database, settings: Settings) -> None:
    """Issue each report again whose eye, by an earlier visit that came in after it, has changed beyond the noise."""
    with database.reading() as connection:
        doubted = visits.doubted_trends(connection)
    for first in range(0, len(doubted), _AT_ONCE):
        printed, outdated = dict(doubted[first : first + _AT_ONCE]), {}
        with database.reading() as connection:
            for record in filter(None, (load_study(connection, study_id) for study_id in printed)):
                judge = next((image.finding.judge for image in record.images if image.finding.judge), None)
                if judge and decide(record, settings.referral, judge).changes != printed[record.id]:
                    outdated[record.id] = judge
        with database.writing() as connection:
            visits.settle_trends(connection, printed, outdated)
        for study_id, judge in outdated.items():
            issue_report(database, settings, judge, study_id)


def _save(
    connection: Connection,
    settings: Settings,
    record: StudyRecord,
    verdict: Verdict,
    report: reports.Report,
    last: reports.Report | None,
) -> None:
    vcdrs = (_vcdr(verdict, eye) for eye in (Eye.RIGHT, Eye.LEFT))
    summary = reports.Summary(verdict.automatic, verdict.mixed, verdict.review is not None, verdict.changes, *vcdrs)
    if not reports.save_outcome(connection, record.id, record.version, verdict.study, summary):
        return
    if reports.save_report(connection, record.id, verdict.study, report):
        visits.doubt_later_trends(connection, record.id)
    identity_changed = last is not None and last.identity_digest != report.identity_digest
    worklist.save_listing(connection, record.id, listing_of(verdict), identity_changed)
    already_sent = [slot for slot in (PDF, SR) if last and outbox.last_built(connection, record.id, slot)]
    outbox.plan_objects(connection, record.id, wanted_objects(verdict, settings.send.kinds, already_sent))


def _vcdr(verdict: Verdict, eye: Eye) -> float | None:
    image = verdict.image_of(eye)
    return image.finding.result.measures.vcdr if image and image.finding.result.measures else None


def _render(verdict: Verdict, settings: Settings) -> reports.Report:
    signature = None
    if review := verdict.review or verdict.lapsed:
        signed_at, holds = review.signed_at.astimezone(), verdict.review is not None
        signature = Signature(review.reader, signed_at, verdict.automatic, review.overridden, holds)
    automatic_vcdrs = enumerate(image.automatic_vcdr for image in verdict.images)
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
        trends=verdict.trends,
        signature=signature,
        automatic_vcdrs={place: vcdr for place, vcdr in automatic_vcdrs if vcdr is not None},
    )
    pdf = render_study_report(content, settings.report)
    return reports.Report(verdict.digest, digest_of(verdict.identity), verdict.file_name, pdf)
