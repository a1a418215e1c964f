"""Sending a study's result objects. Each is stored with its UIDs first, so that a retry sends the same bytes."""

import logging
from collections.abc import Callable, Collection
from dataclasses import astuple

from screening.delivery.objects import PDF, build_object
from screening.errors import ArchiveError, ScreeningError
from screening.pacs.faults import ObjectRefusedError
from screening.pacs.objects import ObjectRef, encode
from screening.settings.site import Settings
from screening.store import outbox
from screening.store.assessments import any_header, load_assessment
from screening.store.database import Database
from screening.store.reports import current_pdf

logger = logging.getLogger(__name__)


class UndeliveredError(ArchiveError):
    """Sending broke down, for more than one object as far as anyone can tell."""


def send_objects(
    database: Database,
    settings: Settings,
    study_id: int,
    kinds: Collection[str],
    send: Callable[[bytes], None],
) -> None:
    """A refused object waits for the next run and holds up no other. An outage raises."""
    with database.reading() as connection:
        waiting = outbox.unsent_objects(connection, study_id, kinds)
    for unsent in waiting:
        try:
            if (data := unsent.data or _build(database, settings, unsent)) is None:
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


def _build(database: Database, settings: Settings, unsent: outbox.Unsent) -> bytes | None:
    """Build and store an object. None if its study has changed meanwhile, or if it is a PDF that is not drawn yet."""
    slot, study_id = (unsent.kind, unsent.subject), unsent.study_id
    with database.reading() as connection:
        if unsent not in outbox.unsent_objects(connection, study_id, [unsent.kind]):
            return None
        assessment, header = load_assessment(connection, study_id), any_header(connection, study_id)
        pdf = current_pdf(connection, study_id) if slot == PDF else b""
        older = outbox.last_built(connection, study_id, slot)
    if assessment is None or pdf is None:
        return None
    try:
        replaces = ObjectRef(*older) if older else None
        dataset = build_object(slot, assessment, header, pdf, replaces, settings.report.site_name)
    except ScreeningError as error:
        raise ObjectRefusedError(str(error)) from None
    with database.writing() as connection:
        return outbox.save_built(connection, unsent, astuple(ObjectRef.of(dataset)), encode(dataset))
