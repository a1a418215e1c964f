"""Erasing a patient or a study from the database and from reports_dir."""

from collections.abc import Callable

from screening.delivery.morning import write_morning_list
from screening.delivery.publishing import update_folder
from screening.errors import ScreeningError, UsageError
from screening.settings.site import Settings
from screening.store import erasure
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.ledger import chosen_studies


def erase_studies(settings: Settings, choice: Choice, confirm: Callable[[int], object]) -> int:
    """`confirm` is told how many studies would go, and raises to keep them. Returns how many went."""
    if choice.patient_id is None and not choice.study_uids:
        raise UsageError("Name what to erase, with --patient or --study.")
    with Database(settings) as database:
        if database.revision() is None:
            database.require_current()
        with database.exclusively():
            # An erasure that was cut short has left files to remove, and no study to find.
            _update_files(database, settings)
            count = _count(database, choice)
        # Asked without the lock, so that a forgotten prompt keeps no night from running.
        confirm(count)
        with database.exclusively():
            with database.writing() as connection:
                count = erasure.erase(connection, choice)
            _update_files(database, settings)
    return count


def _update_files(database: Database, settings: Settings) -> None:
    update_folder(database, settings.reports_dir)
    write_morning_list(database, settings)


def _count(database: Database, choice: Choice) -> int:
    with database.reading() as connection:
        found = chosen_studies(connection, choice.condition())
        if not found or not set(choice.study_uids) <= set(found):
            raise ScreeningError("That patient or study is not on record, so nothing was erased.")
        if choice.patient_id is not None:
            if choice.issuer is None and len(erasure.issuers_of(connection, choice.patient_id)) > 1:
                raise UsageError(
                    "Several issuers use that patient ID, perhaps for different people. Name one with --issuer "
                    '(--issuer "" for none); `screening export --patient` shows them.'
                )
            if not choice.study_uids and erasure.count_mixed(connection, choice):
                raise UsageError(
                    "One of the patient's studies also names someone else. Have it corrected and use "
                    "`run --refresh`, or erase it first with --study; `screening status` shows its UID."
                )
    return len(found)
