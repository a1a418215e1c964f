"""Trial mode, new thresholds, and following the patient."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from screening.admin import reassess
from screening.outcome.follow_up import FollowUp
from screening.results import Eye
from screening.store import tables
from tests.support import staff
from tests.support.shapes import THRESHOLDS
from tests.support.site import ColourAnalyzer, days_ago, on_sqlite, photograph, visit


def headings(site):
    return {uid: row["heading"] for uid, row in staff.entries(site).items()}


@pytest.fixture
def calibrate(site, monkeypatch):
    """Makes a calibration of the site's model the active one, with other thresholds for the camera FUNDUS."""

    def use(**own):
        def thresholds(rules, camera=None):
            return replace(THRESHOLDS, vcdr=rules.vcdr, rim=rules.rim, **(own if camera == "FUNDUS" else {}))

        hashes = {"new", ColourAnalyzer().model_hash}
        model = SimpleNamespace(name="calibrated", hash="new", scoring_hashes=hashes, thresholds=thresholds)
        monkeypatch.setattr(reassess, "read_metadata", lambda _: model)

    return use


def test_a_trial_stores_results_and_nothing_else_and_going_live_starts_with_an_empty_list(site):
    site.configure(run={"trial": True}, send={"pdf": True, "sr": True})
    tried, completed = site.add(left="glaucoma"), site.add(right="cupped", left=None, patient_id="OTHER-1")
    assert site.run().good and set(site.outcomes().values()) == {"refer"}
    site.configure(run={"trial": False})
    assert site.run("redo", since=days_ago(1)).good
    assert (staff.entries(site), site.files, site.table(tables.outbox)) == ({}, [], [])

    live = site.add(left="cupped", patient_id="OTHER-2")
    site.pacs.add(photograph(completed, Eye.LEFT))
    site.run()
    assert {*staff.entries(site)} == {live.study_uid, completed.study_uid} and len(site.files) == 2
    assert {row["study_uid"] for row in site.rows() if row["trial"] == "True"} == {tried.study_uid}


def test_new_thresholds_apply_without_the_archive_and_one_command_closes_what_they_cleared(site, command, calibrate):
    site.configure(send={"sr": True})
    cases = {
        "cleared": ("cupped", "cupped"),
        "lower": ("glaucoma", "glaucoma"),
        "one eye": ("cupped", None),
        "same": (),
    }
    cleared, lower, one_eye, _ = (site.add(*eyes, patient_id=name).study_uid for name, eyes in cases.items())
    site.run()
    site.analyzer = ColourAnalyzer("another")
    other = site.add("cupped", "cupped").study_uid
    site.run()
    retrieves = len(site.pacs.retrieves)
    site.configure(referral={"vcdr": 0.9, "rim": 0.0})
    calibrate(likely=0.95)

    code, out, _ = command("reassess", "--config", site.config, typed="n\n")
    assert code == 1 and "From borderline referral to no referral: 1." in out and "left alone: 1" in out
    assert set(site.outcomes().values()) == {"refer", "no_referral"} and headings(site)[lower] == "likely"
    out = command("reassess", "--config", site.config, "--yes")[1]
    assert "Studies changed: 3." in out and "on the morning list: 1." in out
    assert headings(site) == {cleared: "cleared", **dict.fromkeys((lower, one_eye, other), "borderline")}
    assert site.filed_outcomes == ["incomplete", "no_referral", "no_referral", "refer", "refer"]
    history = site.rows(history=True, study_uids=(cleared,))
    assert {(row["outcome"], row["vcdr_threshold"], bool(row["replaced_at"])) for row in history} == {
        ("refer", "0.7", True),
        ("no_referral", "0.9", False),
    }
    assert "Studies changed: 0." in command("reassess", "--config", site.config)[1]

    assert command("acknowledge", "--config", site.config, "--cleared", "--yes")[0] == 0
    assert {*headings(site)} == {lower, one_eye, other}
    assert site.run().counts["sent"] == 3 and len(site.pacs.retrieves) == retrieves
    assert staff.said_by(staff.structured_reports(site, cleared)[-1]) == ("no_referral", "")


@on_sqlite
def test_a_lower_threshold_refers_a_study_that_was_clear(site, command, calibrate):
    study = site.add()
    site.run()
    calibrate(score=0.05)
    command("reassess", "--config", site.config, "--yes")
    assert headings(site) == {study.study_uid: "borderline"} and site.filed_outcomes == ["refer"]


def test_someone_under_care_is_shown_as_such_at_their_next_visit(site, command):
    first = site.add(left="glaucoma", day=days_ago(5))
    site.run()
    number = staff.entries(site)[first.study_uid]["number"]
    staff.acknowledge(site, number, follow_up=FollowUp.BOOKED)
    for _ in range(2):
        options = "--follow-up", "under_care", "--note", "Known to the clinic."
        assert command("acknowledge", "--config", site.config, number, *options)[0] == 0
    assert [row.action for row in site.table(tables.follow_ups)] == ["booked", "under_care"]

    second, stranger = site.add(left="glaucoma"), site.add(left="cupped", patient_id="OTHER-1")
    site.run()
    assert [*headings(site).items()] == [(stranger.study_uid, "borderline"), (second.study_uid, "under_care")]
    assert staff.entries(site)[second.study_uid]["section"] == "referral"
    assert "under care" in staff.report_text(site, second.study_uid).lower()
    assert {row["follow_up"] for row in site.rows(study_uids=(first.study_uid,))} == {"under_care"}

    staff.acknowledge(site, number, undo=True)
    assert headings(site)[second.study_uid] == "likely"


@on_sqlite
def test_a_follow_up_goes_with_a_merge_but_not_to_someone_else(site):
    study = site.add(left="glaucoma")
    site.run()
    staff.acknowledge(site, study_uids=(study.study_uid,), follow_up=FollowUp.UNDER_CARE)
    for name, expected in ((study.patient_name, "under_care"), ("Other^One", "")):
        site.pacs.correct(PatientID=f"NEW-{len(name)}", PatientName=name)
        site.run()
        assert {row["follow_up"] for row in site.rows()} == {expected} and [*headings(site)] == [study.study_uid]


def test_a_retake_leaves_the_list_while_a_later_study_supplies_the_missing_eye(site):
    first = site.add(left="blurred", day=days_ago(5))
    site.add(patient_id="OTHER-1")
    site.run()
    assert [*headings(site)] == [first.study_uid]
    retake = site.add(right=None)
    site.run()
    assert headings(site) == {}
    staff.erase(site, study_uids=(retake.study_uid,))
    assert [*headings(site)] == [first.study_uid]


@on_sqlite
@pytest.mark.parametrize(
    ("later", "day"),
    [(("healthy", "blurred"), 0), ((None, "wide"), 0), (("healthy", "healthy"), 6)],
    ids=["the same eye is missing", "the two eyes differ by the limit", "the whole study is older"],
)
def test_a_retake_stays_if_no_later_study_settles_it(site, later, day):
    first = site.add(left="blurred", day=days_ago(5))
    site.add(*later, day=days_ago(day))
    site.run()
    assert first.study_uid in headings(site)


@on_sqlite
def test_haze_at_a_second_visit_asks_for_an_examination(site):
    first = site.add(left="hazy", day=days_ago(5))
    site.run()
    site.pacs.add(photograph(second := visit(), Eye.LEFT, "hazy")), site.pacs.add(photograph(second, Eye.RIGHT))
    site.run()
    listed = staff.entries(site)
    assert ["examination" in listed[study.study_uid]["reasons"] for study in (first, second)] == [False, True]
    assert "examination" in staff.report_text(site, second.study_uid)
