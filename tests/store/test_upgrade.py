"""A site that revision 0001's own code made opens whole. `released/make_site.py` tells its story."""

import base64
import json
import lzma
from datetime import date, datetime
from io import BytesIO
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command as alembic
from pydicom import dcmread

from screening.results import Eye
from screening.store import tables
from screening.store.database import Database
from screening.store.migrations import configuration
from tests.support import staff
from tests.support.site import pdf_text

OLD = json.loads(
    lzma.decompress((Path(__file__).parent / "released" / "site.json.xz").read_bytes()),
    object_hook=lambda value: base64.b64decode(value["base64"]) if value.keys() == {"base64"} else value,
)
UIDS = {row["patient_id"]: row["study_uid"] for row in sorted(OLD["export"], key=lambda row: row["study_date"])}
FIRST_DAY = date.fromisoformat(min(row["study_date"] for row in OLD["export"]))
_READERS = {sa.DateTime: datetime.fromisoformat, sa.Date: date.fromisoformat, sa.Boolean: bool, sa.JSON: json.loads}


def typed(column, value):
    read = next((read for kind, read in _READERS.items() if isinstance(column.type, kind)), None)
    return sa.null() if value is None else read(value) if read else value


@pytest.fixture
def upgraded(site):
    site.configure(send={"pdf": True, "sr": True, "seg": True})
    site.settings.data_dir.mkdir()
    for file in OLD["photographs"]:
        site.pacs.add(dcmread(BytesIO(file)))
    counters = {row["name"]: row["seq"] for row in OLD["tables"]["sqlite_sequence"]}
    with Database(site.settings) as database:
        with database.writing() as connection:
            alembic.upgrade(configuration(connection), "0001")
            (schema := sa.MetaData()).reflect(connection)
            for table in schema.sorted_tables:
                connection.execute(table.delete())
                for row in OLD["tables"][table.name]:
                    connection.execute(table.insert().values({key: typed(table.c[key], row[key]) for key in row}))
                if table.name in counters and not database.is_sqlite:
                    connection.execute(sa.select(sa.func.setval(f"{table.name}_id_seq", counters[table.name])))
        with database.exclusively():
            pass
    return site


def as_before(rows, before):
    """The columns that both versions have. An image that is tried again fails in the newer one's words."""
    return [
        {
            name: row[name]
            for name in before[0]
            if name != "age_days" and (name, row["patient_id"]) != ("reasons", "failed")
        }
        for row in rows
    ]


def assert_nothing_has_changed(site):
    assert as_before(site.rows(), OLD["export"]) == as_before(OLD["export"], OLD["export"])
    listed = as_before(staff.entries(site).values(), OLD["list"])
    assert sorted(listed, key=str) == sorted(as_before(OLD["list"], OLD["list"]), key=str)
    assert [row.pdf for row in site.table(tables.reports)] == [row["pdf"] for row in OLD["tables"]["reports"]]


def test_an_upgrade_keeps_everything_and_sends_only_what_was_waiting(upgraded):
    site, waiting = upgraded, [row for row in OLD["tables"]["outbox"] if row["state"] == "unsent"]
    assert_nothing_has_changed(site)
    site.configure(referral={"asymmetry": 0.25})
    assert site.run().counts["sent"] == len(waiting) == 6
    sent = {each.SOPInstanceUID for each in site.pacs.datasets if each.Modality != "OP"}
    assert {row["instance_uid"] for row in waiting if row["data"]} < sent
    (asymmetric,), (confirmed,) = (staff.structured_reports(site, UIDS[name]) for name in ("unsent", "confirmed"))
    assert staff.said_by(asymmetric)[0] == "refer"
    assert (staff.said_by(confirmed), confirmed.VerificationFlag) == (("refer", "likely"), "VERIFIED")
    assert "PredecessorDocumentsSequence" in confirmed

    # Looking at every study again, the erased ones too, finds nothing new to say.
    site.configure(referral={"asymmetry": 0.2})
    assert site.run("refresh", since=FIRST_DAY).counts["sent"] == site.run(since=FIRST_DAY).counts["sent"] == 0
    assert_nothing_has_changed(site)


def test_an_upgraded_site_goes_on_from_where_it_was(upgraded):
    site, numbers = upgraded, {row["patient_id"]: row["number"] for row in OLD["list"]}
    assert staff.acknowledge(site, numbers["retake"]) == 1 and UIDS["retake"] not in staff.entries(site)
    assert staff.acknowledge(site, patient_id="acknowledged", undo=True) == 1

    corrected = staff.open_study(site, UIDS["corrected"]).standing
    assert (corrected.study.outcome, corrected.automatic, corrected.version) == ("no_referral", "refer", 2)
    assert (
        corrected.vcdr(Eye.LEFT) == pytest.approx(0.45, abs=0.01) and corrected.image_of(Eye.LEFT).result.measures.cup
    )
    assert staff.open_study(site, UIDS["lapsed"]).standing.lapsed.note == "A haemorrhage."
    assert staff.sign(site, staff.open_study(site, UIDS["earlier"]), "no_referral")
    assert UIDS["earlier"] not in staff.entries(site)

    (first,) = {row["study_uid"] for row in site.rows(patient_id="trend")} - {UIDS["trend"]}
    staff.erase(site, study_uids=(first,))
    assert "no earlier measurement" in staff.report_text(site, UIDS["trend"])
    assert not any("over time" in pdf_text(row.pdf) for row in site.table(tables.reports) if row.pdf)
