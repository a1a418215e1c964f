"""Time the database's daily work on a generated SQLite site. A benchmark, not a test.

    python -m benchmarks.million FOLDER [--photographs 1000000]

The site has 250 two-eye studies a day: 8% referred, 7% incomplete, and none ever acknowledged. It has
every row of a real one, without the assessments, pictures, outlines, headers and PDFs, which this work does not read.
"""

import argparse
import json
import resource
import sqlite3
import time
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

from pydicom.uid import OphthalmicPhotography8BitImageStorage

from screening.admin.export import export_csv
from screening.admin.readers import add_account
from screening.admin.status import read_status
from screening.delivery.worklist import write_worklist
from screening.nightly.drift import drift_warnings
from screening.review.app import create_app
from screening.review.station import Station
from screening.settings.site import Settings
from screening.store import ledger, listings, patients, runs, summary
from screening.store.choice import Choice
from screening.store.database import SQLITE_FILE, Database
from screening.store.queues import Queue
from screening.store.tables import now
from tests.support.reading import PASSWORD, Visitor

A_DAY = 250
LISTED = 5000
STUDY_UID = "2.25.1000000000000000000000000000"
REASONS = json.dumps([{"code": "vcdr", "text": "Left eye: vCDR 0.80 is at or above 0.70."}])
TABLES = f"""
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :studies),
  made AS (SELECT i, date('now', -((:studies - i) / {A_DAY} + 1) || ' days') AS day, i * 7919 % (:studies / 3) AS who,
    iif(i % 100 < 8, 'refer', iif(i % 100 < 15, 'incomplete', 'no_referral')) AS outcome,
    iif(i % 100 < 3, 'likely', iif(i % 100 < 8, 'borderline', NULL)) AS grade FROM n)
INSERT INTO studies (study_uid, study_date, outcome, automatic_outcome, grade, automatic_grade, reasons, mixed, due,
  version, found_at, judged_at, right_vcdr, left_vcdr, trend_doubted, patient_key, patient_id, issuer, patient_name,
  birth_date, sex, accession_number, age, camera)
SELECT '{STUDY_UID}' || i, day, outcome, outcome, grade, grade, :reasons, 0, 0, 2, day || ' 01:00:00.000000',
  day || ' 01:00:00.000000', 0.4, 0.5, 0, printf('%032d', who), 'P' || who, '', 'Test^Patient', '1960-01-01', 'O',
  'A' || i, 66, 'CAMERA' || (i % 5) FROM made;

INSERT INTO instances (study_id, instance_uid, series_uid, sop_class_uid, state, tries, read_at, patient_id, issuer,
  patient_name, birth_date, sex, accession_number, study_date, eye, camera)
SELECT id, study_uid || '.' || column1, study_uid || '.0', '{OphthalmicPhotography8BitImageStorage}', 'done', 0,
  judged_at, patient_id, issuer, patient_name, birth_date, sex, accession_number, study_date, column2, camera
FROM studies CROSS JOIN (VALUES (1, 'R'), (2, 'L'));

INSERT INTO photographs (instance_id, frame, analysed_at, outcome, reasons, eye, quality, vcdr, vcdr_low, vcdr_high,
  glaucoma_score, model_name, model_hash, thresholds)
SELECT id, 1, read_at, 'no_referral', :reasons, eye, 0.9, 0.3 + id % 37 / 100.0, 0.2, 0.8, 0.1, 'test',
  hex(zeroblob(32)), json_object('score', 0.5, 'vcdr', 0.7, 'rim', 0.1, 'asymmetry', 0.2) FROM instances;

INSERT INTO search_terms (study_id, name, patient_id, accession_number, birth_date)
SELECT id, 'test patient', lower(patient_id), lower(accession_number), birth_date FROM studies;

INSERT INTO reports (study_id, created_at, outcome, reasons, file_name, current, unwritten)
SELECT id, judged_at, outcome, reasons, study_date || '/' || id, 1, 0 FROM studies;

INSERT INTO outbox (study_id, kind, subject, digest, state, tries, created_at, sent_at)
SELECT id, 'pdf', '', '1', 'sent', 1, judged_at, judged_at FROM studies;

INSERT INTO worklist (study_id, section, heading, urgency, listed_at, causes, concerns)
SELECT id, iif(grade IS NULL, 'retake', 'referral'), coalesce(grade, 'retake'),
  iif(grade IS NULL, 0, 1 + id % 997 / 200.0), judged_at, '[]', json_array(hex(zeroblob(100)))
FROM studies WHERE outcome != 'no_referral'
"""


def generate(settings, studies):
    add_account(settings, "reader1", None, True, lambda: PASSWORD)
    with closing(sqlite3.connect(settings.data_dir / SQLITE_FILE)) as connection:
        connection.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-1000000")
        for statement in TABLES.split(";"):
            connection.execute(statement, {"studies": studies, "reasons": REASONS})
        connection.commit()
    with Database(settings) as database, database.writing() as connection:
        listings.adopt_ledger(connection)
        runs.begin_run(connection, date.today() - timedelta(days=8), date.today())


def check_ledger(database, studies):
    """Ask the database what a run does when the archive lists its newest studies again, and nothing is new."""
    uids = [f"{STUDY_UID}{studies - back}" for back in range(min(LISTED, studies))]
    with database.writing() as connection:
        listings.adopt_ledger(connection)
        listings.count_by_day(connection)
        keys = listings.keys_of(connection, uids)
        assert len(listings.load_known(connection, keys)) == len(uids)
        listings.note_compared(connection, keys, date.today())
        ledger.due_studies(connection, ("pdf",)), patients.doubted_studies(connection, 500)
        summary.count_work(connection, now()), summary.count_backlog(connection, ("pdf",))


class Sink:
    """Counts the rows of an export, and notes how soon the first came."""

    def __init__(self):
        self.lines, self.start = 0, time.process_time()

    def write(self, text):
        self.lines += 1
        if self.lines == 2:
            print(f"{'export: first row':44} {time.process_time() - self.start:6.2f} s of CPU", flush=True)


def succeeded(response):
    assert response.status_code == 200, response.status


def timed(name, work):
    cpu, wall = time.process_time(), time.perf_counter()
    work()
    cpu, wall, peak = time.process_time() - cpu, time.perf_counter() - wall, resource.getrusage(0).ru_maxrss / 1024
    print(f"{name:44} {cpu:6.2f} s of CPU, {wall:6.2f} s by the clock; peak memory {peak:.0f} MB", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--photographs", type=int, default=1_000_000)
    parser.add_argument("--export-days", type=int, help="export only the last so many days")
    options = parser.parse_args()
    studies = options.photographs // 2
    settings = Settings(data_dir=options.folder, pacs={"host": "127.0.0.1", "called_ae": "UNUSED"}, send={"pdf": True})
    if not (options.folder / SQLITE_FILE).exists():
        timed("generating; run again to measure", lambda: generate(settings, studies))
        return

    since = options.export_days and date.today() - timedelta(days=options.export_days)
    timed("status", lambda: read_status(settings, 5))
    sink = Sink()
    timed("export", lambda: export_csv(settings, Choice(since=since), False, sink))
    print(f"export: {sink.lines - 1} rows")
    with Database(settings) as database:
        reader = Visitor(None, create_app(Station(settings, database, None, None)))
        assert "Test, Patient" in reader.log_in("reader1").text
        for path in (
            "/studies",
            "/studies?page=700",
            "/studies?sort=vcdr",
            "/news",
            *(f"/?queue={queue}" for queue in Queue),
        ):
            timed(f"review: {path}", lambda path=path: succeeded(reader.get(path)))
        timed("review: next", lambda: succeeded(reader.ask("/next", json={})))
        for text in ("P7", "nobody", "1 Jan 1960"):
            timed(f"review: search for {text}", lambda text=text: succeeded(reader.post("/search", text=text)))
        timed(f"ledger check of {LISTED:,} listed studies", lambda: check_ledger(database, studies))
        with database.reading() as connection:
            timed("drift check", lambda: drift_warnings(connection, date.today()))
        timed("writing the morning list", lambda: write_worklist(database, settings))


if __name__ == "__main__":
    main()
