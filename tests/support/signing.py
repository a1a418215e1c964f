"""Signing a test site's study without the review page."""

from screening.delivery.assessing import sign_study
from screening.outcome.signing import draft
from screening.results import StudyOutcome
from screening.store import tables
from screening.store.assessments import load_assessment
from screening.store.choice import Choice
from screening.store.database import Database
from screening.store.photographs import load_study

READER, READER_ID = "Test R&D Reader", "https://login.test#17"


def sign(site, study, outcome, note="Seen."):
    with Database(site.settings) as database:
        with database.reading() as connection:
            (study_id,) = Choice(study_uids=(study.study_uid,)).study_ids(connection)
            unsigned = draft(load_study(connection, study_id), load_assessment(connection, study_id))
        review = unsigned.review(READER, StudyOutcome(outcome), note, tables.now(), reader_id=READER_ID)
        sign_study(database, site.settings, unsigned, review, "reader1")
