"""Sending results to the record system. A message is built anew for each try, from what is stored."""

import logging
from collections.abc import Iterable
from datetime import timedelta

from pydantic import TypeAdapter
from sqlalchemy import Connection

from screening.errors import ScreeningError
from screening.hl7.message import Filed, Result, encode_message, order_number, result_of, withdrawal_of
from screening.hl7.mllp import MllpClient, RejectedError, UnacknowledgedError, UnreachableError
from screening.outcome.assessment import StudyAssessment
from screening.settings.hl7 import Hl7Settings
from screening.settings.site import Settings
from screening.store import messages, outbox
from screening.store.assessments import load_assessment
from screening.store.database import Database
from screening.store.outbox import MESSAGE, WITHDRAWAL, Slot
from screening.store.reports import current_pdf
from screening.store.tables import now

MOST_SILENCES = 5
"""After so many in a row, the fault is the receiver's and not the messages'."""
_FILED = TypeAdapter(Filed)

logger = logging.getLogger(__name__)


def outbox_kinds(settings: Settings) -> tuple[str, ...]:
    """The kinds of all that the site sends, to either destination."""
    return (*settings.send.kinds, MESSAGE) if settings.hl7 else settings.send.kinds


def wanted_messages(assessment: StudyAssessment, enabled: bool, standing: Iterable[str]) -> dict[Slot, str]:
    """The message that an assessment calls for, and a withdrawal of each `standing` order that is no longer its own."""
    has_patient = assessment.identity.patient_id and not (assessment.mixed or assessment.withdrawn)
    own = order_number(assessment.identity) if has_patient else None
    wanted = {(MESSAGE, order): WITHDRAWAL for order in standing if order != own}
    if enabled and own and assessment.has_report:
        wanted[MESSAGE, own] = str(assessment.version)
    return wanted


def send_messages(database: Database, settings: Settings, pause: timedelta = timedelta(0)) -> None:
    """Send each message that is due and has not failed within `pause`. One that fails holds up no other.

    Raises if the receiver is away. Whatever is unacknowledged stays in the outbox.
    """
    if settings.hl7 is None or settings.run.trial:
        return
    with database.reading() as connection:
        due = messages.due_messages(connection, now() - pause)
    silences = 0
    with MllpClient(settings.hl7) as client:
        for done, message_id in enumerate(due):
            try:
                if silences == MOST_SILENCES:
                    raise UnreachableError(f"{client.name} has left {silences} messages in a row unacknowledged.")
                _send(database, settings.hl7, client, message_id)
                silences = 0
            except (RejectedError, UnacknowledgedError) as error:
                logger.error("%s", error)
                silences = silences + 1 if isinstance(error, UnacknowledgedError) else 0
                _note_failure(database, [message_id], error)
            except UnreachableError as error:
                _note_failure(database, due[done:], error, tried=False)
                raise


def check_receiver(settings: Hl7Settings) -> str:
    """Try the connection. No message is sent, since a receiver would file it."""
    with MllpClient(settings) as client:
        client.connect()
    return f"{client.name} accepts {'a TLS' if settings.tls else 'a'} connection. Sending is first tried by a run."


def _send(database: Database, settings: Hl7Settings, client: MllpClient, message_id: int) -> None:
    client.connect()
    with database.reading() as connection:
        message = messages.load_message(connection, message_id)
        result = message and _result(connection, settings, message)
    if not (message and result):
        return
    with database.writing() as connection:
        if not messages.begin_sending(connection, message, _FILED.dump_python(result.filed, mode="json")):
            return
    try:
        client.send(encode_message(result, settings, message.control_id, message.created_at), message.control_id)
    except RejectedError:
        with database.writing() as connection:
            messages.note_rejected(connection, message)
        raise
    with database.writing() as connection:
        messages.note_accepted(connection, message)


def _result(connection: Connection, settings: Hl7Settings, message: messages.Message) -> Result | None:
    """What a message is to say. None while the PDF that it should carry waits to be drawn."""
    earlier = [_FILED.validate_python(each) for each in message.earlier]
    if message.withdraws:
        return withdrawal_of(earlier, message.created_at)
    assessment = load_assessment(connection, message.study_id)
    pdf = current_pdf(connection, message.study_id) if settings.pdf else b""
    return result_of(assessment, earlier, pdf) if assessment and pdf is not None else None


def _note_failure(database: Database, message_ids: Iterable[int], error: ScreeningError, tried: bool = True) -> None:
    with database.writing() as connection:
        for message_id in message_ids:
            outbox.note_undelivered(connection, message_id, str(error), tried)
