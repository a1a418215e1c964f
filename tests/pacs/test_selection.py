import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid

from screening.pacs.objects import MANUFACTURER
from screening.pacs.search.rows import row_of
from screening.pacs.search.selection import age_in_years, matches, may_be_selected, skip_reason
from screening.settings.pacs import SelectSettings
from tests.pacs.studies import photograph

VL = {"SOPClassUID": uid.VLPhotographicImageStorage}
SC = {"SOPClassUID": uid.SecondaryCaptureImageStorage}
WIDE = {"SOPClassUID": uid.WideFieldOphthalmicPhotography3DCoordinatesImageStorage}
CASES = [
    ({}, {}, None),
    ({"SOPClassUID": uid.OphthalmicPhotography16BitImageStorage}, {}, None),
    (VL, {}, "class_not_selected"),
    (VL, {"vl_photographic": True}, None),
    (SC, {"vl_photographic": True}, "class_not_selected"),
    (SC, {"secondary_capture": ["fun*"]}, None),
    (SC, {"secondary_capture": ["other"]}, "class_not_selected"),
    (WIDE, {}, "wide_field"),
    ({"SOPClassUID": uid.OphthalmicTomographyImageStorage}, {}, "not_a_photograph"),
    ({"SOPClassUID": uid.SegmentationStorage, "Manufacturer": MANUFACTURER}, {}, "own_result"),
    ({"PatientBirthDate": "20080310"}, {}, None),
    ({"PatientBirthDate": "20080311"}, {}, "age_not_selected"),
    ({"PatientBirthDate": "20080311"}, {"min_age": 0}, None),
    ({"PatientBirthDate": ""}, {"min_age": 40, "max_age": 41}, None),
    ({"PatientBirthDate": "", "PatientAge": "012Y"}, {}, "age_not_selected"),
    ({"PatientAge": "012Y"}, {}, None),
    ({}, {"max_age": 75}, None),
    ({}, {"max_age": 74}, "age_not_selected"),
    ({}, {"stations": ["other", "fundus"]}, None),
    ({}, {"stations": ["fund"]}, "station_not_selected"),
    ({"StationName": ""}, {"stations": ["fundus"]}, "station_not_selected"),
    ({"InstitutionName": "Szpital Łódź"}, {"institutions": ["*łódź"]}, None),
    ({"InstitutionName": "Elsewhere"}, {"institutions": ["*łódź"]}, "institution_not_selected"),
    ({"SeriesDescription": "Disc"}, {"descriptions": ["disc"]}, None),
    ({"SeriesDescription": "Disc"}, {"descriptions": ["macula"]}, "description_not_selected"),
    ({"SeriesDescription": "Test card"}, {"exclude_descriptions": ["test*"]}, "description_excluded"),
]


@pytest.mark.parametrize(("attributes", "select", "code"), CASES)
def test_a_header_is_selected_or_skipped_with_a_reason(attributes, select, code):
    reason = skip_reason(photograph(**attributes), SelectSettings(**select))
    assert (reason and reason.code) == code


@given(st.sampled_from([case for case in CASES if case[2] is None]), st.data())
def test_a_query_that_omits_or_mangles_keys_never_loses_a_selected_photograph(case, data):
    row = row_of(photograph(**case[0]))
    # Without its dates, a header that contradicts itself is judged by the age that it states.
    omitted = data.draw(st.sets(st.sampled_from(sorted(row)))) | {"PatientAge"}
    answered = {key: value.encode("ascii", "ignore").decode() for key, value in row.items() if key not in omitted}
    assert may_be_selected(answered, SelectSettings(**case[1]))


def test_wide_field_is_retrieved_so_that_its_skip_is_recorded():
    assert may_be_selected(WIDE, SelectSettings())


@pytest.mark.parametrize(
    ("row", "age"),
    [
        ({"PatientAge": "024Y"}, 24),
        ({"PatientAge": "24"}, 24),
        ({"PatientAge": "030M"}, 2),
        ({"PatientAge": "003W"}, 0),
        ({"PatientAge": "000Y"}, None),
        ({"PatientAge": "old"}, None),
        ({"PatientBirthDate": "20000229", "StudyDate": "20180228"}, 17),
        ({"PatientBirthDate": "20260310", "StudyDate": "20260310"}, None),
        ({"PatientBirthDate": "20500101", "StudyDate": "20260310"}, None),
        ({"PatientBirthDate": "00000000", "StudyDate": "20260310"}, None),
    ],
)
def test_age(row, age):
    assert age_in_years(row) == age


@given(st.text(st.characters(exclude_characters="*?"), min_size=1))
def test_a_pattern_without_wildcards_is_plain_text(text):
    assert matches(text, [text])
    assert not matches(text + "x", [text])
