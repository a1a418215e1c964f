"""Which instances are screened: one set of rules for query answers and for retrieved headers."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from pydicom import Dataset

from screening.dates import dicom_date
from screening.pacs import classes
from screening.pacs.search.rows import Row, row_of
from screening.results import Reason
from screening.settings.pacs import SelectSettings

_OWN_MANUFACTURER = "screening"
_UNITS_A_YEAR = {"D": 365.25, "W": 52.18, "M": 12, "Y": 1, "": 1}


def skip_reason(dataset: Dataset, select: SelectSettings) -> Reason | None:
    """Why a retrieved object is not screened, if it is not."""
    return _reason(row_of(dataset), select, final=True)


def may_be_selected(row: Row, select: SelectSettings) -> bool:
    """Whether to retrieve. Archives omit optional keys, so whatever a query leaves open is left to the header."""
    return _reason(row, select, final=False) is None


def searched_modalities(select: SelectSettings) -> tuple[str, ...]:
    """Empty for all. XC is always among the defaults, as some cameras label their photographs so."""
    if select.modalities is not None:
        return select.modalities
    return ("OP", "XC", "OT", "SC") if select.vl_photographic or select.secondary_capture else ("OP", "XC")


def age_in_years(row: Row) -> int | None:
    """On the day of the study. A birth on or after that day is a placeholder, and so is an age of zero."""
    born, studied = dicom_date(row.get("PatientBirthDate", "")), dicom_date(row.get("StudyDate", ""))
    if born and studied and born < studied:
        return studied.year - born.year - ((studied.month, studied.day) < (born.month, born.day))
    match = re.fullmatch(r"(\d{1,3})([DWMY]?)", row.get("PatientAge", "").upper())
    return int(int(match[1]) / _UNITS_A_YEAR[match[2]]) if match and int(match[1]) else None


def matches(value: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(value.casefold(), pattern.casefold().replace("[", "[[]")) for pattern in patterns)


def _reason(row: Row, select: SelectSettings, final: bool) -> Reason | None:
    if reason := _class_reason(row, select, final):
        return reason
    age = age_in_years(row)
    if age is not None and (age < select.min_age or (select.max_age is not None and age > select.max_age)):
        return Reason("age_not_selected", "The patient's age is outside the range that this site screens.")
    descriptions = ("StudyDescription", "SeriesDescription")
    for name, keys, patterns in (
        ("station", ("StationName",), select.stations),
        ("institution", ("InstitutionName",), select.institutions),
        ("description", descriptions, select.descriptions),
    ):
        if patterns and not _passes([row.get(key, "") for key in keys], patterns, final):
            return Reason(f"{name}_not_selected", f"The {name} is not among those that this site screens.")
    if any(matches(row[key], select.exclude_descriptions) for key in descriptions if key in row):
        return Reason("description_excluded", "The description is among those that this site does not screen.")
    return None


def _class_reason(row: Row, select: SelectSettings, final: bool) -> Reason | None:
    sop_class = row.get("SOPClassUID")
    if sop_class is None or sop_class in classes.OPHTHALMIC:
        return None
    if sop_class in classes.WIDE_FIELD:
        # Retrieved all the same, so that the patient is on record as not screened.
        return Reason("wide_field", "Wide-field photographs are not screened.") if final else None
    for name, sop_classes, choice in (
        ("VL Photographic", classes.VL_PHOTOGRAPHIC, select.vl_photographic),
        ("Secondary Capture", classes.SECONDARY_CAPTURE, select.secondary_capture),
    ):
        if sop_class in sop_classes:
            if choice is True or (choice and _passes([row.get("StationName", "")], choice, final)):
                return None
            return Reason("class_not_selected", f"This site does not screen {name} objects from this station.")
    if row.get("Manufacturer") == _OWN_MANUFACTURER:
        return Reason("own_result", "This object is a result of screening.")
    return Reason("not_a_photograph", "This kind of object is not a photograph.")


def _passes(values: Sequence[str], patterns: Sequence[str], final: bool) -> bool:
    # Query answers drop or replace letters beyond ASCII, so a pattern that could match one waits for the header.
    unsure = not all(values) or any("?" in pattern or not pattern.isascii() for pattern in patterns)
    return (unsure and not final) or any(matches(value, patterns) for value in values)
