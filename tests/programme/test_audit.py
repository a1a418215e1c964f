import json
from collections import Counter
from dataclasses import replace
from datetime import timedelta
from xml.etree import ElementTree

import pypdfium2
import pytest
from sqlalchemy import update

from screening.diagnosis import Diagnosis
from screening.programme.audit import audit_site
from screening.programme.charts import as_svg
from screening.programme.layout import sections
from screening.report.style import load_style
from screening.results import Eye
from screening.store import ledger
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.diagnoses import diagnoses_of, record_diagnosis
from screening.store.programme import stored_photographs
from screening.store.tables import audit as trail
from screening.store.tables import diagnoses, now, reviews, studies
from tests.store.test_upgrade import OLD, upgraded  # noqa: F401
from tests.support.programme import fill, write_sheet
from tests.support.site import days_ago, on_sqlite, photograph, visit
from tests.support.staff import acknowledge, open_study, sign

SHEET = """Glaucoma clinic
Patient ID,Eye,Diagnosis
1,RE,POAG
1,LE,normal
2,,NTG
3,OU,normal
4,OU,OHT
5,RE,POAG
6,,suspect
99,RE,POAG
7,RE,cataract
"""
RIGHT_EYES = ("cupped", "healthy", "cupped", "healthy", "blurred", "cupped", "healthy")


@pytest.fixture
def run(site, command):
    return lambda *arguments: command(*arguments, "--config", site.config)


@pytest.fixture
def load(site, run):
    def load(text, *options):
        (site.folder / "clinic.csv").write_text(text)
        return run("diagnoses", "import", site.folder / "clinic.csv", *options)

    return load


@pytest.fixture
def screened(site):
    for number, right in enumerate(RIGHT_EYES, 1):
        site.add(right, patient_id=f"{number:04}")
    site.run()


def audit(run, *options):
    code, out, err = run("audit", "--json", *options)
    assert code == 0, err
    return json.loads(out)


def test_from_a_clinics_sheet_to_the_audit(site, screened, run, load):
    assert "dry run" in load(SHEET, "--dry-run")[1]
    assert not site.table(diagnoses)
    code, out, _ = load(SHEET)
    assert code == 0
    for words in ("7 of 9", "9 new", "Line 10, ID 99: No screened study", "Line 11, ID 7: 'cataract'"):
        assert words in out
    stored = site.table(diagnoses)
    assert "9 already stored" in load(SHEET)[1]
    assert site.table(diagnoses) == stored

    found = audit(run, "--pdf", site.folder / "audit.pdf")
    assert [found[name] for name in ("studies", "referred", "retake", "no_referral")] == [7, 3, 1, 3]
    counts = ("glaucoma", "glaucoma_referred", "glaucoma_retake", "healthy", "healthy_referred", "suspect")
    assert [found["diagnosed"][name] for name in counts] == [3, 1, 1, 2, 1, 1]
    assert [found["diagnosed_eyes"][name] for name in counts] == [2, 1, 1, 5, 1, 0]
    assert found["diagnosed"]["negative_predictive_value"]["value"] == 0.5
    assert [each["patient_id"] for each in found["missed"]] == ["0002"]
    assert sum(grade.get("waiting", 0) for grade in found["follow_up"].values()) == 3
    assert not any("referred patients" in warning for warning in found["warnings"])
    assert "audit_viewed" in [row.action for row in site.table(trail)]

    pdf = " ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(site.folder / "audit.pdf"))
    for text in (pdf, run("audit")[1]):
        assert "33.3% (6.1 to 79.2)" in text
        assert "Testperson" not in text
    assert "Signature" in pdf
    assert audit(run, "--until", "yesterday")["studies"] == 0


@on_sqlite
def test_the_audit_warns_when_only_the_referred_have_diagnoses(screened, run, load):
    load("Patient ID,Diagnosis\n1,POAG\n3,normal\n")
    assert "Only referred patients have diagnoses" in audit(run)["warnings"][0]


@on_sqlite
def test_a_patient_counts_once_at_the_first_visit_with_glaucoma(site, run, load):
    for day, right in ((6, "healthy"), (3, "healthy"), (0, "cupped")):
        site.add(right, patient_id="1", day=days_ago(day))
    site.run()
    code, out, _ = load("Patient ID,Diagnosis\n1,POAG\n")
    assert (code, "screened on 3 days" in out) == (1, True)
    load(f"Patient ID,Diagnosis,Date\n1,normal,{days_ago(6)}\n1,POAG,{days_ago(2)}\n1,POAG,{days_ago(0)}\n")
    found = audit(run)
    assert (found["patients"], found["diagnosed"]["glaucoma"], found["diagnosed"]["healthy"]) == (1, 1, 0)
    assert found["missed"][0]["study_date"] == str(days_ago(3))


def test_erasure_and_retention_take_the_diagnoses(site, run, load):
    for patient_id in "12":
        site.add(patient_id=patient_id, day=days_ago(1))
    site.run()
    load("Patient ID,Diagnosis\n1,POAG\n2,normal\n")
    assert run("erase", "--patient", "1", "--yes")[0] == 0
    assert [row.diagnosis for row in site.table(diagnoses)] == ["healthy"]
    site.configure(retention={"days": 400})
    site.execute(update(studies).values(judged_at=now() - timedelta(days=401)))
    site.run()
    assert not site.table(diagnoses)


@on_sqlite
def test_a_diagnosis_does_not_follow_a_study_to_another_patient(site, load):
    identity = site.add(patient_id="1")
    site.run()
    load("Patient ID,Diagnosis\n1,POAG\n")
    site.pacs.correct(PatientName="Testperson^Lucia")
    site.run("refresh", study_uids=(identity.study_uid,))
    assert site.table(diagnoses)
    site.pacs.correct(PatientID="2")
    site.run("refresh", study_uids=(identity.study_uid,))
    assert not site.table(diagnoses)


@on_sqlite
def test_a_readers_diagnosis_outlasts_an_undated_sheet_and_a_clearing(site, run, load):
    site.add(patient_id="1")
    site.run()
    with Database(site.settings) as database:
        with database.writing() as connection:
            for _ in range(2):
                record_diagnosis(connection, 1, "R", Diagnosis.SUSPECT, "reader1")
        assert "1 left out" in load("Patient ID,Eye,Diagnosis\n1,OU,normal\n")[1]
        assert "removed: 1" in run("diagnoses", "clear", "--yes")[1]
        with database.writing() as connection:
            assert diagnoses_of(connection, [1]) == {1: {"R": Diagnosis.SUSPECT}}
            record_diagnosis(connection, 1, "R", None, "reader1")
            assert diagnoses_of(connection, [1]) == {}
    assert [row.action for row in site.table(trail)].count("diagnosis_recorded") == 1


def test_the_table_of_thresholds_agrees_with_what_was_stored(site, run):
    run("diagnoses", "import", write_sheet(site.folder / "clinic.csv", fill(site.settings, 300)))
    found = audit(run)
    (in_use,) = (row for row in found["thresholds"] if row["in_use"])
    assert in_use["referred"] == found["referral_rate"]
    assert in_use["glaucoma_missed"]["count"] == len(found["missed"])
    rates, misses = ([row[name]["count"] for row in found["thresholds"]] for name in ("referred", "glaucoma_missed"))
    assert (rates, misses) == (sorted(rates, reverse=True), sorted(misses))
    assert rates[0] > rates[-1]
    for by in ("month", "camera", "photographer", "age"):
        assert sum(row["referred"] for row in found[f"by_{by}"]) == found["referred"]


@on_sqlite
def test_a_charts_words_stay_text(site):
    fill(site.settings, 50)
    charts = [chart for section in sections(audit_site(site.settings)) for chart in section.charts]
    assert len(charts) == 3
    for chart in charts:
        drawn = ElementTree.fromstring(as_svg(replace(chart, title="<b>&"), load_style(site.settings.report)))
        assert drawn.findtext("text") == "<b>&"


def test_readers_the_blind_sample_and_follow_up(site, screened, run, load):
    uids = {int(row.patient_id): row.study_uid for row in site.table(studies)}
    load(SHEET)
    sign(site, open_study(site, uids[2]), "refer")
    site.execute(update(reviews).values(blind=True))
    for patient, outcome in ((1, "refer"), (3, "no_referral")):
        sign(site, open_study(site, uids[patient]), outcome)
    acknowledge(site, study_uids=(uids[1],), follow_up="booked")
    acknowledge(site, study_uids=(uids[6],))

    found = audit(run)
    assert (found["readers"]["agreement"]["count"], found["readers"]["agreement"]["total"]) == (1, 2)
    assert found["readers"]["blind"] == {"refer": 1, "no_referral": 0, "incomplete": 0}
    assert [found[name]["glaucoma_referred"] for name in ("diagnosed", "diagnosed_after_reading")] == [1, 2]
    assert sum(map(Counter, found["follow_up"].values()), Counter()) == {"booked": 1, "acknowledged": 1, "waiting": 1}
    assert "read blind, readers referred 1 of 1" in " ".join(run("audit")[1].split())


def test_a_study_that_the_site_does_not_screen_is_no_retake(site, run):
    site.configure(select={"stations": ["FUNDU?"]})  # With a "?", the choice is left to the retrieved header.
    site.add()
    site.pacs.add(photograph(visit("2"), Eye.RIGHT, station="THEATRE"))
    site.run()
    found = audit(run)
    assert (len(site.table(studies)), found["studies"], found["retake"]) == (2, 1, 0)


@on_sqlite
@pytest.mark.usefixtures("upgraded")
def test_an_upgraded_sites_studies_are_audited(run, load):
    referred = {row["study_uid"]: row["patient_id"] for row in OLD["export"] if row["outcome"] == "refer"}
    load("Patient ID,Diagnosis\n" + "".join(f"{patient},POAG\n" for patient in referred.values()), "--date", "today")
    found = audit(run)
    assert found["studies"] == len({row["study_uid"] for row in OLD["export"]})
    assert found["diagnosed"]["glaucoma_referred"] > 0


@on_sqlite
def test_work_that_waits_for_a_run_is_not_counted_as_a_retake(site):
    site.add()
    site.run()
    with Database(site.settings) as database, database.writing() as connection:
        (screened,) = Choice().study_ids(connection)
        ledger.requeue(connection, Choice().condition(), failed_only=False)
        listed = {"instance_uid": "1.2.3.1.1", "series_uid": "1.2.3.1", "sop_class_uid": ""}
        ledger.add_instances(connection, "1.2.3", days_ago(1), [listed])
        results = [each.result for each in stored_photographs(connection, [screened])[screened]]
    assert [result.outcome for result in results] == ["no_referral"] * 2
    assert dict(audit_site(site.settings).total) == {"no_referral": 1}
