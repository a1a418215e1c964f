"""A study is decided once, and every output says what was stored."""

from datetime import timedelta

import pytest
from PIL import Image
from sqlalchemy import update

from screening.delivery.assessing import StudyChangedError
from screening.errors import UsageError
from screening.results import Eye
from screening.store import tables
from tests.support import staff
from tests.support.scripted_pacs import answer
from tests.support.site import PATIENT_ID, days_ago, on_sqlite, pdf_text, photograph, visit


@on_sqlite
def test_every_output_says_what_was_stored_although_the_rules_have_changed(site):
    site.configure(send={"pdf": True, "sr": True})
    study = site.add(left="wide")
    site.pacs.on_find, site.pacs.on_store = None, answer(0xA700)
    site.run()
    site.execute(update(tables.outbox).values(data=None, instance_uid=None))
    site.configure(referral={"asymmetry": 0.25})
    site.pacs.on_store = None
    site.add(day=days_ago(3))
    assert site.run().good and site.run().good

    reports = staff.structured_reports(site, study.study_uid)
    assert {staff.said_by(each) for each in reports} == {("refer", "borderline")}
    assert {(row["study_outcome"], row["study_grade"]) for row in site.rows(study_uids=(study.study_uid,))} == {
        ("refer", "borderline")
    }
    entry = staff.entries(site)[study.study_uid]
    assert (entry["section"], entry["grade"]) == ("referral", "borderline")
    assert "differ by 0.22, at or above 0.20" in staff.report_text(site, study.study_uid)
    assert staff.open_study(site, study.study_uid).by_rules.study.outcome == "refer"


def test_a_pdf_that_cannot_be_drawn_only_waits(site):
    site.configure(send={"pdf": True, "sr": True}, report={"logo": "logo.png"})
    study = site.add(left="cupped")
    with pytest.raises(UsageError, match=r"logo\.png"):
        site.run()
    assert [*staff.entries(site)] == [study.study_uid] and site.outcomes() == {study.study_uid: "refer"}
    assert PATIENT_ID in pdf_text(site.settings.reports_dir / "morning-list.pdf")
    assert (site.files, site.sent(), len(staff.structured_reports(site, study.study_uid))) == ([], [], 1)

    Image.new("RGB", (40, 20)).save(site.folder / "logo.png")
    assert site.run().good and (site.filed_outcomes, len(site.sent()), site.analyzer.seen) == (["refer"], 1, 2)


@on_sqlite
def test_a_redo_after_the_files_were_moved_away_changes_nothing(site):
    (inbox := site.folder / "inbox").mkdir()
    site.config.write_text('pacs.protocol = "folder"\npacs.folder = "inbox"\nrun.workers = 1')
    site.reload()
    for kind in ("healthy", "cupped", "blurred"):
        study = visit(kind)
        for eye, each in zip(Eye, ("healthy", kind), strict=True):
            photograph(study, eye, each).save_as(inbox / f"{kind}-{eye}.dcm", enforce_file_format=True)
    site.run()
    staff.acknowledge(site, since=days_ago(1))
    before = site.rows(), site.files
    for path in inbox.iterdir():
        path.unlink()
    assert site.run("redo", since=days_ago(1)).state == site.run().state == "complete"
    assert (site.rows(), site.files) == before and staff.entries(site) == {}


@on_sqlite
def test_a_redo_revives_no_expired_study(site):
    site.configure(retention={"days": 365})
    site.add(day=days_ago(400))
    site.run(since=days_ago(400))
    site.execute(update(tables.studies).values(judged_at=tables.now() - timedelta(days=366)))
    recent = site.add()
    site.run()
    site.run("redo", since=days_ago(400))
    assert [*site.outcomes()] == [recent.study_uid]


def test_a_signature_during_a_run_does_not_fail_it_and_the_series_say_which_report_is_which(site):
    site.configure(send={"pdf": True})
    study = site.add(left="cupped")
    site.run()
    site.add(patient_id="OTHER-1")
    opened = staff.open_study(site, study.study_uid)

    def sign_meanwhile(pacs, event):
        staff.sign(site, opened, "no_referral", token="form")

    site.pacs.on_store = sign_meanwhile
    assert site.run().state == site.run().state == "complete"
    first, second = (each.SeriesDescription for each in site.sent() if each.StudyInstanceUID == study.study_uid)
    assert all(word in first for word in ("v1", "refer", "unsigned"))
    assert all(word in second for word in ("v2", "no referral", " signed"))


def test_a_form_signs_once_and_a_stale_one_never(site):
    study = site.add(left="cupped")
    site.run()
    opened = staff.open_study(site, study.study_uid)
    assert [staff.sign(site, opened, "refer", token="form") for _ in range(2)] == [True, False]
    with pytest.raises(StudyChangedError):
        staff.sign(site, opened, "no_referral", token="another")
    assert len(site.table(tables.reviews)) == 1


@on_sqlite
def test_an_old_signature_does_not_take_a_newer_referral_off_the_list(site):
    study = site.add()
    site.run()
    staff.sign(site, staff.open_study(site, study.study_uid), "no_referral")
    site.pacs.add(late := photograph(study, Eye.LEFT, "glaucoma"))
    site.run()
    site.pacs.remove(late)
    site.run("refresh", study_uids=(study.study_uid,))
    assert "Referred earlier" in staff.entries(site)[study.study_uid]["reasons"]


@on_sqlite
def test_the_report_and_the_export_say_who_took_the_photographs_and_for_whom(site):
    study = visit()
    for eye in Eye:
        dataset = photograph(study, eye)
        dataset.OperatorsName, dataset.ReferringPhysicianName = "Lens^Pat", "Sender^Sam"
        site.pacs.add(dataset)
    site.run()
    row, text = site.rows()[0], staff.report_text(site, study.study_uid)
    assert (row["photographer"], row["referrer"], row["camera"]) == ("Lens^Pat", "Sender^Sam", "FUNDUS")
    assert int(row["age"]) >= 64 and all(word in text for word in ("Lens", "Sender", "FUNDUS", f"Age {row['age']}"))


def test_an_outlined_ungradable_eye_is_reported_without_a_score(site):
    site.configure(send={"pdf": True, "sr": True, "seg": True})
    study = site.add(left="blurred")
    site.run()
    staff.sign(site, staff.open_study(site, study.study_uid, cups={Eye.LEFT: 0.45}), "no_referral")
    assert site.run().good and staff.entries(site) == {}
    report = staff.structured_reports(site, study.study_uid)[-1]
    assert staff.said_by(report) == ("no_referral", "") and str(report).count("'SCORE'") == 1
    assert "0.45" in (text := staff.report_text(site, study.study_uid)) and "nan" not in text.lower().split()
