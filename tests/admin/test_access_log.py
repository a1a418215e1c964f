import csv
import io

import pytest

from screening.store import audit, tables
from screening.store.database import Database
from tests.support.site import PATIENT_ID, days_ago, on_sqlite
from tests.support.staff import open_study, sign


@pytest.fixture
def call(site, command):
    return lambda *arguments: command(*arguments, "--config", site.config)


def logged(call, patient_id=PATIENT_ID):
    code, out, _ = call("access-log", "--patient", patient_id, "--csv")
    assert code == 0
    return list(csv.DictReader(io.StringIO(out)))


def test_it_shows_what_touched_the_patient_with_lists_and_exports_and_nothing_else(site, call):
    study = site.add(left="cupped")
    site.add(patient_id="OTHER-1")
    site.run()
    call("worklist")
    call("export", "--patient", "OTHER-1")
    call("export", "--pdf", site.folder / "out")
    sign(site, open_study(site, study.study_uid), "refer")
    assert [(row["who"], row["action"]) for row in logged(call)] == [
        (audit.user(), "report_issued"),
        (audit.user(), "list_viewed"),
        (audit.user(), "exported"),
        ("reader reader1", "study_signed"),
        (audit.user(), "report_issued"),
    ]
    assert [row["action"] for row in logged(call, "OTHER-1")] == ["report_issued", "exported", "exported"]
    code, out, _ = call("access-log", "--study", study.study_uid)
    assert code == 0 and "study signed" in out and "access log viewed" in out
    assert PATIENT_ID not in repr(site.table(tables.audit))


def test_a_large_export_is_a_short_entry_that_still_finds_exactly_its_studies(site, call):
    site.add()
    site.add(day=days_ago(1))
    site.run()
    first, second = site.table(tables.studies)
    with Database(site.settings) as database, database.writing() as connection:
        audit.record(connection, "exported", studies=(each for each in range(1, 100_000) if each != second.id))
        audit.record(connection, "list_viewed", studies=[first.id * 11, second.id * 11])
        audit.record(connection, "redo_requested", studies=first.id)
    assert len(repr(site.table(tables.audit)[-3].detail)) < 100
    seen = [(row["action"], row["study_uid"]) for row in logged(call) if row["action"] != "report_issued"]
    assert seen == [("exported", first.study_uid)]


@on_sqlite
def test_it_never_answers_for_two_people_at_once(site, call):
    site.add(patient_id="0000")
    site.add(patient_id="0000", patient_name="Other^Person", sex="M")
    site.run()
    for arguments, code, words in (
        (["--patient", "0000"], 2, "ambiguous"),
        (["--patient", "UNKNOWN"], 1, "No such study"),
        ([], 2, "--patient"),
    ):
        answer = call("access-log", *arguments)
        assert answer[0] == code and words in answer[2]
