from datetime import timedelta

import pytest
from sqlalchemy import update

from screening.admin.status import describe_status, read_status
from screening.results import Eye
from screening.store import tables
from tests.support.record_system import gist, receiver  # noqa: F401
from tests.support.site import PATIENT_ID, on_sqlite, photograph
from tests.support.staff import open_study, sign


@pytest.fixture
def gone_out(site, receiver):  # noqa: F811
    """Runs the job, and gives the patients that anything was sent of, who must be the same at both destinations."""
    site.configure(hl7=receiver.settings, send={"pdf": True, "sr": True, "seg": True, "hold": "borderline"})

    def run():
        known = {each.SOPInstanceUID for each in site.pacs.datasets}
        assert site.run().good
        stored = {each.PatientID for each in site.pacs.datasets if each.SOPInstanceUID not in known}
        messages = sorted(gist(message) for message in receiver.take())
        assert stored == {patient_id for patient_id, *_ in messages}
        return messages

    return run


def held_line(site):
    return [line for line in describe_status(read_status(site.settings, 1)) if line.startswith("Held")]


def test_a_borderline_result_is_listed_at_once_and_goes_out_when_signed(site, gone_out):
    study = site.add(left="cupped")
    site.add(left="glaucoma", patient_id="LIKELY")
    site.add(left="blurred", patient_id="RETAKE")
    assert gone_out() == [("LIKELY", "REFER", "P"), ("RETAKE", "INCOMPLETE", "P")]
    assert len(site.files) == len(site.table(tables.worklist)) == 3

    site.execute(update(tables.outbox).values(held_at=tables.now() - timedelta(days=2, hours=1)))
    site.pacs.add(photograph(study, Eye.LEFT, "cupped"))
    assert gone_out() == []
    (line,) = held_line(site)
    assert ": 1" in line and "2 d" in line

    sign(site, open_study(site, study.study_uid), "no_referral")
    assert gone_out() == [(PATIENT_ID, "NO_REFERRAL", "F")] and held_line(site) == []
    assert {row.state for row in site.table(tables.outbox)} == {"sent"}


@on_sqlite
def test_a_changed_setting_releases_what_it_no_longer_covers(site, gone_out):
    site.configure(send={"hold": "referrals"})
    site.add(left="cupped", patient_id="BORDERLINE")
    site.add(left="glaucoma", patient_id="LIKELY")
    assert gone_out() == []
    site.configure(send={"hold": "borderline"})
    assert gone_out() == [("LIKELY", "REFER", "P")]
    site.configure(send={"hold": "none"})
    assert gone_out() == [("BORDERLINE", "REFER", "P")]


@on_sqlite
def test_a_referral_that_replaces_an_all_clear_is_not_held(site, gone_out):
    site.configure(send={"hold": "referrals"})
    studies = site.add(patient_id="CLEAR"), site.add(left="blurred", patient_id="RETAKE")
    gone_out()
    for study in studies:
        site.pacs.add(photograph(study, Eye.LEFT, "glaucoma"))
    assert gone_out() == [("CLEAR", "REFER", "P")]
