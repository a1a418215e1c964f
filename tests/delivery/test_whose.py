"""A result belongs to one patient, and a command on one patient reaches no other."""

import shutil

import pytest
from pydicom.uid import generate_uid

from screening.errors import ScreeningError, UsageError
from screening.results import Eye
from screening.store import tables
from tests.support import staff
from tests.support.site import PATIENT_ID, days_ago, on_sqlite, pdf_text, photograph, visit

OTHER = {"patient_id": "OTHER-1", "patient_name": "Other^One"}


def remove(site, study):
    for dataset in [each for each in site.pacs.datasets if each.StudyInstanceUID == study.study_uid]:
        site.pacs.remove(dataset)


@on_sqlite
def test_studies_that_share_instance_uids_are_each_judged_on_their_own_photographs(site):
    healthy, sick, uids = visit(), visit(**OTHER), {eye: generate_uid() for eye in Eye}
    for study, kind in ((healthy, "healthy"), (sick, "glaucoma")):
        for eye in Eye:
            site.pacs.add(photograph(study, eye, kind, instance_uid=uids[eye]))
    site.run()
    assert site.outcomes() == {healthy.study_uid: "no_referral", sick.study_uid: "refer"}


def test_other_pixels_under_the_same_uids_are_analysed_and_void_a_signature(site):
    study = site.add("cupped", "cupped")
    site.run()
    staff.sign(site, staff.open_study(site, study.study_uid, cups=dict.fromkeys(Eye, 0.4)), "no_referral")
    for old in list(site.pacs.datasets):
        same = {"series_uid": old.SeriesInstanceUID, "instance_uid": old.SOPInstanceUID}
        site.pacs.add(
            photograph(visit(study_uid=study.study_uid, **OTHER), Eye(old.ImageLaterality), "glaucoma", **same)
        )
    site.run("refresh", study_uids=(study.study_uid,))
    said = {(row["patient_id"], row["study_outcome"], row["grade"], row["corrected_vcdr"]) for row in site.rows()}
    assert said == {("OTHER-1", "refer", "likely", "")}


def test_a_stray_image_that_was_corrected_ties_its_patient_to_nothing(site):
    own, others = site.add(left="cupped"), site.add(left="cupped", **OTHER)
    site.pacs.add(stray := photograph(visit(study_uid=others.study_uid), Eye.LEFT))
    site.run()
    with pytest.raises(UsageError, match="also names someone else"):
        staff.acknowledge(site, patient_id=PATIENT_ID)
    site.pacs.remove(stray)
    site.run("refresh", study_uids=(others.study_uid,))

    assert {row["study_uid"] for row in site.rows(patient_id=PATIENT_ID)} == {own.study_uid}
    assert staff.acknowledge(site, patient_id=PATIENT_ID) == staff.erase(site, patient_id=PATIENT_ID) == 1
    assert [*staff.entries(site)] == [*site.outcomes()] == [others.study_uid]
    assert PATIENT_ID not in repr([site.table(table) for table in tables.metadata.sorted_tables])


def test_two_people_with_one_id_are_kept_apart(site):
    anna = {"patient_id": "0000", "patient_name": "Test^Anna", "sex": "F", "birth_date": None}
    boris = {**anna, "patient_name": "Other^Boris", "sex": "M"}
    site.add(day=days_ago(4), **anna)
    his = site.add("cupped", "cupped", day=days_ago(2), **boris)
    site.run()
    again = site.add(**anna)
    site.run()
    assert "no earlier measurement" in staff.report_text(site, his.study_uid)
    assert f"0.40 ({days_ago(4):%d %b %Y}) → 0.40 (" in staff.report_text(site, again.study_uid)
    for act in (staff.erase, staff.acknowledge):
        with pytest.raises(UsageError, match="ambiguous: 2 different people"):
            act(site, patient_id="0000")

    staff.erase(site, study_uids=(his.study_uid,))
    staff.erase(site, patient_id="0000")
    site.add(day=days_ago(3), **anna)
    late = site.add(day=days_ago(3), **boris)
    site.run()
    assert {*site.outcomes()} == {late.study_uid}


def test_a_referral_that_loses_its_study_stays_listed_and_says_why(site):
    site.configure(send={"pdf": True, "sr": True})
    referred, retake = site.add(left="cupped", day=days_ago(2)), site.add(left=None, **OTHER)
    site.run()
    photographs = [each for each in site.pacs.datasets if each.Modality == "OP"]
    for study in (referred, retake):
        remove(site, study)
    later = site.add()
    assert site.run("refresh", study_uids=(referred.study_uid, retake.study_uid)).good

    ((uid, entry),) = staff.entries(site).items()
    assert (uid, entry["section"], entry["patient_id"]) == (referred.study_uid, "referral", PATIENT_ID)
    assert "Referred earlier" in entry["reasons"] and "PACS no longer has" in entry["reasons"]
    assert {each.StudyInstanceUID for each in site.pacs.datasets} == {later.study_uid}
    assert site.filed_outcomes == ["no_referral"] and "no earlier measurement" in pdf_text(site.files[0])

    for dataset in photographs:
        site.pacs.add(dataset)
    site.run(since=days_ago(2))
    assert [row["study_outcome"] for row in staff.entries(site).values()] == ["refer", "incomplete"]


@on_sqlite
def test_a_number_from_before_a_restore_reaches_nobody_else(site):
    site.run()
    shutil.copytree(site.settings.data_dir, backup := site.folder / "backup")
    site.add(left="cupped")
    site.run()
    (old,) = staff.entries(site).values()
    shutil.rmtree(site.settings.data_dir), shutil.copytree(backup, site.settings.data_dir)
    site.add("glaucoma", "glaucoma", **OTHER)
    site.run()
    with pytest.raises(ScreeningError, match="not on the list"):
        staff.acknowledge(site, old["number"])
    assert len(staff.entries(site)) == 2


@on_sqlite
def test_an_erased_patient_who_is_photographed_that_day_or_without_a_date_is_screened(site):
    site.add()
    site.run()
    staff.erase(site, patient_id=PATIENT_ID)
    again = {site.add(day=day).study_uid for day in (days_ago(0), None)}
    site.run()
    assert {*site.outcomes()} == again


@on_sqlite
def test_an_erased_study_that_the_pacs_gives_to_its_true_patient_is_screened(site):
    study = site.add(left="cupped")
    site.run()
    staff.erase(site, study_uids=(study.study_uid,))
    site.run()
    assert site.outcomes() == {}
    site.pacs.correct(PatientID="OTHER-1", PatientName="Other^One")
    site.run()
    assert {(row["patient_id"], row["study_outcome"]) for row in site.rows()} == {("OTHER-1", "refer")}


def test_an_erased_study_leaves_no_trace_in_a_later_visit(site):
    site.configure(send={"pdf": True})
    site.pacs.on_store = lambda *_: 0xA700
    first = site.add(day=days_ago(5))
    site.run()
    later = site.add()
    site.run()
    printed = f"{first.study_date:%d %b %Y}"
    assert printed in staff.report_text(site, later.study_uid)
    staff.erase(site, study_uids=(first.study_uid,))
    assert [printed in pdf_text(each) for each in site.files] == [False]
    assert [printed in pdf_text(row.pdf) for row in site.table(tables.reports) if row.pdf] == [False]
    assert not any(row.data for row in site.table(tables.outbox))
    assert str(first.study_date) not in repr(site.table(tables.assessments))


def test_one_patients_pdfs_never_include_another_persons_with_the_same_id(site, command, tmp_path):
    one = site.add(patient_id="0000", patient_name="One^Ann", birth_date=None, sex="F")
    site.add(patient_id="0000", patient_name="Other^Bob", birth_date=None, sex="M")
    site.run()
    export = ("export", "--config", site.config, "--pdf", tmp_path / "copies")
    code, _, errors = command(*export, "--patient", "0000")
    assert code == 2 and "--study" in errors and not (tmp_path / "copies").exists()
    assert command(*export, "--study", one.study_uid)[0] == 0
    assert len([*(tmp_path / "copies").rglob("*.pdf")]) == 1
