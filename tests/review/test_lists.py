"""The search, the queues, and a patient's page."""

import re
from datetime import date

from screening.results import Eye
from screening.store import tables
from screening.store.database import Database
from screening.store.search import find_studies
from tests.support.reading import words_of
from tests.support.shapes import measured
from tests.support.site import ColourAnalyzer, days_ago, on_sqlite

PEOPLE = {
    "943 476 5919": ("Testmüller-O'Neil^Łucja", date(1961, 2, 3)),
    "00123": ("van der Testberg^José", date(1950, 12, 31)),
    "ab-77": ("Testyamada^Taro=試験^太郎", date(1961, 3, 2)),
}
SEARCHES = {
    "943 476 5919": ["9434765919", " 943-476-5919 ", "９４３ 4765919", "MULLER",
                     "mu\u0308ller lucja", "O’Neil", "oneil, łuc", "3 Feb 1961",
                     "1961-02-03", "19610203", "lucja 03/02/1961"],
    "00123": ["123", "00 123", "jose", "van der testberg", "vandertestberg", "31.12.1950", "12/31/1950"],
    "ab-77": ["AB 77", "試験", "taro testyamada"],
    "": ["", "%", "_", "\0", "'; --", "5919", "lucja 1950-12-31", "31/31/1950", "nobody"],
}  # fmt: skip


def patients_on(response):
    return re.findall(r"</a>\s*<small>([^<·]*?) ·", response.text)


def test_a_search_finds_a_patient_however_they_are_typed_until_they_are_erased(site, command):
    for patient_id, (name, born) in PEOPLE.items():
        site.add(patient_id=patient_id, patient_name=name, birth_date=born, accession_number=f"A{len(name)}")
    site.run()
    ids = {row.id: row.patient_id for row in site.table(tables.studies)}

    def found(typed):
        with Database(site.settings) as database, database.reading() as connection:
            return sorted(ids[each] for each in find_studies(connection, typed, 10))

    for patient_id, searches in SEARCHES.items():
        assert {typed: found(typed) for typed in searches} == {
            typed: [patient_id] if patient_id else [] for typed in searches
        }
    assert found("03/02/1961") == ["943 476 5919", "ab-77"] and found("a 21") == ["00123", "ab-77"]
    command("erase", "--config", site.config, "--patient", "00123", "--yes")
    assert found("jose") == [] and "jose" not in repr(site.table(tables.search_terms))


@on_sqlite
def test_a_corrected_name_replaces_the_old_one_and_a_search_is_its_owners(site, visitor):
    study = site.add()
    site.run()
    site.pacs.correct(PatientName="Corrected^Name")
    site.run("refresh", study_uids=(study.study_uid,))
    reader = visitor()
    assert "No study was found" in reader.post("/search", text="testperson").text
    answer = reader.post("/search", text="corrected")
    assert patients_on(answer) == [study.patient_id] and "orrected" not in answer.request.url
    assert visitor("reader2").get(answer.request.path).status_code == 404


class Grading(ColourAnalyzer):
    """A cupped right eye is a likely referral, and a cupped left one a borderline one."""

    def _result(self, photograph):
        result = super()._result(photograph)
        if photograph.eye == Eye.RIGHT and result.outcome == "refer":
            return measured(Eye.RIGHT, 0.9, 0.95, frame=1, quality=0.9)
        return result


def test_readers_get_borderline_first_and_clerks_confirmed_referrals_first(site, visitor):
    site.analyzer = Grading()
    kinds = {"likely": ("cupped", "healthy"), "border": ("healthy", "cupped"), "signed": ("healthy", "cupped")}
    kinds |= {"retake": ("healthy", "blurred"), "clear": ("healthy", "healthy")}
    studies = {
        name: site.add(*eyes, patient_id=name, patient_name=f"Test^{name}", day=days_ago(n))
        for n, (name, eyes) in enumerate(kinds.items())
    }
    site.run()
    reader, clerk = visitor(), visitor("clerk1", may_sign=False)
    reader.sign(studies["signed"], "refer")
    assert patients_on(clerk.get("/")) == ["signed", "likely"]
    for query, patients in {
        "/": "border likely retake",
        "/?queue=retake": "retake",
        "/?queue=list&sort=patient": "border likely retake signed",
        "/?queue=list&sort=date&descending=1": "likely border signed retake",
        "/?queue=list&sort=vcdr&descending=1&signed=no": "likely border retake",
        "/?queue=list&outcome=borderline": "border",
        "/studies?outcome=no_referral": "clear",
        f"/studies?sort=date&since={days_ago(3)}&until={days_ago(2)}": "retake signed",
        "/?queue=x&sort=y&page=z&since=31&outcome=%00": "border likely retake",
        "/?camera=none%00": "",
    }.items():
        assert patients_on(reader.get(query)) == patients.split(), query


@on_sqlite
def test_a_held_result_waits_for_the_readers_even_when_a_clerk_has_acknowledged_it(site, visitor):
    site.configure(send={"pdf": True, "hold": "referrals"})
    study = site.add(left="cupped")
    site.run()
    reader = visitor()
    assert "Held 0 d" in words_of(reader.act_on(study, "acknowledge"))
    page = reader.get("/")
    assert patients_on(page) == [study.patient_id] and "held back until a reader signs: 1" in page.text
    reader.sign(study, "refer")
    assert "held back" not in reader.get("/").text


@on_sqlite
def test_a_patients_page_has_every_visit_and_nobody_elses(site, visitor):
    first, second = site.add(day=days_ago(3), left="cupped"), site.add(left="blurred")
    site.add(patient_name="Someone^Else", birth_date=date(1990, 1, 1), accession_number="THEIRS")
    site.run()
    reader = visitor()
    reader.sign(first, "refer", acknowledge=True)
    reader.act_on(first, "follow-up", follow_up="booked", note="On <b>Friday</b>.")
    reader.open(second)
    page = reader.get(f"{reader.path}/patient")
    assert all(words in words_of(page) for words in ("2 visits", "Ungradable", "Signed by Test", "On <b>Friday</b>."))
    assert "THEIRS" not in page.text and "patient_viewed" in {row.action for row in site.table(tables.audit)}
