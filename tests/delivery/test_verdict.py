from dataclasses import replace
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from screening.delivery.verdict import decide, names_several_patients
from screening.results import Eye, Identity
from screening.settings.analysis import ReferralSettings
from screening.store.photographs import Finding, ModelProvenance, StudyImage, StudyRecord
from tests.support.shapes import THRESHOLDS, measured

PATIENT = Identity("7", "NORTH", "Test^Person", date(1960, 1, 1))
RESULTS = [measured(eye, vcdr) for eye in Eye for vcdr in (0.3, 0.8)]


@pytest.mark.parametrize(
    ("change", "several"),
    [
        ({"patient_id": "8"}, True),
        ({"patient_id": ""}, True),
        ({"issuer": "SOUTH"}, True),
        ({"patient_name": "Other^Person"}, True),
        ({"birth_date": date(1961, 1, 1)}, True),
        ({"issuer": "", "patient_name": "", "birth_date": None}, False),
        ({"patient_name": "TEST PERSON^^^=試験"}, False),
    ],
)
def test_when_two_headers_name_different_patients(change, several):
    assert names_several_patients([PATIENT, replace(PATIENT, **change)]) == several


@given(st.lists(st.tuples(st.sampled_from("78"), st.sampled_from(RESULTS)), min_size=1, max_size=5))
def test_a_verdict_never_shows_one_patient_another_ones_eye(pairs):
    judge = ModelProvenance("model", "hash", THRESHOLDS)
    images = [StudyImage("1", replace(PATIENT, patient_id=who), b"", Finding(result)) for who, result in pairs]
    verdict = decide(StudyRecord(1, 0, True, Identity(study_uid="1"), tuple(images)), ReferralSettings(), judge)
    assert all(image.identity == verdict.identity for image in verdict.images)
    if len({who for who, _ in pairs}) > 1:
        assert (verdict.study.outcome, verdict.identity.patient_name) == ("incomplete", "")
