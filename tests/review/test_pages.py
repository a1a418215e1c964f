"""What holds for every page, and for a clerk's forms."""

import re

from screening.store import tables
from tests.support.reading import words_of
from tests.support.site import on_sqlite


def test_a_clerk_acknowledges_as_often_as_they_like_and_cannot_sign(site, visitor):
    study = site.add(left="cupped")
    site.run()
    clerk, other = visitor("clerk1", may_sign=False), visitor("clerk2", may_sign=False)
    assert 'id="sign"' not in clerk.open(study).text and clerk.decide("no_referral", "x").status_code == 403
    assert clerk.ask(f"{clerk.path}/diagnosis", data={"R": "glaucoma"}).status_code == 403

    first = clerk.act_on(study, "acknowledge")
    assert first.json["notice"] == "Testperson, Łucja (TEST-7351) is acknowledged."
    assert clerk.ask(first.request.path).json == first.json
    assert other.ask(first.request.path).json["notice"].endswith("already by clerk1.")
    for _ in range(2):
        clerk.act_on(study, "follow-up", follow_up="booked")
    assert clerk.act_on(study, "follow-up", note=" ").status_code == 422 and len(site.table(tables.follow_ups)) == 1
    assert [row.action for row in site.table(tables.audit)].count("acknowledged") == 1

    assert "on the list again" in words_of(clerk.act_on(study, "put-back"))
    assert clerk.ask(f"{clerk.path}/entry/1/acknowledge").status_code == 409
    assert [row.acknowledged_at for row in site.table(tables.worklist)] == [None]


def test_text_stays_text_nothing_comes_from_outside_and_views_are_audited(site, visitor):
    study = site.add(left="cupped", patient_name="<b>Test</b>^{{ 7*7 }}", patient_id="50%_'\"")
    other = site.add(patient_id="OTHER-1", accession_number="A2")
    site.run()
    reader = visitor()
    pages = [reader.get("/"), reader.get("/studies"), reader.post("/search", text=study.patient_id), reader.open(study)]
    for page in (*pages, reader.get(f"{reader.path}/patient")):
        assert "<b>Test</b>, {{ 7*7 }}" in words_of(page) and "<b>Test" not in page.text
        assert all(link.startswith(("/", "data:")) for link in re.findall(r'(?:href|src|action)="([^"]*)', page.text))
        assert "default-src 'none'" in page.headers["Content-Security-Policy"] and page.cache_control.no_store
    assert "OTHER-1" in reader.post("/search", text="A2").text
    assert "OTHER-1" in reader.post("/search", text=f"{other.study_uid} ").text
    assert "No study was found" in reader.post("/search", text="%\0").text
    assert reader.get(f"{reader.path}/report.pdf").data == site.files[-1].read_bytes()
    absent = ("/studies/99", "/studies/99/patient", f"/studies/{10**30}")
    assert {reader.get(path).status_code for path in absent} == {404}
    assert reader.post("/search", text="x" * 200_000).status_code == 413

    theirs = {row.action for row in site.table(tables.audit) if row.actor == "reader reader1"}
    assert {"list_viewed", "study_viewed", "report_viewed", "patient_viewed"} <= theirs
    assert "Test" not in repr(site.table(tables.audit))


@on_sqlite
def test_the_audit_links_missed_patients_unless_they_are_still_to_be_read_blind(site, visitor):
    site.configure(review={"blind_share": 1})
    study = site.add()
    site.run()
    reader = visitor()
    reader.open(study)
    for patient_id, status in (("SOMEONE-ELSE", 409), (study.patient_id, 200)):
        diagnosis = {"patient_id": patient_id, "R": "glaucoma", "L": ""}
        assert reader.ask(f"{reader.path}/diagnosis", data=diagnosis).status_code == status
    assert study.patient_id not in reader.get("/audit").text
    reader.sign(study, "refer")
    assert f'<a href="{reader.path}">{study.patient_id}</a>' in reader.get("/audit").text
    assert reader.get("/audit.pdf?since=2020-01-01").data.startswith(b"%PDF")
    assert "not a date" in reader.get("/audit?until=x").text
