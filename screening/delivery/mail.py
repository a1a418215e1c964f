"""The morning mail: counts and a link, once a day. It names no patient, and its failure harms nothing else."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date, datetime, timedelta

from sqlalchemy import Connection

from screening.delivery.smtp import send_mail
from screening.errors import ScreeningError
from screening.outcome.worklist import Heading, Section
from screening.results import StudyOutcome
from screening.settings.mail import MailSettings
from screening.settings.site import Settings
from screening.store import holds, mails, runs, summary, worklist
from screening.store.database import BusyError, Database
from screening.store.tables import now

RETRY_AFTER = timedelta(minutes=15)
_HEADINGS = {
    Heading.LIKELY: "Likely glaucoma, to be booked",
    Heading.BORDERLINE: "Borderline, for a reader",
    Heading.UNDER_CARE: "Already under care",
    Heading.RETAKE: "Retakes",
    Heading.FAILURE: "Failures",
    Heading.CLEARED: "Cleared by new thresholds",
}
_TROUBLE = "SCREENING HAD FAILURES, so studies may be missing from the list. Tell the administrator."

logger = logging.getLogger(__name__)


class MorningMail:
    """Sends a site's morning mail. It does nothing without `[mail]`, or in a trial."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._mail = None if settings.run.trial else settings.mail
        self._last: mails.SentMail | None = None  # Also kept here, for a morning on which the database is away.
        self._next_try = datetime.min

    @contextmanager
    def after_run(self) -> Iterator[None]:
        """Send the mail of the day on which the block begins, however it ends, unless another run is at work."""
        day = date.today()
        try:
            yield
        except BusyError:
            raise
        except Exception:
            self._send(day, broke_down=True)
            raise
        self._send(day, broke_down=False)

    def when_due(self, moment: datetime, broke_down: bool = False) -> None:
        """Send the mail if the local `moment` is past `[mail] at`. A process that never ends calls this often."""
        if self._mail and moment.time() >= self._mail.at and moment >= self._next_try:
            self._next_try = moment + RETRY_AFTER
            self._send(moment.date(), broke_down)

    def _send(self, day: date, broke_down: bool) -> None:
        if self._mail is None:
            return
        moment, headline, lines = now(), "no counts", ["The database cannot be read, so there are no counts."]
        try:
            with self._database() as database, database.reading() as connection:
                broke_down |= _has_failed(connection, self._settings.monitoring.stale_hours)
                self._last = max(filter(None, (self._last, mails.last_mail(connection))), default=None)
                headline, lines = _counts(connection, self._last.sent_at if self._last else moment - timedelta(days=1))
        except ScreeningError:
            broke_down = True
        # The only second mail of a day says that a failed night has been made good.
        if self._last and self._last.day == day and (broke_down or not self._last.warned):
            return
        sent_at = failure = None
        try:
            if refused := send_mail(self._mail, *self._wording(self._mail, headline, lines, broke_down)):
                failure = f"The morning mail was refused for {', '.join(refused)}."
            self._last, sent_at = mails.SentMail(moment, day, broke_down), moment
        except ScreeningError as error:
            failure = f"The morning mail was not sent. {error}"
        if failure:
            logger.error("%s", failure)
        with suppress(ScreeningError), self._database() as database, database.writing() as connection:
            mails.note_mail(connection, day, sent_at, broke_down, failure)

    @contextmanager
    def _database(self) -> Iterator[Database]:
        with Database(self._settings) as database:
            database.require_current()
            yield database

    def _wording(self, mail: MailSettings, headline: str, lines: list[str], failed: bool) -> tuple[str, str]:
        settings = self._settings
        name = ", ".join(filter(None, ["Glaucoma screening", " ".join(settings.report.site_name.split())]))
        link = mail.link or settings.review.url or settings.reports_dir.absolute().as_uri()
        text = [_TROUBLE, ""] * failed + [*lines, "", f"The morning list: {link}", ""]
        return f"{name}: {'FAILURES, ' * failed}{headline}", "\n".join(text)


def _counts(connection: Connection, since: datetime) -> tuple[str, list[str]]:
    """The counts for the subject, and the lines of the text."""
    listed, held = worklist.count_headings(connection), holds.held_studies(connection)
    work = summary.count_work(connection, since)
    screened = {outcome: work[f"studies_{outcome}"] for outcome in StudyOutcome}
    lines = ["On the morning list:"]
    shown = [heading for heading in Heading if listed[heading] or heading not in (Heading.UNDER_CARE, Heading.CLEARED)]
    lines += [f"  {_HEADINGS[heading]}: {listed[heading]}" for heading in shown]
    lines += ["", f"Studies screened or signed since {since.astimezone():%Y-%m-%d %H:%M}:"]
    lines += [f"  {outcome.replace('_', ' ').capitalize()}: {count}" for outcome, count in screened.items()]
    if unscreened := summary.count_unscreened(connection):
        lines += ["", f"Studies that are not screened yet: {unscreened}"]
    if held:
        days = (now() - min(held.values())).days
        lines += ["", f"Results held back until a reader signs: {len(held)}. The oldest has waited {days} d."]
    sections = worklist.count_open(connection)
    headline = (f"{sections[each]} {each}{'s' * (sections[each] != 1)}" for each in (Section.REFERRAL, Section.RETAKE))
    return ", ".join(headline), lines


def _has_failed(connection: Connection, stale_hours: float) -> bool:
    """Whether the last run left work undone. An unreadable image is no such failure: it is on the list."""
    ended = [run for run in runs.recent_runs(connection, 2) if run.state != runs.RunState.RUNNING]
    if not ended or not (ended[0].good or ended[0].state == runs.RunState.COMPLETE):
        return True
    return runs.is_stale(ended[0].finished_at, stale_hours)
