"""The one function that handles a batch of studies. It may be killed anywhere, and run again any number of times."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack, closing
from datetime import timedelta
from functools import cache

from screening.delivery.issuing import issue_report
from screening.delivery.sending import send_objects
from screening.errors import ArchiveError
from screening.nightly.access import RunContext, archive_of, association, database_of
from screening.nightly.reading import entry_fields, read_instances
from screening.pacs.archive import Archive, InstanceRef, Retrieved
from screening.runtime.timing import stage, take_times
from screening.runtime.workers import heartbeat
from screening.store import ledger
from screening.store.database import Database
from screening.store.ledger import Entry
from screening.store.photographs import unreported_referrals
from screening.store.summary import GRACE
from screening.store.tables import now

logger = logging.getLogger(__name__)


def handle_batch(
    context: RunContext, study_ids: Sequence[int], kinds: Sequence[str], one_by_one: bool
) -> dict[str, float]:
    """Retrieve, analyse and store the studies' waiting instances; judge each study; send these `kinds` of result.

    Returns the time that each stage took.
    """
    settings = context.settings
    size = 1 if one_by_one else settings.run.batch_size
    with database_of(context) as database:
        with database.reading() as connection:
            waiting = ledger.waiting_entries(connection, study_ids)
        _take(database, context, waiting, size)
        with database.writing() as connection:
            doubted = ledger.doubt_older_identities(connection, study_ids, context.started)
        _take(database, context, doubted, size)

        with stage("report"):
            for study_id in study_ids:
                issue_report(database, settings, context.judge, study_id)
                heartbeat()
        with stage("send"):
            for kind in kinds:
                # A PDF is quicker to wrap than an association is to open. The other kinds take too long to build
                # for one to be kept from the other workers meanwhile.
                for group in [study_ids] if kind == "pdf" else ([study_id] for study_id in study_ids):
                    _send(database, context, group, kind)
    return take_times()


def report_referrals(context: RunContext) -> None:
    """For a night cut short: an eye that is referred does not wait for the rest of its study."""
    with Database(context.settings) as database:
        with database.reading() as connection:
            study_ids = unreported_referrals(connection)
        for study_id in study_ids:
            issue_report(database, context.settings, context.judge, study_id)
            heartbeat()


def _take(database: Database, context: RunContext, entries: Sequence[Entry], size: int) -> None:
    for first in range(0, len(entries), size):
        by_ref = {_ref(entry): entry for entry in entries[first : first + size]}
        answers, outage = _retrieve(database, context, [*by_ref])
        # Asked for once more, so that a hiccup does not earn a study an incomplete report.
        if missing := [each.ref for each in answers if each.data is None and not by_ref[each.ref].failing_since]:
            second, outage = ([], outage) if outage else _retrieve(database, context, missing)
            answers = [answer for answer in answers if answer.ref not in missing] + second
        if arrived := [(by_ref[answer.ref], answer.data) for answer in answers if answer.data is not None]:
            read_instances(database, context, arrived)
        for answer in answers:
            if answer.data is None:
                _note_unretrieved(database, context, by_ref[answer.ref], answer.failure or "")
        # Failing to get what has been missing for days is no sign that the archive is down.
        if outage and not all(_missing_for(entry) > GRACE for entry in by_ref.values()):
            raise outage


def _retrieve(
    database: Database, context: RunContext, refs: Sequence[InstanceRef]
) -> tuple[list[Retrieved], ArchiveError | None]:
    """What arrived before an outage is kept."""
    answers = []
    try:
        with stage("retrieve"), association(database, context.settings.pacs.parallel_retrieves):
            for answer in archive_of(context).retrieve(refs):
                answers.append(answer)
                heartbeat()
    except ArchiveError as error:
        return answers, error
    return answers, None


def _send(database: Database, context: RunContext, study_ids: Sequence[int], kind: str) -> None:
    """In one association, which is opened once there is something to send."""
    with ExitStack() as stack:

        @cache
        def archive() -> Archive:
            stack.enter_context(association(database, context.settings.pacs.max_associations))
            return stack.enter_context(closing(archive_of(context)))

        def send(data: bytes) -> None:
            heartbeat()
            archive().send(data, more=True)

        for study_id in study_ids:
            send_objects(database, context.settings, context.judge, study_id, [kind], send)


def _note_unretrieved(database: Database, context: RunContext, entry: Entry, failure: str) -> None:
    logger.error("An image was not retrieved. %s", failure, extra=entry_fields(entry))
    give_up = _missing_for(entry) > max(GRACE, timedelta(days=context.settings.run.sweep_days))
    with database.writing() as connection:
        ledger.note_unretrieved(connection, entry, failure, give_up)


def _missing_for(entry: Entry) -> timedelta:
    return now() - entry.failing_since if entry.failing_since else timedelta(0)


def _ref(entry: Entry) -> InstanceRef:
    return InstanceRef(entry.study_uid, entry.series_uid, entry.instance_uid, entry.sop_class_uid)
