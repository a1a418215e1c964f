from datetime import date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from screening.dates import DateOrder
from screening.diagnosis import Diagnosis
from screening.errors import UsageError
from screening.programme.matching import match_rows
from screening.programme.sheet import Obstacle, SheetRow, read_sheet
from screening.store.diagnoses import PatientStudy

TODAY = date(2026, 6, 1)
GLAUCOMA, SUSPECT, OHT, HEALTHY = Diagnosis


def read(tmp_path, text, **options):
    (tmp_path / "clinic.csv").write_text(text)
    return read_sheet(tmp_path / "clinic.csv", TODAY, **options)


def test_a_clinics_workbook(tmp_path):
    book = Workbook()
    for cells in (
        ["Glaucoma clinic, spring"],
        [],
        ["ID", "Patient ID", "Patient", "Eye", "Diagnosis", "Clinic date"],
        [1, 123, "Test", "RE", "POAG", datetime(2026, 3, 4)],
        [2, "00124", "Test", "OU", "OHT", "31/03/2026"],
        [3, 125, "Test", None, "NTG LE", "03/04/2026"],
        [4, 126, "Test", "OS", None, None],
    ):
        book.active.append(cells)
    book.save(tmp_path / "clinic.xlsx")
    sheet = read_sheet(tmp_path / "clinic.xlsx", TODAY)
    assert sheet.rows == [
        SheetRow(4, "123", {"R": GLAUCOMA}, date(2026, 3, 4)),
        SheetRow(5, "00124", {"R": OHT, "L": OHT}, date(2026, 3, 31)),
        SheetRow(6, "125", {"L": GLAUCOMA}, date(2026, 4, 3)),
    ]
    assert (sheet.unused, sheet.blank, sheet.problems) == (["ID", "Patient"], 1, [])


def test_a_column_for_each_eye(tmp_path):
    (row,) = read(tmp_path, "MRN;Diagnosis OD;LE\n'007;suspect;normal\n").rows
    assert (row.patient_id, row.diagnoses) == ("007", {"R": SUSPECT, "L": HEALTHY})


@pytest.mark.parametrize(
    ("row", "obstacle", "words"),
    [
        ("1,R,cataract,", Obstacle.NOT_UNDERSTOOD, "'cataract' is no known diagnosis"),
        ("1,X,POAG,", Obstacle.NOT_UNDERSTOOD, "The eye 'X'"),
        ("1,R,POAG LE,", Obstacle.NOT_UNDERSTOOD, "contradict"),
        (",R,POAG,", Obstacle.NOT_UNDERSTOOD, "no patient ID"),
        ("1.23457E+11,R,POAG,", Obstacle.NOT_UNDERSTOOD, "rounded"),
        ("1,R,POAG,46085", Obstacle.NOT_UNDERSTOOD, "count of days"),
        ("1,R,POAG,2027-01-01", Obstacle.NOT_UNDERSTOOD, "has not come yet"),
        ("1,R,POAG,03/04/2026", Obstacle.AMBIGUOUS, "2026-03-04 or 2026-04-03"),
    ],
)
def test_nothing_is_guessed(tmp_path, row, obstacle, words):
    sheet = read(tmp_path, f"Patient ID,Eye,Diagnosis,Date\n{row}\n2,L,normal,\n")
    (problem,) = sheet.problems
    assert (problem.obstacle, problem.line, len(sheet.rows)) == (obstacle, 2, 1)
    assert words in problem.why


def test_the_user_can_settle_the_order_of_dates(tmp_path):
    sheet = read(tmp_path, "Patient ID,Diagnosis,Date\n1,POAG,03/04/2026\n", order=DateOrder.MONTH_FIRST)
    assert sheet.rows[0].day == date(2026, 3, 4)


def test_a_sheet_needs_patients_and_diagnoses(tmp_path):
    with pytest.raises(UsageError, match="`Patient ID` and a `Diagnosis`"):
        read(tmp_path, "Name,Diagnosis\nTest,POAG\n")


def study(number, patient_id, day=1, key=None, issuer="", born=None):
    return PatientStudy(number, key or patient_id, patient_id, issuer, born, date(2026, 3, day))


def row(patient_id, day=None, diagnosis=GLAUCOMA, line=2, **fields):
    return SheetRow(line, patient_id, {"R": diagnosis}, day and date(2026, 3, day), **fields)


BORN = date(1950, 1, 1)
TWO_PEOPLE = [study(1, "7", key="a", issuer="North", born=BORN), study(2, "7", key="b", born=date(1970, 1, 1))]


@pytest.mark.parametrize(
    ("typed", "studies", "expected"),
    [
        (row("123"), [study(1, "00123"), study(2, "1230")], [1]),
        (row("ab 12"), [study(1, "AB12")], [1]),
        (row("123"), [study(1, "00123"), study(2, "123")], Obstacle.AMBIGUOUS),
        (row("00123"), [study(1, "00123"), study(2, "123")], [1]),
        (row("0123"), [study(1, "00123")], Obstacle.UNMATCHED),
        (row("7"), TWO_PEOPLE, Obstacle.AMBIGUOUS),
        (row("7", issuer="north"), TWO_PEOPLE, [1]),
        (row("7", birth_date=BORN), TWO_PEOPLE, [1]),
        (row("7", birth_date=BORN), TWO_PEOPLE[1:], Obstacle.UNMATCHED),
        (row("7", 12), [study(1, "7", 1), study(2, "7", 15)], [2]),
        (row("7", 8), [study(1, "7", 1), study(2, "7", 15)], Obstacle.AMBIGUOUS),
        (row("7"), [study(1, "7", 1), study(2, "7", 15)], Obstacle.AMBIGUOUS),
        (row("7"), [study(1, "7", 1), study(2, "7", 1)], [1, 2]),
        (row("7", 30), [study(1, "7", 1)], Obstacle.UNMATCHED),
    ],
)
def test_a_row_reaches_its_own_patients_nearest_visit_or_none(typed, studies, expected):
    matching = match_rows([typed], studies, within_days=20)
    reached = [each.study_id for each in matching.diagnoses]
    assert (matching.problems[0].obstacle if matching.problems else reached) == expected
    assert not (matching.problems and reached)


def test_the_latest_diagnosis_counts_and_a_contradiction_does_not():
    later = match_rows([row("7", 9, HEALTHY), row("7", 2, SUSPECT, line=3)], [study(1, "7")], 20)
    assert ([each.diagnosis for each in later.diagnoses], later.problems) == ([HEALTHY], [])
    clash = match_rows([row("7", 9, HEALTHY), row("7", None, GLAUCOMA, line=3)], [study(1, "7")], 20)
    assert (clash.diagnoses, [problem.line for problem in clash.problems]) == ([], [2, 3])


IDS = st.text("001", min_size=1, max_size=3)


@given(st.lists(IDS, unique=True, min_size=1), st.booleans())
def test_dropped_zeros_never_give_a_diagnosis_to_someone_else(ids, dropped):
    studies = [study(number, patient_id) for number, patient_id in enumerate(ids)]
    matching = match_rows([row(str(int(ids[0])) if dropped else ids[0])], studies, 20)
    assert {each.study_id for each in matching.diagnoses} <= {0}
