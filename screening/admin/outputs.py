"""Bringing reports_dir up to date after a command has changed studies."""

from contextlib import suppress

from screening.delivery.assessing import refresh_histories
from screening.delivery.drawing import draw_waiting_reports
from screening.delivery.publishing import update_folder
from screening.delivery.worklist import write_worklist
from screening.errors import UsageError
from screening.settings.site import Settings
from screening.store.database import Database

WAIT_S = 30
"""How long such a command waits for `run --watch` to finish what it is doing."""


def update_outputs(database: Database, settings: Settings) -> None:
    """Update the patients' other visits, the PDFs and the morning list. Sending is left to the next run."""
    refresh_histories(database, settings)
    # A wrong file under `[report]` must not keep an outdated PDF in the folder, or an erased patient in the database.
    with suppress(UsageError):
        draw_waiting_reports(database, settings)
    update_folder(database, settings.reports_dir)
    write_worklist(database, settings)
