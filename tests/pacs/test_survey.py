"""The search for studies, against every kind of cap that an archive might have."""

from datetime import timedelta
from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from screening.errors import ArchiveError
from screening.pacs.archive import ALL_DAYS, StandIn
from screening.pacs.search.rows import UID_KEYS, Answer
from screening.pacs.search.survey import QuerySurvey
from screening.settings.pacs import SelectSettings
from tests.pacs.studies import DAY, WEEK, surveyed


def instance(study, number=1, *, day=0, time="090000", patient=None, **more):
    row = {
        "StudyInstanceUID": f"1.{study}",
        "SeriesInstanceUID": f"1.{study}.1",
        "SOPInstanceUID": f"1.{study}.1.{number}",
        "InstanceNumber": str(number),
        "StudyDate": "" if day is None else f"{DAY + timedelta(day):%Y%m%d}",
        "StudyTime": time,
        "PatientID": f"P{study}" if patient is None else patient,
        **more,
    }
    return {key: value for key, value in row.items() if value}


class Table:
    """An archive's index. It gives `cap` matches and is silent, gives them and says so, or refuses to give any."""

    def __init__(self, rows, cap=None, manner="silent", *, ignores=(), empty_matches=False, any_case=False):
        self.rows, self.cap, self.manner = rows, cap, manner
        self.ignores, self.empty_matches, self.any_case = {"ModalitiesInStudy", *ignores}, empty_matches, any_case
        self.asked = 0

    def __call__(self, query):
        level, keys = query.level, query.keys
        self.asked += 1
        assert self.asked < 20_000
        matches = {
            row[UID_KEYS[level]]: {key: row[key] for key in query.return_keys if key in row}
            for row in self.rows
            if all(self.matches(key, row.get(key, ""), keys[key]) for key in keys.keys() - self.ignores)
        }
        rows = tuple(matches.values())
        if self.cap is None or len(rows) <= self.cap:
            return Answer(rows)
        return Answer(() if self.manner == "refuses" else rows[: self.cap], None if self.manner == "silent" else "cut")

    def matches(self, key, value, wanted):
        if not value:
            return self.empty_matches
        if key in ("StudyDate", "StudyTime"):
            first, last = wanted.split("-")
            return first <= value <= last
        if key.endswith("UID"):
            return value in wanted.split("\\")
        return fnmatchcase(value.lower(), wanted.lower()) if self.any_case else fnmatchcase(value, wanted)


def survey(table, limit=5000, longest=0):
    return QuerySurvey(table, SelectSettings(modalities=["OP"]), limit, longest)


def search(table):
    return sorted(ref.instance_uid for study in surveyed(survey(table)) for ref in study.instances)


def listed(listing):
    return sorted(f"{uid}.1.1" for uid in listing.studies)


def uids(rows):
    return sorted(row["SOPInstanceUID"] for row in rows)


@given(
    st.lists(
        st.tuples(
            st.sampled_from([None, -9, -3, 0, 0, 0, 1, 3, 4]),
            st.sampled_from(["", "000000", "090000", "115959.5", "120000", "235959.999"]),
        ),
        max_size=25,
    ),
    st.sampled_from(["{}", "MRN{:04}", "{}-a", "{:x}"]),
    st.integers(3, 8),
    st.sampled_from(["silent", "says"]),
    st.fixed_dictionaries({"empty_matches": st.booleans(), "any_case": st.booleans()}),
    st.sampled_from([(), ["StudyTime"]]),
)
def test_every_study_in_range_is_found_once(studies, form, cap, manner, quirks, ignores):
    rows = [instance(n, day=day, time=time, patient=form.format(n)) for n, (day, time) in enumerate(studies)]
    wanted = [row for row, (day, _) in zip(rows, studies, strict=True) if day is None or abs(day) <= 3]
    assert search(Table(rows, cap, manner, ignores=ignores, **quirks)) == uids(wanted)


@given(
    st.lists(st.tuples(st.integers(-1, 1), st.integers(0, 2359)), max_size=20, unique=True),
    st.sampled_from(["silent", "says", "refuses"]),
    st.sampled_from(["", "ONE", "山田"]),
)
def test_times_alone_are_enough(studies, manner, patient):
    rows = [
        instance(n, day=day, time=f"{time // 100:02}{time % 100 // 2:02}{time % 2:02}", patient=patient)
        for n, (day, time) in enumerate(studies)
    ]
    listing = survey(Table(rows, 4, manner)).studies(WEEK)
    assert (listed(listing), listing.gap) == (uids(rows), None)


def test_an_archive_without_a_cap_is_not_pestered():
    table = Table([instance(study, day=study % 20 - 10) for study in range(100)])
    assert len(search(table)) == 35
    assert table.asked <= 2 * 35 + 12


def test_what_cannot_be_split_is_an_error_after_the_rest_is_given():
    rows = [*(instance(study, time="", patient="ONE") for study in range(6)), instance(9, day=1)]
    given_out = []
    with pytest.raises(ArchiveError, match="raise its limit"):
        for study in surveyed(survey(Table(rows, 4, "says"))):
            given_out.append(study.study_uid)
    assert "1.9" in given_out


def test_a_silent_cap_that_has_shown_itself_is_not_forgiven_where_nothing_splits():
    rows = [instance(9, day=-1), *(instance(study, time="", patient="") for study in range(6))]
    with pytest.raises(ArchiveError, match="raise its limit"):
        search(Table(rows, 4))


@pytest.mark.parametrize(("manner", "count"), [("silent", "9"), ("says", "9"), ("says", ""), ("refuses", "9")])
def test_a_capped_series_is_listed_by_instance_number(manner, count):
    rows = [instance(1, number, NumberOfSeriesRelatedInstances=count) for number in (5, 9, 3, 1, 2, 4, 20, 35, 8)]
    assert search(Table(rows, 4, manner)) == uids(rows)


@pytest.mark.parametrize(("manner", "count"), [("silent", "6"), ("says", "")])
@pytest.mark.parametrize(("number", "ignores"), [("1", ()), ("", ()), ("1", ["InstanceNumber"])])
def test_a_study_that_is_listed_in_part_is_withheld(manner, count, number, ignores):
    rows = [instance(1, n, InstanceNumber=number, NumberOfSeriesRelatedInstances=count) for n in range(6)]
    studies = surveyed(survey(Table([*rows, instance(2)], 4, manner, ignores=ignores)))
    assert next(studies).study_uid == "1.2"
    with pytest.raises(ArchiveError, match=r"only some of the series or images .* 1\.1\."):
        next(studies)


def test_a_stale_count_is_no_cap():
    rows = [instance(1, NumberOfSeriesRelatedInstances="2", NumberOfStudyRelatedSeries="3")]
    assert search(Table(rows)) == uids(rows)


def test_a_stale_count_is_cleared_by_a_longer_answer_later_on():
    rows = [instance(1, n, NumberOfSeriesRelatedInstances="4") for n in range(3)] + [instance(2, n) for n in range(4)]
    assert search(Table(rows)) == uids(rows)


def test_an_archive_that_lists_no_images_is_no_quiet_night():
    table = Table([instance(1)])
    with pytest.raises(ArchiveError, match="only some of the series or images"):
        search(lambda query: Answer(()) if query.level == "IMAGE" else table(query))


def test_a_large_archive_is_not_listed_whole_for_the_sake_of_undated_studies():
    table = Table([*(instance(study, day=-99) for study in range(400)), instance(999)], 10)
    assert "undated_search_limit" in survey(table, limit=30).studies(None).gap
    assert table.asked < 30


def test_undated_studies_beyond_a_silent_cap_that_only_dates_reveal_are_admitted_to():
    table = Table([*(instance(study, day=study, patient="") for study in range(6)), instance(9, day=None)], 4)
    assert survey(lambda query: Answer(()) if "PatientID" in query.keys else table(query)).studies(None).gap


@pytest.mark.parametrize("refusal", [Answer(()), Answer((), "HTTP 400")])
@pytest.mark.parametrize("cap", [None, 4])
def test_a_refused_check_discards_nothing(refusal, cap):
    rows = [instance(study) for study in range(6)]
    table = Table(rows, cap, "says")
    listing = survey(lambda query: refusal if query.keys.keys() & {"PatientID", "StudyTime"} else table(query)).studies(
        WEEK
    )
    assert (listed(listing), bool(listing.gap)) == (uids(rows[:cap]), bool(cap))


def test_an_answer_shorter_than_an_earlier_nights_is_not_asked_for_again():
    table = Table([instance(study, day=study % 3) for study in range(50)])
    assert (len(survey(table, longest=51).studies(ALL_DAYS).studies), table.asked) == (50, 1)


def counted(study, numbers, count, **more):
    return [instance(study, n, NumberOfStudyRelatedInstances=str(count), Modality="OP", **more) for n in numbers]


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(-1, 1)), max_size=12), st.sampled_from([None, 13, 20]))
def test_studies_listed_together_are_whole_or_listed_again(studies, cap):
    rows = [
        row
        for study, (size, error) in enumerate(studies)
        for row in counted(study, range(size), size + error * (cap is None))
    ]
    assert search(Table(rows, cap)) == uids(rows)


def test_a_hundred_studies_cost_one_query():
    table = Table([row for study in range(100) for row in counted(study, (1, 2), 2)])
    opened = survey(table, longest=101)
    assert len([*opened.contents([*opened.studies(WEEK).studies.values()])]) == 100
    assert table.asked == 2


def test_one_uid_in_two_series_or_for_two_patients_is_a_fault_of_the_study():
    in_two_series = [instance(1), instance(1, SeriesInstanceUID="1.1.2")]
    (study,) = surveyed(survey(Table(in_two_series)))
    assert StandIn.of(study.instances[-1]) == StandIn.AMBIGUOUS

    table = Table([instance(1)])
    two = Answer((instance(1), instance(1, patient="ANOTHER")))
    (study,) = surveyed(survey(lambda query: two if query.level == "STUDY" else table(query)))
    assert StandIn.of(study.instances[-1]) == StandIn.AMBIGUOUS
