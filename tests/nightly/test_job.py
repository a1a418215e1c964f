from datetime import timedelta

import pytest
from sqlalchemy import update

from screening.errors import UsageError
from screening.nightly import dispatch
from screening.nightly.job import preview_night
from screening.nightly.request import Request
from screening.results import Eye
from screening.store import tables
from tests.support.scripted_pacs import answer
from tests.support.site import ColourAnalyzer, days_ago, on_sqlite, pdf_text, photograph, visit


def test_a_night_and_a_second_that_does_nothing_twice(site):
    site.configure(send={"pdf": True})
    clear, cupped, blurred, one_eye = (site.add(left=kind) for kind in ("healthy", "cupped", "blurred", None))
    first = site.run()

    assert (first.state, first.good, first.problems) == ("complete", True, [])
    assert site.outcomes() == {
        clear.study_uid: "no_referral",
        cupped.study_uid: "refer",
        blurred.study_uid: "incomplete",
        one_eye.study_uid: "incomplete",
    }
    assert site.filed_outcomes == ["incomplete", "incomplete", "no_referral", "refer"]
    assert {each.StudyInstanceUID for each in site.sent()} == set(site.outcomes())
    assert (first.counts["photographs_no_referral"], first.counts["studies_refer"], first.counts["sent"]) == (5, 1, 4)
    assert {(row["model_name"], row["vcdr_threshold"]) for row in site.rows()} == {("colours", "0.7")}

    before = site.rows(), len(site.pacs.retrieves), [path.stat().st_mtime_ns for path in site.files]
    second = site.run()
    assert second.good and not any(second.counts.values())
    assert (site.rows(), len(site.pacs.retrieves), [path.stat().st_mtime_ns for path in site.files]) == before
    assert (site.analyzer.seen, len(site.sent())) == (7, 4)


def test_an_unreadable_image_is_recorded_and_the_rest_go_on(site):
    spoiled, sound = site.add(), site.add()
    broken = photograph(spoiled, Eye.LEFT)
    broken.PixelData = broken.PixelData[:16] + bytes(len(broken.PixelData) - 16)
    site.pacs.add(broken)
    run = site.run()

    assert (run.state, run.good, run.counts["photographs_error"]) == ("failed", True, 1)
    assert site.outcomes() == {spoiled.study_uid: "incomplete", sound.study_uid: "no_referral"}
    (row,) = [row for row in site.rows() if row["outcome"] == "error"]
    assert (row["instance_uid"], row["eye"], row["vcdr"]) == (broken.SOPInstanceUID, "L", "")
    assert row["reasons"] and row["patient_id"] == spoiled.patient_id
    assert site.run().state == "complete"


def test_a_late_image_changes_the_outcome_and_the_file(site):
    site.configure(send={"pdf": True})
    study = site.add()
    site.run()
    (first,) = site.sent()
    site.pacs.add(photograph(study, Eye.LEFT, "cupped"))
    site.run()

    assert (site.outcomes(), site.filed_outcomes, site.analyzer.seen) == ({study.study_uid: "refer"}, ["refer"], 3)
    (second,) = [each for each in site.sent() if each.SOPInstanceUID != first.SOPInstanceUID]
    (replaced,) = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence
    assert replaced.ReferencedSOPInstanceUID == first.SOPInstanceUID


def test_a_clear_study_stops_being_clear_as_soon_as_a_late_image_is_listed(site):
    study = site.add()
    site.run()
    site.pacs.add(photograph(study, Eye.LEFT))
    site.pacs.on_retrieve = answer(0xA701)
    assert not site.run().good
    assert (site.outcomes(), site.files) == ({study.study_uid: "incomplete"}, [])

    site.pacs.on_retrieve = None
    assert site.run().good
    assert site.filed_outcomes == ["no_referral"]


def test_a_refusing_archive_is_a_failure_and_moves_no_mark(site):
    site.add()
    site.pacs.on_find = answer(0x0124)
    run = site.run()
    assert (run.state, run.good) == ("failed", False)
    assert "authorise" in run.problems[0]
    assert [(row.start, row.mark) for row in site.table(tables.site)] == [(days_ago(7), None)]


def test_an_instance_that_the_archive_withholds_is_asked_for_until_it_comes(site):
    study = site.add()
    withheld = photograph(study, Eye.LEFT, "cupped")
    site.pacs.add(withheld)
    site.pacs.on_instance[withheld.SOPInstanceUID] = answer(0xC000)
    for _ in range(4):
        assert not site.run().good
    assert (site.outcomes(), site.filed_outcomes) == ({study.study_uid: "incomplete"}, ["incomplete"])
    assert len(site.table(tables.reports)) == 1
    assert {row.tries for row in site.table(tables.instances)} == {0}

    pending = update(tables.instances).where(tables.instances.c.state == "pending")
    site.execute(pending.values(failing_since=tables.now() - timedelta(days=4)))
    assert site.run().state == "complete"
    site.execute(pending.values(failing_since=tables.now() - timedelta(days=91)))
    assert site.run().counts["photographs_error"] == 1
    assert site.outcomes() == {study.study_uid: "incomplete"}

    site.pacs.on_instance.clear()
    assert site.run("retry").good
    assert site.filed_outcomes == ["refer"]


@on_sqlite
def test_a_referred_eye_is_reported_although_the_archive_fails_on_the_other(site):
    study = site.add(right="cupped", left=None)
    other = photograph(study, Eye.LEFT)
    site.pacs.add(other)

    def go_down(pacs, event):
        pacs.on_find = answer(0x0124)
        return 0xC000

    site.pacs.on_instance[other.SOPInstanceUID] = go_down
    site.configure(run={"batch_size": 1})
    assert not site.run().good
    assert site.filed_outcomes == ["refer"]


def test_a_study_that_names_two_patients_is_not_judged_as_one(site):
    site.configure(send={"pdf": True, "sr": True, "seg": True})
    study = site.add(left=None)
    stray = photograph(visit("OTHER-1", study_uid=study.study_uid), Eye.LEFT, "cupped")
    site.pacs.add(stray)
    run = site.run()

    assert (run.state, run.counts["mixed"], run.counts["sent"]) == ("failed", 1, 0)
    assert {(row["patient_id"], row["outcome"], row["study_outcome"]) for row in site.rows()} == {
        (study.patient_id, "no_referral", "incomplete"),
        ("OTHER-1", "refer", "incomplete"),
    }
    assert [row["patient_id"] for row in site.rows(patient_id="OTHER-1")] == ["OTHER-1"]
    text = pdf_text(site.files[0])
    assert "different patients" in text and "meets a referral rule" in text and "Testperson" not in text

    site.pacs.remove(stray)
    site.pacs.add(photograph(study, Eye.LEFT))
    assert site.run("refresh", study_uids=(study.study_uid,)).state == "complete"
    assert site.filed_outcomes == ["no_referral"]


def test_a_refresh_follows_a_corrected_identity_without_analysing_again(site):
    site.configure(send={"pdf": True})
    study = site.add()
    site.run()
    site.pacs.correct(PatientID="NEW-1", PatientName="Corrected^Name")
    assert site.run("refresh", patient_id=study.patient_id).good

    assert ({row["patient_id"] for row in site.rows()}, site.analyzer.seen) == ({"NEW-1"}, 2)
    (text,) = map(pdf_text, site.files)
    assert "Corrected" in text and "Testperson" not in text
    assert [row.pdf is None for row in site.table(tables.reports)] == [True, False]
    assert "Corrected" in pdf_text(site.sent()[-1].EncapsulatedDocument)


@on_sqlite
def test_a_refresh_follows_a_corrected_eye(site):
    study = site.add(left=None)
    site.run()
    site.pacs.correct(ImageLaterality="L")
    site.run("refresh", study_uids=(study.study_uid,))
    assert [row["eye"] for row in site.rows()] == ["L"]


def test_a_late_image_under_a_corrected_identity_refreshes_its_study(site):
    study = site.add(left=None)
    site.run()
    site.pacs.add(photograph(study, Eye.LEFT))
    site.pacs.correct(PatientID="NEW-1")
    assert site.run().state == "complete"
    assert {(row["patient_id"], row["study_outcome"]) for row in site.rows()} == {("NEW-1", "no_referral")}


def test_a_redo_keeps_the_old_results(site):
    site.configure(send={"pdf": True})
    chosen, _ = site.add(), site.add()
    site.run()
    site.run("redo", study_uids=(chosen.study_uid,))
    assert (len(site.sent()), site.filed_outcomes) == (2, ["no_referral"] * 2)

    site.analyzer = ColourAnalyzer("newer")
    assert site.run("redo", study_uids=(chosen.study_uid,)).good
    assert sorted(row["model_name"] for row in site.rows()) == ["colours"] * 2 + ["newer"] * 2
    assert [row["model_name"] for row in site.rows(history=True) if row["replaced_at"]] == ["colours"] * 4
    assert (len(site.sent()), len(site.files)) == (3, 2)
    with pytest.raises(UsageError, match="nothing is on record"):
        site.run("redo", study_uids=(chosen.study_uid, "1.2.3"))


@on_sqlite
def test_a_redo_that_cannot_retrieve_loses_no_referral(site):
    study = site.add(left="cupped")
    site.run()
    site.pacs.on_retrieve = answer(0xC000)
    site.run("redo", study_uids=(study.study_uid,))
    assert site.filed_outcomes == ["refer"] and [row["outcome"] for row in site.rows()].count("error") == 0


@on_sqlite
def test_skipped_pictures_are_results_and_only_a_screening_visit_gets_a_report(site):
    # With a "?", the choice is left to the retrieved header.
    site.configure(send={"pdf": True}, select={"stations": ["FUNDU?"]})
    montage = photograph(visit(), Eye.RIGHT)
    montage.ImageType = ["DERIVED", "PRIMARY", "MONTAGE"]
    site.pacs.add(montage)
    site.pacs.add(photograph(visit(), Eye.RIGHT, station="THEATRE"))
    assert site.run().state == "complete"
    assert [(row["outcome"], row["reason_codes"]) for row in site.rows()] == [
        ("skipped", "skipped"),
        ("skipped", "station_not_selected"),
    ]
    assert (site.filed_outcomes, site.sent(), site.analyzer.seen) == (["incomplete"], [], 0)


@on_sqlite
def test_the_stop_time_leaves_the_older_studies_to_the_next_run(site, monkeypatch):
    site.configure(run={"batch_size": 2})
    _, newest = site.add(day=days_ago(3)), site.add()
    with monkeypatch.context() as patch:
        patch.setattr(dispatch.Dispatcher, "_is_time_to_stop", lambda _: site.analyzer.seen > 0)
        run = site.run()
    assert (run.state, run.good, set(site.outcomes())) == ("stopped", False, {newest.study_uid})
    assert site.run().good and len(site.files) == 2


def test_a_dry_run_lists_what_is_new_and_writes_nothing(site):
    first = site.add()
    assert [(each.study_uid, len(each.instances)) for each in preview_night(site.settings, Request())] == [
        (first.study_uid, 2)
    ]
    assert not site.settings.data_dir.exists() and not site.pacs.retrieves
    site.run()
    site.pacs.add(photograph(first, Eye.LEFT))
    assert [len(each.instances) for each in preview_night(site.settings, Request())] == [1]
    assert len(site.table(tables.runs)) == 1
