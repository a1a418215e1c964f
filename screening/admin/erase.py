"""Erasing a patient or a study from the database and from reports_dir."""

from collections.abc import Callable
from contextlib import suppress

from screening.delivery.assessing import refresh_histories
from screening.delivery.drawing import draw_waiting_reports
from screening.delivery.publishing import update_folder
from screening.delivery.worklist import write_worklist
from screening.errors import ScreeningError, UsageError
from screening.settings.site import Settings
from screening.store import erasure
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.ledger import chosen_studies
from screening.store.patients import require_one_patient

_WAIT_S = 30
"""How long to wait for `run --watch` to finish what it is doing."""


def erase_studies(settings: Settings, choice: Choice, confirm: Callable[[int], object]) -> int:
    """`confirm` is told how many studies would go, and raises to keep them. Returns how many went."""
    if choice.patient_id is None and not choice.study_uids:
        raise UsageError("Name what to erase, with --patient or --study.")
    with Database(settings) as database:
        if database.revision() is None:
            database.require_current()
        with database.exclusively(_WAIT_S):
            # An erasure that was cut short has left files to remove, and no study to find.
            _update_files(database, settings)
            count = _count(database, choice)
        # Asked without the lock, so that a forgotten prompt keeps no night from running.
        confirm(count)
        with database.exclusively(_WAIT_S):
            _count(database, choice)
            with database.writing() as connection:
                count = erasure.erase(connection, choice)
            _update_files(database, settings)
    return count


def _update_files(database: Database, settings: Settings) -> None:
    """Other visits' reports lose their trends' traces of what was erased."""
    refresh_histories(database, settings)
    # Their old PDFs are gone already, so one that cannot be drawn can wait for a run.
    with suppress(UsageError):
        draw_waiting_reports(database, settings)
    update_folder(database, settings.reports_dir)
    write_worklist(database, settings)


def _count(database: Database, choice: Choice) -> int:
    with database.reading() as connection:
        found = chosen_studies(connection, choice.condition())
        strays = choice.patient_id is not None and erasure.stray_images(connection, choice)
        if not (found or strays) or not set(choice.study_uids) <= set(found):
            raise ScreeningError("That patient or study is not on record, so nothing was erased.")
        if choice.patient_id is not None and not choice.study_uids:
            require_one_patient(connection, choice.condition(), choice.patient_id)
    return len(found)
