"""The one function that handles a batch of studies. It may be killed anywhere, and run again any number of times."""

import logging
from collections import deque
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from datetime import timedelta
from functools import cache

from screening.delivery.assessing import assess_study
from screening.delivery.drawing import draw_report
from screening.delivery.sending import send_objects
from screening.errors import ArchiveError, UsageError
from screening.nightly.access import RunContext, archive_of, association, database_of
from screening.nightly.reading import instance_fields, read_instances
from screening.pacs.archive import Archive, InstanceRef, Retrieved
from screening.pacs.retrieval import GONE
from screening.runtime.timing import stage, take_times
from screening.runtime.workers import heartbeat
from screening.store import ledger
from screening.store.database import Database
from screening.store.ledger import WaitingInstance
from screening.store.photographs import unreported_referrals
from screening.store.summary import GRACE
from screening.store.tables import now

logger = logging.getLogger(__name__)

_MOST_BYTES = 200 * 2**20


def handle_batch(
    context: RunContext, study_ids: Sequence[int], kinds: Sequence[str], one_by_one: bool
) -> dict[str, float]:
    """Retrieve, analyse and store the studies' waiting instances; assess each study; send these `kinds` of result.

    Returns the time that each stage took.
    """
    settings = context.settings
    size = 1 if one_by_one else settings.run.batch_size
    with database_of(context) as database:
        with database.reading() as connection:
            waiting = ledger.waiting_instances(connection, study_ids)
        _take(database, context, waiting, size)
        with database.writing() as connection:
            doubted = ledger.doubt_older_identities(connection, study_ids, context.started)
        _take(database, context, doubted, size)

        with stage("report"):
            _assess_and_draw(database, context, study_ids)
        with stage("send"):
            for kind in kinds:
                # A PDF is quicker to wrap than an association is to open. The other kinds take too long to build
                # for one to be kept from the other workers meanwhile.
                for group in [study_ids] if kind == "pdf" else ([study_id] for study_id in study_ids):
                    _send(database, context, group, kind)
    return take_times()


def report_referrals(context: RunContext) -> None:
    """Report the referred eyes of a run that was cut short, without waiting for the rest of their studies."""
    with Database(context.settings) as database:
        with database.reading() as connection:
            study_ids = unreported_referrals(connection)
        _assess_and_draw(database, context, study_ids)


def _assess_and_draw(database: Database, context: RunContext, study_ids: Sequence[int]) -> None:
    # The oldest first, so that a patient's later visit shows the trend.
    for study_id in reversed(study_ids):
        assess_study(database, context.settings, context.provenance, study_id)
        # A PDF that cannot be drawn waits. The run tries it again at its end, and says why it failed.
        with suppress(UsageError):
            draw_report(database, context.settings, study_id)
        heartbeat()


def _take(database: Database, context: RunContext, instances: Sequence[WaitingInstance], size: int) -> None:
    waiting = deque(instances)
    while waiting:
        by_ref = {_ref(each): each for each in (waiting.popleft() for _ in range(min(size, len(waiting))))}
        answers, outage = _retrieve(database, context, [*by_ref])
        # Asked for once more, so that a hiccup does not earn a study an incomplete report.
        if missing := [each.ref for each in answers if each.data is None and not by_ref[each.ref].failing_since]:
            second, outage = ([], outage) if outage else _retrieve(database, context, missing)
            answers = [answer for answer in answers if answer.ref not in missing] + second
        if not outage:
            answered = {answer.ref for answer in answers}
            waiting.extendleft(reversed([each for ref, each in by_ref.items() if ref not in answered]))
        if arrived := [(by_ref[answer.ref], answer.data) for answer in answers if answer.data is not None]:
            read_instances(database, context, arrived)
        for answer in answers:
            if answer.data is None:
                _note_unretrieved(database, context, by_ref[answer.ref], answer.failure or "")
        # Failing to get what has been missing for days is no sign that the archive is down.
        if outage and not all(_missing_for(instance) > GRACE for instance in by_ref.values()):
            raise outage
        del answers, arrived


def _retrieve(
    database: Database, context: RunContext, refs: Sequence[InstanceRef]
) -> tuple[list[Retrieved], ArchiveError | None]:
    """Retrieve until the answers fill their share of memory. What arrived before an outage is kept."""
    answers = []
    try:
        with stage("retrieve"), association(database, context.settings.pacs.parallel_retrieves):
            for answer in archive_of(context).retrieve(refs):
                answers.append(answer)
                heartbeat()
                if sum(len(each.data or b"") for each in answers) > _MOST_BYTES:
                    break
    except ArchiveError as error:
        return answers, error
    return answers, None


def _send(database: Database, context: RunContext, study_ids: Sequence[int], kind: str) -> None:
    """Send one kind in one association, which is opened once there is something to send."""
    with ExitStack() as stack:

        @cache
        def archive() -> Archive:
            stack.enter_context(association(database, context.settings.pacs.max_associations))
            return stack.enter_context(closing(archive_of(context)))

        def send(data: bytes) -> None:
            heartbeat()
            archive().send(data, more=True)

        for study_id in study_ids:
            send_objects(database, context.settings, study_id, [kind], send)


def _note_unretrieved(database: Database, context: RunContext, instance: WaitingInstance, failure: str) -> None:
    if instance.prior_state:
        logger.warning(
            "An image was not retrieved again, so its result stands. %s", failure, extra=instance_fields(instance)
        )
    else:
        logger.error("An image was not retrieved. %s", failure, extra=instance_fields(instance))
    give_up = _missing_for(instance) > max(GRACE, timedelta(days=context.settings.run.sweep_days))
    give_up |= bool(instance.prior_state) and failure == GONE
    with database.writing() as connection:
        ledger.note_unretrieved(connection, instance, failure, give_up)


def _missing_for(instance: WaitingInstance) -> timedelta:
    return now() - instance.failing_since if instance.failing_since else timedelta(0)


def _ref(instance: WaitingInstance) -> InstanceRef:
    return InstanceRef(instance.study_uid, instance.series_uid, instance.instance_uid, instance.sop_class_uid)
