"""Who has seen or changed a patient's results."""

import csv
from typing import TextIO

from screening.errors import ScreeningError, UsageError
from screening.report.cells import cell
from screening.settings.site import Settings
from screening.store import audit
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.patients import require_one_patient
from screening.store.readers import list_readers

COLUMNS = ("time", "who", "name", "stable_id", "action", "study_date", "study_uid", "detail")
_UNSEEN = "Not recorded here: who opened the files in reports_dir, or results in the PACS or the record system."


def print_access_log(settings: Settings, choice: Choice, as_csv: bool, stream: TextIO) -> None:
    """Print a line for each entry of the audit trail and each chosen study that it touches, oldest first."""
    if choice.patient_id is None and not choice.study_uids:
        raise UsageError("Name a patient with --patient, or a study with --study.")
    with Database(settings) as database:
        database.require_writable()
        with database.reading() as connection:
            if choice.patient_id is not None:
                require_one_patient(connection, choice.condition(), choice.patient_id)
            if not (study_ids := choice.study_ids(connection)):
                raise ScreeningError("No such study is on record. After an erasure, nothing links a patient to one.")
            events = audit.events_of(connection, study_ids)
            people = {audit.actor(reader.login): reader for reader in list_readers(connection)}
        with database.writing() as connection:
            audit.record(connection, "access_log_viewed", studies=study_ids)

    rows = []
    for event in events:
        person, time = people.get(event.actor), event.at.astimezone().isoformat(" ", "seconds")
        who = (event.actor, person.name, person.stable_id) if person else (event.actor, "", "")
        detail = ", ".join(f"{key} {value}" for key, value in event.detail.items())
        rows.append((time, *who, event.action, event.study_date or "undated", event.study_uid, detail))
    if as_csv:
        csv.writer(stream).writerows([COLUMNS, *(map(cell, row) for row in rows)])
        return
    for study_date, study_uid in dict.fromkeys(row[5:7] for row in rows):
        print(f"Study of {study_date}, {study_uid}", file=stream)
        for time, actor, name, _, action, _, _, detail in (row for row in rows if row[6] == study_uid):
            line = f"  {time[:19]}  {action.replace('_', ' '):22}  {actor}{f' ({name})' * bool(name)}  {detail}"
            print(line.rstrip(), file=stream)
    print(_UNSEEN, file=stream)
