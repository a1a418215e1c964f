"""A clinic's sheet of diagnoses, read row by row. What is not understood is reported and never guessed."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from pathlib import Path

from screening.dates import AmbiguousDateError, DateOrder, date_order, parse_date
from screening.diagnosis import Diagnosis, parse_diagnosis
from screening.errors import UsageError
from screening.results import Eye
from screening.sheets.cells import DIAGNOSIS_HEADERS, EYE_HEADERS, EYE_WORDS, PATIENT_HEADERS, parse_eyes
from screening.sheets.table import Layout, read_table

_QUOTED_LENGTH = 40
_VISITS = ("diagnosis", "clinic", "visit", "exam", "examination", "appointment", "clinic visit", "assessment")
_DIAGNOSIS_COLUMNS: dict[str, Eye | None] = {"diagnosis": None, "right eye": Eye.RIGHT, "left eye": Eye.LEFT}


def _headers_of(eye: Eye) -> list[str]:
    forms = ("{eye} {diagnosis}", "{diagnosis} {eye}")
    both = (form.format(eye=e, diagnosis=d) for form in forms for e in EYE_WORDS[eye] for d in DIAGNOSIS_HEADERS)
    return [*(word for word in EYE_WORDS[eye] if len(word) > 1), *both]


_LAYOUT = Layout(
    {
        "patient": PATIENT_HEADERS,
        "issuer": ("issuer", "issuer of patient id"),
        "birth date": ("birth date", "date of birth", "dob", "born"),
        "eye": EYE_HEADERS,
        "date": (
            *("date", "date seen", "seen on", "diagnosed on", "date diagnosed"),
            *(form.format(visit) for visit in _VISITS for form in ("{} date", "date of {}")),
        ),
        "diagnosis": DIAGNOSIS_HEADERS,
        "right eye": _headers_of(Eye.RIGHT),
        "left eye": _headers_of(Eye.LEFT),
    },
    required=[{"patient"}, _DIAGNOSIS_COLUMNS],
    lacking="no header with both a `Patient ID` and a `Diagnosis` column",
    # Beside the hospital's ID, these are the row's number, the patient's name and an ID that the PACS may lack.
    fallbacks={"patient": ("id", "patient", "nhs number", "nhs no")},
)


class Obstacle(StrEnum):
    """Why a row is not imported."""

    UNMATCHED = "Unmatched"
    AMBIGUOUS = "Ambiguous"
    NOT_UNDERSTOOD = "Not understood"


@dataclass(frozen=True)
class Problem:
    """A row that is not imported. It names the patient, so it is for the screen and never for a log."""

    obstacle: Obstacle
    line: int
    patient_id: str
    why: str


@dataclass(frozen=True)
class SheetRow:
    """What one row says. The diagnosis under None is the patient's, where no eye is named."""

    line: int
    patient_id: str
    diagnoses: dict[Eye | None, Diagnosis]
    day: date | None = None
    issuer: str | None = None
    birth_date: date | None = None


@dataclass
class Sheet:
    """A sheet's rows, apart by whether they were understood."""

    used: list[str]
    """The headers of the columns that were read."""
    unused: list[str]
    rows: list[SheetRow] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    blank: int = 0
    """Rows without a diagnosis."""


def read_sheet(path: Path, today: date, order: DateOrder | None = None, title: str | None = None) -> Sheet:
    """Read a CSV file or workbook. Without `order`, a date such as 31/03/2026 settles that of the others."""
    table = read_table(path, _LAYOUT, title)
    sheet = Sheet(list(table.headers.values()), table.unused)
    order = order or date_order(cells.get("date", "") for _, cells in table.rows)
    for line, cells in table.rows:
        if not cells.keys() & _DIAGNOSIS_COLUMNS:
            sheet.blank += 1
            continue
        typed = cells.get("patient", "")
        try:
            day = _day(cells["date"], today, order) if "date" in cells else None
            born = _birth_date(cells.get("birth date", ""), today, order)
            sheet.rows.append(SheetRow(line, _patient_id(typed), _diagnoses(cells), day, cells.get("issuer"), born))
        except AmbiguousDateError as error:
            sheet.problems.append(Problem(Obstacle.AMBIGUOUS, line, typed, f"{error} Or give --date-order."))
        except UsageError as error:
            sheet.problems.append(Problem(Obstacle.NOT_UNDERSTOOD, line, typed, str(error)))
    return sheet


def _patient_id(cell: str) -> str:
    """The ID without what spreadsheets put around it: '007 and ="007" keep zeros, and 7.0 is a number."""
    if not cell:
        raise UsageError("The row has no patient ID.")
    if re.fullmatch(r"\d[.,]\d+[eE]\+\d+", cell):
        raise UsageError("A spreadsheet has rounded this ID. Format its column as text, and export it again.")
    wrapped = re.fullmatch(r"""'(.+)|="(.+)"|(\d+)[.,]0{1,2}""", cell)
    return wrapped[wrapped.lastindex or 0] if wrapped else cell


def _day(cell: str, today: date, order: DateOrder | None) -> date:
    if re.fullmatch(r"\d{5}([.,]\d+)?", cell):
        raise UsageError(f"The date {cell} is a spreadsheet's count of days. Format its column as dates.")
    if (day := parse_date(cell[:_QUOTED_LENGTH], "The date", today, order)) > today:
        raise UsageError(f"The date {day} has not come yet.")
    return day


def _birth_date(cell: str, today: date, order: DateOrder | None) -> date | None:
    """The birth date, if it is beyond doubt. It only checks the ID, so a row can do without it."""
    with suppress(UsageError):
        return _day(cell, today, order) if cell else None
    return None


def _diagnoses(cells: dict[str, str]) -> dict[Eye | None, Diagnosis]:
    named = parse_eyes(cells.get("eye", ""))
    if "eye" in cells and not named:
        raise UsageError(f"The eye {cells['eye'][:_QUOTED_LENGTH]!r} is none of R, L, RE, LE, OD, OS and both.")
    found: dict[Eye | None, Diagnosis] = {}
    for column, own in _DIAGNOSIS_COLUMNS.items():
        if column in cells:
            diagnosis, written = _diagnosis_and_eyes(cells[column])
            sides = {eyes for eyes in (written, (own,) if own else named) if eyes}
            for eye in min(sides, default=(None,)):
                if len(sides) > 1 or found.setdefault(eye, diagnosis) != diagnosis:
                    raise UsageError("The row's cells contradict each other.")
    return found


def _diagnosis_and_eyes(cell: str) -> tuple[Diagnosis, tuple[Eye, ...]]:
    """Read "POAG", and also "POAG RE" or "bilateral POAG"."""
    if diagnosis := parse_diagnosis(cell):
        return diagnosis, ()
    words = re.findall(r"[^\s,:()]+", cell)
    for size in (1, 2):
        for side, rest in ((words[:size], words[size:]), (words[-size:], words[:-size])):
            if (eyes := parse_eyes(" ".join(side))) and (diagnosis := parse_diagnosis(" ".join(rest))):
                return diagnosis, eyes
    raise UsageError(f"{cell[:_QUOTED_LENGTH]!r} is no known diagnosis. Write glaucoma, suspect, OHT or normal.")
