from dataclasses import replace
from datetime import UTC, date, datetime

import pypdfium2 as pdfium
import pytest

from screening.outcome.worklist import Heading
from screening.report.worklist import RunSummary, WorklistRow, WorklistSection, render_worklist
from screening.results import Reason
from screening.settings.report import ReportSettings
from tests.report.cases import BLURRED, CASES, PATIENT
from tests.report.pages import assert_tidy, text_of

CREATED = datetime(2026, 5, 5, 2, 30, tzinfo=UTC)
STUDIES = {"refer": 90, "incomplete": 28, "no_referral": 200, "left_out": 3, "waiting": 0}
RUN = RunSummary(CREATED, date(2026, 5, 1), date(2026, 5, 4), (), STUDIES, {"done": 640, "failed": 2, "waiting": 0})


def row(number, case="refer", causes=(), **changes):
    identity = replace(PATIENT, patient_name=f"Test^Patient {number}")
    reasons, file_name = (*CASES[case]().study.reasons, *causes), "2026-05-04/incomplete_0123456789abcdef.pdf"
    return replace(WorklistRow(number, number % 3, identity, (0.82, None), reasons, None, file_name), **changes)


def section(group, rows):
    return WorklistSection(group, len(rows), rows)


def busy_morning():
    return [
        section(Heading.RETAKE, [row(n, "both ungradable", [BLURRED] * 2) for n in range(90, 116)]),
        section(Heading.CLEARED, [row(116, "no referral")]),
        section(Heading.FAILURE, [row(117, "nothing")]),
        section(Heading.BORDERLINE, [row(n, "asymmetry", held=True) for n in range(30, 90)]),
        section(Heading.LIKELY, [row(n, reader="Test Reader") for n in range(30)]),
    ]


def pages_of(sections, run=RUN, **options):
    return list(pdfium.PdfDocument(render_worklist(sections, run, CREATED, ReportSettings(**options))))


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_118_entries_take_four_tidy_pages_with_the_most_urgent_first(paper):
    pages = pages_of(busy_morning(), paper=paper)
    assert len(pages) == 4
    assert_tidy(pages[0])
    text = " ".join(map(text_of, pages))
    places = [text.index(f"Test, Patient {number} ") for number in (*range(116), 117, 116)]
    assert places == sorted(places)
    headings = [text.index(words) for words in ("Likely glaucoma", "a reader looks first", "Retakes", "new thresholds")]
    assert headings == sorted(headings)
    assert all("vCDR R, L" in text_of(page) for page in pages)


def test_a_row_names_the_rules_briefly_and_says_what_to_retake():
    rows = [row(1, reader="Test Reader", held=True), row(2, "both ungradable", [BLURRED])]
    text = text_of(pages_of([section(Heading.LIKELY, rows)])[0])
    for words in ("Signed by Test Reader. High score. Large cup.", "Held", "Left eye: Ungradable", "out of focus"):
        assert words in text
    assert "incomplete_0123456789abcdef.pdf" in text


def test_a_long_name_is_whole_and_long_reasons_end_in_a_mark():
    identity = replace(
        PATIENT, patient_name="Wolfeschlegelsteinhausen Тест^Maria de la Concepción", patient_id="9" * 30
    )
    long = row(1, identity=identity, reasons=[Reason("reader_note", "Long note, " * 50)])
    (page,) = pages_of([section(Heading.LIKELY, [long])])
    assert_tidy(page)
    assert all(words in text_of(page) for words in ("Wolfeschlegelsteinhausen Тест,", "Concepción", "9" * 30, "[…]"))


def test_a_killed_run_does_not_look_like_a_quiet_night():
    sections = [WorklistSection(group, 0, []) for group in Heading]
    quiet = text_of(pages_of(sections)[0])
    assert "Last run: 05 May 2026 02:30 UTC" in quiet
    assert not any(
        words in quiet for words in ("not finished", "held back", "new thresholds", "under care", "by reason")
    )
    run = replace(RUN, finished_at=None, unscreened=41, not_selected={"under 18": 3}, held=7, days_held=2)
    text = text_of(pages_of(sections, run)[0])
    for words in (
        "has not finished",
        "not screened yet: 41",
        "under 18: 3",
        "reader signs: 7. The oldest has waited 2 d",
    ):
        assert words in text


def test_entries_that_are_not_printed_are_counted():
    assert "499 more are in" in text_of(pages_of([WorklistSection(Heading.RETAKE, 500, [row(1)])])[0])


def test_the_list_is_printed_without_a_logo_that_is_missing_and_says_so(tmp_path):
    (page,) = pages_of([section(Heading.LIKELY, [row(1)])], logo=tmp_path / "gone.png", site_name="Test Clinic")
    assert all(words in text_of(page) for words in ("Test Clinic", "Test, Patient 1", "administrator", "[report] logo"))


def test_names_that_cannot_print_do_not_swell_the_list():
    names = ["Test^Yamada=山田^太郎", "اختبار^مريض"] * 15
    rows = [row(n, identity=replace(PATIENT, patient_name=name)) for n, name in enumerate(names)]
    (page,) = pages_of([section(Heading.LIKELY, rows)])
    assert all(words in text_of(page) for words in ("Test, Yamada", "[U+0627]", "cannot print"))
    assert "[U+5C71]" not in text_of(page)


def test_a_trials_empty_list_says_why_it_is_empty():
    assert "Trial mode" in text_of(pages_of([], replace(RUN, trial=True))[0])
    assert "Trial mode" not in text_of(pages_of([])[0])
