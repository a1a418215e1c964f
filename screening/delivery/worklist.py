"""The morning list's two files. Each writing replaces the last, so no old list goes on naming an erased patient."""

import csv
import io
from collections.abc import Container, Iterable
from datetime import date, datetime
from typing import TextIO

from sqlalchemy import Connection

from screening.delivery.publishing import folder_lock, publishing, write_pdf
from screening.delivery.unselected import count_unselected
from screening.outcome.worklist import Heading
from screening.report.cells import cell
from screening.report.study import display_name
from screening.report.worklist import RunSummary, WorklistRow, WorklistSection, render_worklist
from screening.settings.site import Settings
from screening.store.database import Database
from screening.store.holds import held_studies
from screening.store.overview import Line, open_lines
from screening.store.runs import Run, recent_runs
from screening.store.summary import count_holdings, count_unscreened
from screening.store.worklist import count_headings

PDF_NAME, CSV_NAME = "morning-list.pdf", "morning-list.csv"
MAX_PRINTED = 500
"""The most entries that are printed under a heading. The CSV file has them all."""
COLUMNS = (
    *("number", "section", "age_days", "patient_id", "issuer", "patient_name", "birth_date", "study_date"),
    *("accession_number", "study_uid", "study_outcome", "right_vcdr", "left_vcdr", "reasons", "reviewed_by", "report"),
    *("grade", "heading"),
)


def write_worklist(database: Database, settings: Settings, run: Run | None = None) -> None:
    """Write both files. `run` is one that is about to end; by default the list tells of the last on record."""
    created, folder = datetime.now().astimezone(), settings.reports_dir
    with folder_lock(database), database.reading() as connection:
        if not (run := run or next(iter(recent_runs(connection, 1)), None)):
            return
        # With a byte order mark, without which a spreadsheet garbles accents.
        with publishing(folder, CSV_NAME) as file:
            stream = io.TextIOWrapper(file, "utf-8-sig", newline="")
            write_lines(open_lines(connection), stream)
            stream.detach()
        held = held_studies(connection)
        sections = [_section(connection, *each, created.date(), held) for each in count_headings(connection).items()]
        finished_at = run.finished_at and run.finished_at.astimezone()
        holdings = count_holdings(connection, run.since, run.until)
        summary = RunSummary(
            finished_at,
            run.since,
            run.until,
            run.problems,
            *holdings,
            unscreened=count_unscreened(connection),
            not_selected=count_unselected(connection, run.since),
            trial=settings.run.trial,
            held=len(held),
            days_held=(created - min(held.values(), default=created)).days,
        )
        write_pdf(folder, PDF_NAME, render_worklist(sections, summary, created, settings.report))


def write_lines(lines: Iterable[Line], stream: TextIO) -> None:
    writer, today = csv.writer(stream), date.today()
    writer.writerow(COLUMNS)
    for line in lines:
        who = line.identity
        entry = (line.number, line.section, line.age(today))
        patient = (who.patient_id, who.issuer, display_name(who.patient_name), who.birth_date)
        study = (who.study_date, who.accession_number, who.study_uid, line.outcome, line.right_vcdr, line.left_vcdr)
        said = (" ".join(line.reasons), line.reader, line.file_name, line.grade, line.heading)
        writer.writerow(map(cell, (*entry, *patient, *study, *said)))


def _section(
    connection: Connection, heading: Heading, count: int, today: date, held: Container[int]
) -> WorklistSection:
    rows = []
    for line in open_lines(connection, MAX_PRINTED, part=heading):
        vcdrs = line.right_vcdr, line.left_vcdr
        said = line.why, line.reader, line.file_name, line.study_id in held
        rows.append(WorklistRow(line.number or 0, line.age(today), line.identity, vcdrs, *said))
    return WorklistSection(heading, count, rows)
