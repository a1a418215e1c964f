"""Results as CSV, and the stored reports as files."""

import csv
from pathlib import Path
from typing import TextIO

from screening.delivery.publishing import write_pdf
from screening.report.cells import cell
from screening.settings.site import Settings
from screening.store import audit
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.export import COLUMNS, export_rows
from screening.store.patients import require_one_patient
from screening.store.reports import current_pdfs


def export_csv(settings: Settings, choice: Choice, history: bool, stream: TextIO) -> None:
    with Database(settings) as database:
        database.require_current()
        _note_export(database, choice, "csv")
        writer = csv.writer(stream)
        writer.writerow(COLUMNS)
        with database.reading() as connection:
            writer.writerows(map(cell, row.values()) for row in export_rows(connection, choice, history))


def export_pdfs(settings: Settings, choice: Choice, folder: Path) -> int:
    """Write the chosen studies' current PDFs into a folder, and return their number. A patient must be one person."""
    count = 0
    with Database(settings) as database:
        database.require_current()
        if choice.patient_id is not None and not choice.study_uids:
            with database.reading() as connection:
                require_one_patient(connection, choice.condition(), choice.patient_id)
        _note_export(database, choice, "pdf")
        with database.reading() as connection:
            for name, pdf in current_pdfs(connection, choice.condition()):
                write_pdf(folder, name, pdf)
                count += 1
    return count


def _note_export(database: Database, choice: Choice, what: str) -> None:
    with database.writing() as connection:
        audit.record(connection, "exported", studies=choice.study_ids(connection), what=what)
