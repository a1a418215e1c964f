import re
from datetime import timedelta

import pypdfium2
from sqlalchemy import update

from screening.delivery import worklist
from screening.results import Eye
from screening.store import tables
from tests.support.reading import listed
from tests.support.scripted_pacs import answer
from tests.support.site import PATIENT_ID, ColourAnalyzer, days_ago, on_sqlite, photograph, visit


def printed(site):
    pages = pypdfium2.PdfDocument((site.settings.reports_dir / "morning-list.pdf").read_bytes())
    return " ".join(" ".join(page.get_textpage().get_text_range().split()) for page in pages)


def entries(site):
    return [(row["section"], row["study_uid"]) for row in listed(site)]


def number(site):
    (row,) = listed(site)
    return row["number"]


def acknowledge(command, site, *options, typed=""):
    return command("acknowledge", "--config", site.config, *options, typed=typed)


def test_the_order_of_the_list_and_counts_that_add_up(site, command):
    site.configure(select={"stations": ["FUNDU?"]})

    def add(*kinds, station="FUNDUS", **identity):
        study = visit(**identity)
        for eye, kind in zip(Eye, kinds, strict=False):
            site.pacs.add(last := photograph(study, eye, kind, station=station))
        return study.study_uid, last

    failure, broken = add("healthy", "healthy")
    broken.Rows = 5000
    site.pacs.add(broken)
    (retake, _), (mild, _), (severe, _) = (
        add("healthy", "blurred", patient_id="=1+1"),
        add("cupped"),
        add("cupped", "cupped"),
    )
    add("healthy", "healthy", day=None), add("cupped", station="THEATRE")
    site.run()

    assert entries(site) == [("referral", severe), ("referral", mild), ("retake", retake), ("failure", failure)]
    row = listed(site)[2]
    assert (row["patient_id"], row["right_vcdr"], row["left_vcdr"]) == ("'=1+1", "0.4", "")
    assert "Blurred." in row["reasons"] and (site.settings.reports_dir / row["report"]).is_file()
    text = printed(site)
    assert "6 = 2 refer + 2 incomplete + 1 no referral + 1 not selected + 0 not screened" in text
    assert f"{len(site.pacs.datasets)} = 9 read + 1 failed + 0 not retrieved" in text and "had failures" in text
    assert command("worklist", "--config", site.config)[1].endswith("2 referrals, 1 retake, 1 failure.\n")
    file = (site.settings.reports_dir / "morning-list.csv").read_bytes().decode("utf-8-sig")
    assert command("worklist", "--config", site.config, "--csv")[1] == file
    assert 'screening_morning_list{section="referral"} 2.0' in site.settings.metrics_file.read_text()


def test_an_entry_ages_until_it_is_acknowledged_and_not_even_retention_removes_it(site, command):
    site.configure(retention={"days": 365})
    study, long_ago = site.add(left="cupped", day=days_ago(400)), tables.now() - timedelta(days=400)
    site.run(since=days_ago(400), until=days_ago(399))
    site.execute(update(tables.worklist).values(listed_at=long_ago))
    site.execute(update(tables.studies).values(judged_at=long_ago))
    site.run()
    assert [row["age_days"] for row in listed(site)] == ["400"] and "400 d" in printed(site)

    first = number(site)
    assert acknowledge(command, site, first, 2)[0] == 1 and acknowledge(command, site)[0] == 2
    assert acknowledge(command, site, "--patient", PATIENT_ID, typed="n\n")[0] == 1
    assert acknowledge(command, site, first)[0] == 0 and listed(site) == [] and PATIENT_ID not in printed(site)
    assert acknowledge(command, site, first, "--undo")[0] == 0 and [row["age_days"] for row in listed(site)] == ["400"]
    assert acknowledge(command, site, "--study", study.study_uid, "--yes")[0] == 0
    site.run()
    assert site.outcomes() == {} and {"acknowledged", "put_back"} <= {row.action for row in site.table(tables.audit)}


def test_anything_new_brings_a_study_back_under_a_new_number(site, command):
    study = site.add(left="blurred")
    site.run()
    acknowledge(command, site, number(site))
    site.analyzer = ColourAnalyzer("newer")
    site.run("redo", study_uids=(study.study_uid,))
    assert listed(site) == []

    numbers = []
    for kind, section in (("blurred", "retake"), ("cupped", "referral")):
        site.pacs.add(photograph(study, Eye.LEFT, kind))
        site.run()
        assert entries(site) == [(section, study.study_uid)]
        numbers.append(number(site))
    code, _, error = acknowledge(command, site, numbers[0])
    assert code == 1 and "new number" in error and acknowledge(command, site, numbers[1])[0] == 0

    site.pacs.correct(PatientID="NEW-1")
    site.run("refresh", study_uids=(study.study_uid,))
    assert [row["patient_id"] for row in listed(site)] == ["NEW-1"]


@on_sqlite
def test_a_good_late_image_ends_a_retake_but_only_a_person_ends_a_referral(site):
    retake, referral = site.add(left="blurred"), site.add()
    site.pacs.add(cupped := photograph(referral, Eye.LEFT, "cupped"))
    site.run()
    site.pacs.add(photograph(retake, Eye.LEFT))
    site.pacs.remove(cupped)
    site.run("refresh", study_uids=(referral.study_uid,))
    assert site.filed_outcomes == ["no_referral"] * 2 and entries(site) == [("referral", referral.study_uid)]
    assert "Referred earlier" in printed(site)


@on_sqlite
def test_a_bad_night_does_not_pass_for_a_quiet_one(site, command):
    referral = site.add(left="cupped")
    site.run()
    site.add()
    site.pacs.on_retrieve = answer(0xA701)
    site.run()
    assert entries(site) == [("referral", referral.study_uid)]
    assert "had failures" in printed(site) and "1 not screened yet" in printed(site)
    site.execute(update(tables.runs).values(finished_at=None))
    assert command("worklist", "--config", site.config, "--write")[0] == 0 and "has not finished" in printed(site)


@on_sqlite
def test_an_erased_patient_leaves_both_files(site, command):
    site.add(left="cupped")
    site.run()
    assert "Testperson, Łucja" in printed(site)
    command("erase", "--config", site.config, "--patient", PATIENT_ID, "--yes")
    assert listed(site) == [] and "Testperson" not in printed(site)


@on_sqlite
def test_a_long_list_runs_over_pages_and_says_what_it_leaves_to_the_csv(site, monkeypatch):
    monkeypatch.setattr(worklist, "MAX_PRINTED", 40)
    for count in range(42):
        site.add(left=None, patient_id=f"ID-{count:02}", patient_name="试^\x1b" + "Long" * 15)
    site.run()
    text = printed(site)
    assert re.findall(r"ID-\d\d", text) == [row["patient_id"] for row in listed(site)][:40] and len(listed(site)) == 42
    assert "2 more are in" in text and text.count("Retakes, the oldest first: 42") == text.count(", page ") > 1
    assert "[U+8BD5]" in text
