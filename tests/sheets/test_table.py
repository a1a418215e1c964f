import csv
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import Workbook

from screening.errors import UsageError
from screening.sheets.table import Layout, read_table

LAYOUT = Layout({"patient": ["patient id"], "date": ["date"], "note": ["note"]}, [{"patient"}], "no patient column")


def workbook(path, **sheets):
    book = Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_reads_as_its_cells_look(tmp_path):
    rows = [
        ["Clinic list"],
        [],
        [None, "PATIENT-ID", "Date", "Seen by"],
        [None, 123.0, datetime(2026, 3, 4, 9), "x", 1],
    ]
    table = read_table(workbook(tmp_path / "a.xlsx", Notes=[["Read me"]], List=rows), LAYOUT)
    assert table.rows == [(4, {"patient": "123", "date": "2026-03-04"})]
    assert table.unused == ["Seen by", "the sheet Notes"]


def test_one_of_several_fitting_sheets_must_be_chosen(tmp_path):
    path = workbook(tmp_path / "a.xlsx", May=[["Patient ID"], [1]], June=[["Patient ID"], [2]])
    with pytest.raises(UsageError, match="'May', 'June'"):
        read_table(path, LAYOUT)
    assert read_table(path, LAYOUT, "June").rows == [(2, {"patient": "2"})]


@pytest.mark.parametrize("rest", ["2,x\n3,y\n", '2,"x"\n3,y\n', "2,x\n" * 100_000], ids=["plain", "quoted", "long"])
def test_an_open_quote_is_an_error_with_its_line(tmp_path, rest):
    (tmp_path / "a.csv").write_text(f'Patient ID,Note\n0,fine\n1,"tilted disc\n{rest}')
    with pytest.raises(UsageError, match="line 3: a quotation mark"):
        read_table(tmp_path / "a.csv", LAYOUT)


def test_a_file_that_is_no_workbook_is_named(tmp_path):
    (tmp_path / "a.xlsx").write_text("Patient ID\n1\n")
    with pytest.raises(UsageError, match="no xlsx workbook"):
        read_table(tmp_path / "a.xlsx", LAYOUT)


@given(st.lists(st.text(' ,;"\nab\t|', min_size=1), min_size=1, max_size=4), st.sampled_from(",;\t|"))
def test_what_the_csv_module_writes_reads_back(tmp_path_factory, notes, delimiter):
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    with path.open("w", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([("Patient ID", "Note"), *enumerate(notes)])
    assert [cells.get("note", "") for _, cells in read_table(path, LAYOUT).rows] == [note.strip() for note in notes]


def test_ditto_marks_swallow_no_rows(tmp_path):
    (tmp_path / "a.csv").write_text('Patient ID,Date,Note\n1,,seen\n2,,"\n3,,"\n')
    with pytest.raises(UsageError, match="line 3: a quotation mark"):
        read_table(tmp_path / "a.csv", LAYOUT)


def test_a_header_may_be_wrapped_and_hint_at_its_values(tmp_path):
    (tmp_path / "a.csv").write_text('"Patient\nID";Date (dd/mm/yyyy);Note (old)\n1;2;3\n')
    assert read_table(tmp_path / "a.csv", LAYOUT).rows == [(3, {"patient": "1", "date": "2"})]
