"""An ordinary run follows the archive."""

import os
import shutil
from datetime import date, timedelta

import pytest
from pydicom import uid
from sqlalchemy import delete, update

from screening.admin.doctor import examine
from screening.admin.erase import erase_studies
from screening.admin.status import describe_status, read_status
from screening.demo.embedded import EmbeddedPacs
from screening.results import Eye
from screening.store import tables
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.overview import open_lines
from tests.support.orthanc import Orthanc
from tests.support.scripted_pacs import answer
from tests.support.servers import file_bytes
from tests.support.site import TODAY, days_ago, on_sqlite, pdf_text, photograph, visit


def status(site):
    return "\n".join(describe_status(read_status(site.settings, 5)))


def listed(site):
    with Database(site.settings) as database, database.reading() as connection:
        return {line.identity.study_uid: line for line in open_lines(connection)}


def images_of(site, study):
    return [each for each in site.pacs.datasets if each.StudyInstanceUID == study.study_uid]


def remove(site, *studies):
    for dataset in (each for study in studies for each in images_of(site, study)):
        site.pacs.remove(dataset)


def correct(site, study, **values):
    for dataset in images_of(site, study):
        dataset.update(values)
        site.pacs.add(dataset)


def is_idle(site):
    retrieves, run = len(site.pacs.retrieves), site.run()
    return run.good and not any(run.counts.values()) and len(site.pacs.retrieves) == retrieves


def test_what_is_new_is_screened_whatever_its_date(site):
    old = site.add(day=days_ago(8))
    site.run()
    days = (days_ago(100), date(2000, 1, 1), days_ago(365), days_ago(-365), date(2150, 1, 1), None)
    new = {site.add(day=day).study_uid for day in days}
    assert site.run().good and set(site.outcomes()) == new
    assert "Studies in the archive: 7. Compared in the last week: 7" in status(site)
    assert "only with --since: 1." in status(site) and is_idle(site)
    site.run(since=old.study_date, until=old.study_date)
    assert old.study_uid in site.outcomes()


@on_sqlite
def test_a_flood_of_old_studies_waits_for_since(site):
    site.configure(run={"late_limit": 2})
    site.run()
    flood, today = [site.add(day=days_ago(day)) for day in (400, 401, 402)], site.add()
    assert site.run().good and is_idle(site) and set(site.outcomes()) == {today.study_uid}
    assert "3 studies with old dates arrived at once" in status(site) and f"--since {days_ago(402)}" in status(site)
    site.run(since=days_ago(402), until=days_ago(400))
    assert len(site.outcomes()) == len(flood) + 1 and "at once" not in status(site)


@on_sqlite
def test_a_large_archive_is_compared_in_slices(site):
    site.configure(pacs={"nightly_list_limit": 4})
    for day in range(100, 116):
        site.add(day=days_ago(day), left=None)
    site.run()
    late, undated = site.add(day=days_ago(106)), site.add(day=None)
    site.run()
    assert not site.outcomes()
    site.run()
    assert set(site.outcomes()) == {late.study_uid}
    # One wrong date makes more likely, so the next run lists everything.
    site.run()
    assert undated.study_uid in site.outcomes()
    site.execute(update(tables.listings).values(arrived_on=days_ago(8)))
    site.execute(update(tables.site).values(slice_end=None))
    reset = site.add(day=date(2000, 1, 1))
    site.run()
    assert reset.study_uid in site.outcomes()
    site.configure(pacs={"undated_search_limit": 10})
    assert site.run().good and "without a date may be missed" in status(site)


@on_sqlite
def test_studies_left_out_are_counted_by_reason_and_taken_once_selected(site):
    site.add(birth_date=TODAY - timedelta(200))
    capture = photograph(visit(), Eye.RIGHT)
    capture.update({"SOPClassUID": uid.SecondaryCaptureImageStorage, "Modality": "OT"})
    mislabelled = photograph(visit(), Eye.RIGHT)
    mislabelled.Modality = "OPT"
    aged = photograph(visit(birth_date=None), Eye.RIGHT)
    aged.PatientAge = "012Y"
    for dataset in (capture, mislabelled, aged):
        site.pacs.add(dataset)
    assert site.run().good and site.analyzer.seen == 1
    assert "Not selected: the patient is too young: 2; stored as Secondary Capture: 1." in status(site)
    printed = pdf_text(site.settings.reports_dir / "morning-list.pdf")
    assert "3 not selected" in printed and "stored as Secondary Capture: 1" in printed
    checked = next(check.text for check in examine(site.settings) if check.name == "archive")
    assert "[select] min_age" in checked and "[select] secondary_capture" in checked

    site.configure(select={"secondary_capture": True})
    site.run()
    assert capture.StudyInstanceUID in site.outcomes() and "Secondary" not in status(site)


@pytest.mark.parametrize("values", [{"PatientID": "NEW"}, {"PatientName": "New^Name"}, {"StudyDate": "20200202"}])
def test_a_correction_under_the_same_uids_is_followed(site, values):
    site.configure(send={"pdf": True})
    study = site.add(left="cupped")
    site.run()
    correct(site, study, **values)
    assert site.run().good and site.analyzer.seen == 2
    who = listed(site)[study.study_uid].identity
    assert next(iter(values.values())) in (who.patient_id, who.patient_name, f"{who.study_date:%Y%m%d}")
    assert is_idle(site) and len(site.sent()) == 2


def test_a_correction_under_new_uids_or_a_deletion_withdraws_the_study(site):
    site.configure(send={"pdf": True})
    wrong, clear, _ = site.add(left="cupped"), site.add(), site.add()
    site.run()
    kept = images_of(site, clear)
    remove(site, wrong, clear)
    right = site.add(left="cupped", patient_id="TRUE")
    assert site.run().good and site.filed_outcomes == ["no_referral", "refer"]
    assert set(listed(site)) == {wrong.study_uid, right.study_uid} and not images_of(site, wrong)
    assert "no longer has this study" in " ".join(listed(site)[wrong.study_uid].reasons)
    assert is_idle(site)

    for dataset in kept:
        site.pacs.add(dataset)
    assert site.run().good and site.outcomes()[clear.study_uid] == "no_referral"


@on_sqlite
def test_one_image_exchanged_for_another_is_noticed(site):
    study = site.add()
    site.run()
    site.pacs.remove(images_of(site, study)[1])
    site.pacs.add(photograph(study, Eye.LEFT, "cupped"))
    assert site.run().good and sorted(row["outcome"] for row in site.rows()) == ["no_referral", "refer"]


@on_sqlite
@pytest.mark.parametrize("fault", ["empty", "short", "lists in part", "no images", "refuses"])
def test_an_empty_or_short_answer_withdraws_nothing(site, fault):
    studies = [site.add(left="cupped") for _ in range(3)]
    site.run()
    files = site.files
    if fault == "short":
        remove(site, *studies[:2])
    elif fault == "lists in part":
        site.pacs.cap = 2
    elif fault == "no images":
        correct(site, studies[0], AccessionNumber="B2")
        site.pacs.on_find = lambda _, event: None if event.identifier.QueryRetrieveLevel == "STUDY" else 0
    else:
        site.pacs.on_find = answer(0 if fault == "empty" else 0xC000)
    site.run()
    assert (site.files, set(site.outcomes().values())) == (files, {"refer"})
    assert ("no longer listed by the archive" in status(site)) == (fault in ("empty", "short"))


@on_sqlite
def test_a_refresh_confirms_that_a_missing_study_was_deleted(site):
    study = site.add()
    site.run()
    remove(site, study)
    assert site.run().good and site.files
    assert site.run("refresh", study_uids=(study.study_uid,)).good and not site.files


@on_sqlite
def test_without_counts_a_late_image_is_still_found(site, monkeypatch):
    monkeypatch.setattr(EmbeddedPacs, "_totals", lambda *_: {})
    recent, older = site.add(), site.add(day=days_ago(40))
    site.run(since=older.study_date)
    site.execute(update(tables.listings).values(arrived_on=older.study_date))
    for study in (recent, older):
        site.pacs.add(photograph(study, Eye.LEFT, "cupped"))
    site.run()
    assert site.filed_outcomes == ["no_referral", "refer"]
    site.execute(update(tables.site).values(swept=days_ago(7)))
    site.run()
    assert site.filed_outcomes == ["refer", "refer"]


def test_erased_and_expired_studies_stay_away_until_they_are_anothers(site):
    erased, expired = site.add(), site.add(patient_id="OLD")
    site.run()
    erase_studies(site.settings, Choice(study_uids=(erased.study_uid,)), lambda _: None)
    site.configure(retention={"days": 100})
    site.execute(update(tables.studies).values(judged_at=tables.now() - timedelta(101)))
    site.run()
    correct(site, expired, PatientID="MERGED")
    assert site.run(since=days_ago(9)).good and is_idle(site) and not site.outcomes()
    correct(site, erased, PatientID="TRUE")
    site.run()
    assert {row["patient_id"] for row in site.rows()} == {"TRUE"}


def test_an_upgraded_site_screens_neither_its_old_archive_nor_its_ledger_again(site):
    known, deleted = site.add(day=days_ago(200)), site.add()
    site.run(since=days_ago(300))
    site.add(day=days_ago(150)), site.add(day=days_ago(400))
    site.execute(delete(tables.listings))
    site.execute(update(tables.site).values(listed_whole=None))
    remove(site, deleted)
    assert site.run().good and (site.analyzer.seen, len(site.files)) == (4, 1)
    correct(site, known, PatientID="NEW")
    site.run()
    assert {row["patient_id"] for row in site.rows(study_uids=(known.study_uid,))} == {"NEW"}


@on_sqlite
@pytest.mark.parametrize("protocol", ["c-get", "dicomweb"])
def test_orthanc_with_reused_uids_a_correction_and_a_deletion(site, protocol):
    twice, corrected, deleted = visit(), visit("WRONG"), visit("GONE")
    datasets = {study: [photograph(study, eye) for eye in Eye] for study in (twice, corrected, deleted)}
    with Orthanc(each for both in datasets.values() for each in both) as orthanc:
        pacs = orthanc.settings_for(protocol).model_dump(mode="json", exclude_defaults=True)
        site.configure(pacs=pacs, send={"pdf": True})
        assert site.run().good
        for dataset in (*datasets[corrected], *datasets[deleted]):
            orthanc.delete(dataset.SOPInstanceUID)
        for dataset in (*datasets[corrected], *datasets[twice]):
            dataset.PatientID = "RIGHT"
            orthanc.upload(dataset)
        site.run()
    assert site.filed_outcomes == ["incomplete", "no_referral"] and set(listed(site)) == {twice.study_uid}
    assert {row["patient_id"] for row in site.rows(study_uids=(corrected.study_uid,))} == {"RIGHT"}


@pytest.fixture
def folder(site):
    path = site.folder / "camera"
    path.mkdir()
    site.configure(pacs={"protocol": "folder", "folder": str(path)})
    return path


@on_sqlite
@pytest.mark.parametrize("length", [0, 400, -300])
def test_a_file_that_was_caught_mid_copy_is_read_again(site, folder, length):
    study = visit()
    for name, eye in (("1.dcm", Eye.RIGHT), ("2.dcm", Eye.LEFT)):
        (folder / name).write_bytes(file_bytes(photograph(study, eye)))
    data = file_bytes(photograph(study, Eye.LEFT))
    (folder / "3.dcm").write_bytes(data[:length])
    assert site.run().state == "failed" and site.filed_outcomes == ["incomplete"]
    (folder / "3.dcm").write_bytes(data)
    os.utime(folder / "3.dcm", (0, 0))
    assert site.run().state == "complete" and site.filed_outcomes == ["no_referral"] and len(site.rows()) == 3


@on_sqlite
def test_files_that_were_moved_away_withdraw_nothing(site, folder):
    studies = visit(), visit(), visit()
    for number, study in enumerate(studies):
        (folder / str(number)).mkdir()
        for name, eye, kind in (("a", Eye.RIGHT, "healthy"), ("b", Eye.LEFT, "healthy"), ("c", Eye.LEFT, "cupped")):
            (folder / str(number) / name).write_bytes(file_bytes(photograph(study, eye, kind)))
    site.run()
    before = site.rows(), site.files
    shutil.rmtree(folder / "0")
    (folder / "1" / "c").unlink()
    for again in (None, "redo", "refresh"):
        assert site.run(again, **({"since": TODAY} if again else {})).state == "complete"
        assert (len(site.rows()), site.files) == (len(before[0]), before[1])
