"""Sending a study's result objects. Each is stored with its UIDs first, so that a retry sends the same bytes."""

import logging
from collections.abc import Callable, Collection
from dataclasses import astuple

from screening.delivery.objects import build_object
from screening.delivery.verdict import decide
from screening.errors import ArchiveError, ScreeningError
from screening.pacs.faults import ObjectRefusedError
from screening.pacs.objects import ObjectRef, encode
from screening.settings.site import Settings
from screening.store import outbox
from screening.store.database import Database
from screening.store.photographs import ModelProvenance, load_study
from screening.store.reports import latest_report

logger = logging.getLogger(__name__)


class UndeliveredError(ArchiveError):
    """Sending broke down, for more than one object as far as anyone can tell."""


def send_objects(
    database: Database,
    settings: Settings,
    active: ModelProvenance,
    study_id: int,
    kinds: Collection[str],
    send: Callable[[bytes], None],
) -> None:
    """A refused object waits for the next run and holds up no other. An outage raises."""
    with database.reading() as connection:
        waiting = outbox.unsent_objects(connection, study_id, kinds)
    for unsent in waiting:
        try:
            if (data := unsent.data or _build(database, settings, active, unsent)) is None:
                continue
            send(data)
        except ArchiveError as error:
            with database.writing() as connection:
                outbox.note_undelivered(connection, unsent, str(error))
            if not isinstance(error, ObjectRefusedError):
                raise UndeliveredError(str(error)) from None
            logger.error("A result was not delivered. %s", error, extra={"fields": {"kind": unsent.kind}})
        else:
            with database.writing() as connection:
                outbox.note_sent(connection, unsent)


def _build(database: Database, settings: Settings, active: ModelProvenance, unsent: outbox.Unsent) -> bytes | None:
    """None if the study has changed meanwhile."""
    slot = (unsent.kind, unsent.subject)
    with database.reading() as connection:
        record = load_study(connection, unsent.study_id, whole=False)
        report = latest_report(connection, unsent.study_id)
        older = outbox.last_built(connection, unsent.study_id, slot)
    if record is None or record.due or report is None:
        return None
    verdict = decide(record, settings.referral, active)
    try:
        replaces = ObjectRef(*older) if older else None
        dataset = build_object(slot, record, verdict, report.pdf, replaces, settings.report.site_name)
    except ScreeningError as error:
        raise ObjectRefusedError(str(error)) from None
    with database.writing() as connection:
        return outbox.save_built(connection, unsent, astuple(ObjectRef.of(dataset)), encode(dataset))
