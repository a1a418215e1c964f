"""The model's answer to a study in the blind sample reaches a reader by no way until they have signed."""

import re
from datetime import timedelta

import pytest
from sqlalchemy import insert, select, update

from screening.store import tables
from screening.store.database import Database
from screening.store.sample import blind_sample
from tests.support.reading import words_of
from tests.support.site import PATIENT_ID, days_ago, on_sqlite

ANSWER = re.compile(r"0\.40?\b|below.thresholds|neither meets|No glaucoma referral|tag no_referral", re.IGNORECASE)


def without_pictures(response):
    return re.sub(r"base64,[\w+/=]*", "", response.text)


def test_no_address_gives_the_answer_away_until_it_is_signed(site, visitor):
    site.configure(review={"blind_share": 1})
    site.add(day=days_ago(3), right="cupped", left="cupped")
    study = site.add()
    site.run()
    reader = visitor()
    answers = [reader.open(study), reader.get(f"{reader.path}/patient"), reader.get(f"{reader.path}/last-visit")]
    answers += [reader.get(path) for path in ("/?queue=blind", "/studies", "/studies?sort=vcdr")]
    answers += [reader.post("/search", text=PATIENT_ID)]
    answers += [reader.ask(f"{reader.path}/preview", json={"edits": reader.edits(left=0.4)})]
    for answer in answers:
        assert answer.status_code == 200 and not ANSWER.search(without_pictures(answer)), answer.request.path
    assert (reader.view["rules"], [each["outlines"] for each in reader.view["photographs"].values()]) == (
        None,
        [None] * 2,
    )
    assert reader.get(f"{reader.path}/report.pdf").status_code == 403
    assert reader.path + '"' not in reader.get("/studies?outcome=no_referral").text
    assert ANSWER.search(visitor("clerk1", may_sign=False).open(study).text)

    assert reader.decide("refer", "Seen.", blind=False).status_code == 409
    assert ANSWER.search(words_of(reader.sign(study, "refer")))
    assert reader.get(f"{reader.path}/report.pdf").status_code == 200
    assert "Nothing is waiting" in reader.get("/?queue=blind").text
    reader.sign(study, "no_referral")
    assert [(row.outcome, row.blind) for row in site.table(tables.reviews)] == [("refer", True), ("no_referral", False)]


@on_sqlite
def test_a_study_leaves_the_sample_with_age_or_a_later_visit(site, visitor):
    site.configure(review={"blind_share": 1})
    revisited, old, new = site.add(day=days_ago(3)), site.add(patient_id="OLD"), site.add()
    site.run()
    site.execute(
        update(tables.studies).where(tables.studies.c.patient_id == "OLD").values(found_at=tables.now() - timedelta(31))
    )
    reader = visitor()
    assert ["Blind read" in reader.open(each).text for each in (revisited, old, new)] == [False, False, True]


def test_the_sample_is_the_share_that_was_asked_for(site):
    site.run()
    cleared = {"outcome": "no_referral", "reasons": [], "due": False, "judged_at": tables.now()}
    with Database(site.settings) as database, database.writing() as connection:
        connection.execute(
            insert(tables.studies), [{"id": 2_000_000_000 + n, "study_uid": f"1.{n}", **cleared} for n in range(2000)]
        )
        drawn = connection.scalars(select(tables.studies.c.id).where(blind_sample(connection, 0.05).condition)).all()
    assert len(drawn) == pytest.approx(100, abs=4)
