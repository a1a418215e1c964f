"""The morning list's two files. Each writing replaces the last, so no old list goes on naming an erased patient."""

import csv
import io
from collections.abc import Iterable
from datetime import date, datetime
from typing import TextIO

from sqlalchemy import Connection

from screening.delivery.publishing import folder_lock, publishing, write_pdf
from screening.report.cells import cell
from screening.report.morning import Entry, LastRun, Part, render_morning_list
from screening.report.study import display_name
from screening.settings.site import Settings
from screening.store.database import Database
from screening.store.overview import Line, open_lines
from screening.store.runs import Run, recent_runs
from screening.store.summary import count_holdings
from screening.store.worklist import Section, count_open

PDF_NAME, CSV_NAME = "morning-list.pdf", "morning-list.csv"
MAX_PRINTED = 500
"""Of each section. The CSV file has them all."""
COLUMNS = (
    *("number", "section", "age_days", "patient_id", "issuer", "patient_name", "birth_date", "study_date"),
    *("accession_number", "study_uid", "study_outcome", "right_vcdr", "left_vcdr", "reasons", "reviewed_by", "report"),
)


def write_morning_list(database: Database, settings: Settings, run: Run | None = None) -> None:
    """`run` is one that is about to end; by default the list tells of the last on record."""
    created, folder = datetime.now().astimezone(), settings.reports_dir
    with folder_lock(database), database.reading() as connection:
        if not (run := run or next(iter(recent_runs(connection, 1)), None)):
            return
        # With a byte order mark, without which a spreadsheet garbles accents.
        with publishing(folder, CSV_NAME) as file:
            stream = io.TextIOWrapper(file, "utf-8-sig", newline="")
            write_lines(open_lines(connection), stream)
            stream.detach()
        parts = [_part(connection, section, count, created.date()) for section, count in count_open(connection).items()]
        finished_at, counts = (
            run.finished_at and run.finished_at.astimezone(),
            count_holdings(connection, run.since, run.until),
        )
        last_run = LastRun(finished_at, run.since, run.until, run.problems, *counts)
        write_pdf(folder, PDF_NAME, render_morning_list(parts, last_run, created, settings.report))


def write_lines(lines: Iterable[Line], stream: TextIO) -> None:
    writer, today = csv.writer(stream), date.today()
    writer.writerow(COLUMNS)
    for line in lines:
        who = line.identity
        entry = (line.number, line.section, line.age(today))
        patient = (who.patient_id, who.issuer, display_name(who.patient_name), who.birth_date)
        study = (who.study_date, who.accession_number, who.study_uid, line.outcome, line.right_vcdr, line.left_vcdr)
        writer.writerow(map(cell, (*entry, *patient, *study, " ".join(line.reasons), line.reader, line.file_name)))


def _part(connection: Connection, section: str, count: int, today: date) -> Part:
    entries = []
    for line in open_lines(connection, MAX_PRINTED, section=Section(section)):
        vcdrs = line.right_vcdr, line.left_vcdr
        entries.append(
            Entry(line.number or 0, line.age(today), line.identity, vcdrs, line.reasons, line.reader, line.file_name)
        )
    return Part(section, count, entries)
