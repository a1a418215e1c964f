"""Erasing a patient or a study from the database and from reports_dir."""

from collections.abc import Callable

from screening.admin.outputs import WAIT_S, update_outputs
from screening.errors import ScreeningError, UsageError
from screening.programme.training_folder import remove_leftovers
from screening.settings.site import Settings
from screening.store import erasure
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.ledger import chosen_studies
from screening.store.patients import require_one_patient


def erase_studies(settings: Settings, choice: Choice, confirm: Callable[[int], object]) -> int:
    """Erase the chosen studies and return their number. `confirm` is told it first, and raises to keep them."""
    if choice.patient_id is None and not choice.study_uids:
        raise UsageError("Name what to erase, with --patient or --study.")
    with Database(settings) as database:
        if database.revision() is None:
            database.require_current()
        with database.exclusively(WAIT_S):
            # An erasure that was cut short has left files to remove, and no study to find.
            update_outputs(database, settings)
            count = _count(database, choice)
        # Asked without the lock, so that a forgotten prompt keeps no night from running.
        confirm(count)
        with database.exclusively(WAIT_S):
            _count(database, choice)
            with database.writing() as connection:
                count = erasure.erase(connection, choice)
            update_outputs(database, settings)
            remove_leftovers(settings.data_dir)
    return count


def _count(database: Database, choice: Choice) -> int:
    with database.reading() as connection:
        found = chosen_studies(connection, choice.condition())
        strays = choice.patient_id is not None and erasure.stray_images(connection, choice)
        if not (found or strays) or not set(choice.study_uids) <= set(found):
            raise ScreeningError("That patient or study is not on record, so nothing was erased.")
        if choice.patient_id is not None and not choice.study_uids:
            require_one_patient(connection, choice.condition(), choice.patient_id)
    return len(found)
