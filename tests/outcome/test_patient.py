from dataclasses import replace
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from screening.outcome.patient import MOST_SPELLINGS, names_several_patients, patient_keys, same_patient
from screening.results import Identity

PATIENT = Identity("7", "NORTH", "Test^Zoë", date(1960, 1, 1), "F")
people = st.builds(
    Identity,
    st.just("0000"),
    st.just(""),
    st.sampled_from(["", "Test", "Test^Anna", "TEST^ANNA^M", "Wed^Anna", "Test^Boris"]),
    st.sampled_from([None, date(1960, 1, 1), date(1970, 1, 1)]),
    st.sampled_from(["", "F", "M", "O"]),
)


@pytest.mark.parametrize(
    ("change", "several"),
    [
        ({"patient_id": "8"}, True),
        ({"patient_id": ""}, True),
        ({"issuer": "SOUTH"}, True),
        ({"patient_name": "Other^Zoë"}, True),
        ({"birth_date": date(1961, 1, 1)}, True),
        ({"sex": "M"}, True),
        ({"issuer": "", "patient_name": "", "birth_date": None, "sex": ""}, False),
        ({"patient_name": "TEST ZOE^^^=試験"}, False),
    ],
)
def test_when_one_studys_headers_name_different_patients(change, several):
    assert names_several_patients([PATIENT, replace(PATIENT, **change)]) == several


@pytest.mark.parametrize(
    ("change", "same"),
    [
        ({"patient_name": "ZOE TEST", "birth_date": None, "sex": "O"}, True),
        ({"patient_name": "Test^Zoe^Maria^Dr"}, True),
        ({"patient_name": "Married^Zoë"}, True),
        ({"patient_name": "Married^Zoë", "birth_date": None}, False),
        ({"patient_name": "Test^Twin"}, False),
        ({"birth_date": date(1961, 1, 1)}, False),
        ({"sex": "M"}, False),
        ({"issuer": ""}, False),
    ],
)
def test_when_two_visits_are_one_patients(change, same):
    assert same_patient(PATIENT, replace(PATIENT, **change)) == same


@given(st.sets(people, min_size=1, max_size=6))
def test_one_key_never_covers_two_headers_that_contradict_each_other(headers):
    keys = patient_keys(headers)
    assert all(same_patient(one, other) for one in headers for other in headers if keys[one] == keys[other])
    if all(same_patient(one, other) for one in headers for other in headers):
        assert len(set(keys.values())) == 1


def test_a_header_that_could_be_either_of_two_peoples_is_joined_to_neither():
    anna, boris, blank = (Identity("0000", "", name) for name in ("Test^Anna", "Test^Boris", ""))
    assert len(set(patient_keys([anna, blank]).values())) == 1
    assert len(set(patient_keys([anna, boris, blank]).values())) == 3


def test_a_placeholder_id_joins_no_two_spellings():
    crowd = [Identity("0000", "", f"Test^Anna{'^' * count}") for count in range(MOST_SPELLINGS + 1)]
    assert len(set(patient_keys(crowd).values())) == len(crowd)
