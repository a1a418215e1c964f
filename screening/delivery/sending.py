"""Planning what goes out of a study, and sending its result objects. A retry sends the same bytes."""

import logging
from collections.abc import Callable, Collection
from dataclasses import astuple

from sqlalchemy import Connection

from screening.delivery.messages import wanted_messages
from screening.delivery.objects import PDF, SR, build_object, wanted_objects
from screening.errors import ArchiveError, ScreeningError
from screening.outcome.assessment import StudyAssessment
from screening.pacs.faults import ObjectRefusedError
from screening.pacs.objects import ObjectRef, encode
from screening.settings.job import Hold
from screening.settings.site import Settings
from screening.store import holds, messages, outbox
from screening.store.assessments import any_header, load_assessment
from screening.store.database import Database
from screening.store.reports import current_pdf

logger = logging.getLogger(__name__)


class UndeliveredError(ArchiveError):
    """Sending broke down, for more than one object as far as anyone can tell."""


def plan_sending(connection: Connection, settings: Settings, study_id: int, assessment: StudyAssessment) -> None:
    """Bring a study's objects and messages in the outbox into line with its assessment, which has just been stored."""
    already_sent = [
        slot for slot in (PDF, SR) if assessment.version > 1 and outbox.last_built(connection, study_id, slot)
    ]
    standing = messages.standing_orders(connection, study_id) if assessment.version > 1 else ()
    wanted = wanted_objects(assessment, settings.send.kinds, already_sent)
    wanted |= wanted_messages(assessment, settings.hl7 is not None, standing)
    outbox.plan_objects(connection, study_id, wanted, assessment.study.outcome)
    if wanted and settings.send.hold != Hold.NONE:
        holds.apply_hold(connection, settings.send.hold, study_id)


def send_objects(
    database: Database,
    settings: Settings,
    study_id: int,
    kinds: Collection[str],
    send: Callable[[bytes], None],
) -> None:
    """Send a study's waiting objects. A refused one waits for the next run and holds up no other. An outage raises."""
    with database.reading() as connection:
        waiting = outbox.unsent_objects(connection, study_id, kinds)
    for unsent in waiting:
        try:
            if (data := unsent.data or _build(database, settings, unsent)) is None:
                continue
            send(data)
        except ArchiveError as error:
            with database.writing() as connection:
                outbox.note_undelivered(connection, unsent.id, str(error))
            if not isinstance(error, ObjectRefusedError):
                raise UndeliveredError(str(error)) from None
            logger.error("A result was not delivered. %s", error, extra={"fields": {"kind": unsent.kind}})
        else:
            with database.writing() as connection:
                outbox.note_sent(connection, unsent.id)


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
