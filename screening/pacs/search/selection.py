"""Which instances are screened: one set of rules for query answers and for retrieved headers."""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from fnmatch import fnmatchcase

from pydicom import Dataset

from screening.dates import dicom_date
from screening.pacs import classes
from screening.pacs.search.rows import Row, row_of
from screening.results import Reason
from screening.settings.pacs import SelectSettings

_OWN_MANUFACTURER = "screening"
_OTHER_MODALITIES = ("OT", "SC")
_UNITS_A_YEAR = {"D": 365.25, "W": 52.18, "M": 12, "Y": 1, "": 1}


class SelectRule(StrEnum):
    """A rule that leaves photographs out. Its value is the key in `[select]` that changes it."""

    MIN_AGE = "min_age"
    MAX_AGE = "max_age"
    STATIONS = "stations"
    INSTITUTIONS = "institutions"
    DESCRIPTIONS = "descriptions"
    EXCLUDE_DESCRIPTIONS = "exclude_descriptions"
    VL_PHOTOGRAPHIC = "vl_photographic"
    SECONDARY_CAPTURE = "secondary_capture"
    MODALITIES = "modalities"

    @property
    def words(self) -> str:
        """What is the matter with the study, in a few words."""
        return _RULES[self][1]

    @property
    def reason(self) -> Reason:
        return Reason(_RULES[self][0], f"This site does not screen it: {self.words}.")


_RULES = {
    SelectRule.MIN_AGE: ("age_not_selected", "the patient is too young"),
    SelectRule.MAX_AGE: ("age_not_selected", "the patient is too old"),
    SelectRule.STATIONS: ("station_not_selected", "another station"),
    SelectRule.INSTITUTIONS: ("institution_not_selected", "another institution"),
    SelectRule.DESCRIPTIONS: ("description_not_selected", "another description"),
    SelectRule.EXCLUDE_DESCRIPTIONS: ("description_excluded", "an excluded description"),
    SelectRule.VL_PHOTOGRAPHIC: ("class_not_selected", "stored as VL Photographic"),
    SelectRule.SECONDARY_CAPTURE: ("class_not_selected", "stored as Secondary Capture"),
    SelectRule.MODALITIES: ("modality_not_selected", "another modality"),
}


def skip_reason(dataset: Dataset, select: SelectSettings) -> Reason | None:
    """Why a retrieved object is not screened, if it is not."""
    row = row_of(dataset)
    if row.get("SOPClassUID") in classes.WIDE_FIELD:
        return Reason("wide_field", "Wide-field photographs are not screened.")
    if _may_be_photograph(row):
        rule = rule_against(row, select, final=True)
        return rule.reason if rule else None
    if row.get("Manufacturer") == _OWN_MANUFACTURER:
        return Reason("own_result", "This object is a result of screening.")
    return Reason("not_a_photograph", "This kind of object is not a photograph.")


def may_be_selected(row: Row, select: SelectSettings) -> bool:
    """Whether to retrieve. Archives omit optional keys, so whatever a query leaves open is left to the header.

    Wide-field photographs are retrieved, so that the patient is on record as not screened.
    """
    return _may_be_photograph(row) and rule_against(row, select) is None


def rule_against(row: Row, select: SelectSettings, final: bool = False) -> SelectRule | None:
    """The rule that leaves a photograph out, if one does. A row that is not `final` may lack values."""
    if not _may_be_photograph(row):
        return None
    station = [row.get("StationName", "")]
    for rule, sop_classes, choice in (
        (SelectRule.VL_PHOTOGRAPHIC, classes.VL_PHOTOGRAPHIC, select.vl_photographic),
        (SelectRule.SECONDARY_CAPTURE, classes.SECONDARY_CAPTURE, select.secondary_capture),
    ):
        if row.get("SOPClassUID") in sop_classes and not (
            choice is True or (choice and _passes(station, choice, final))
        ):
            return rule
    age = age_in_years(row)
    if age is not None and age < select.min_age:
        return SelectRule.MIN_AGE
    if age is not None and select.max_age is not None and age > select.max_age:
        return SelectRule.MAX_AGE
    descriptions = [row.get(key, "") for key in ("StudyDescription", "SeriesDescription")]
    for rule, values, patterns in (
        (SelectRule.STATIONS, station, select.stations),
        (SelectRule.INSTITUTIONS, [row.get("InstitutionName", "")], select.institutions),
        (SelectRule.DESCRIPTIONS, descriptions, select.descriptions),
    ):
        if patterns and not _passes(values, patterns, final):
            return rule
    is_excluded = any(matches(value, select.exclude_descriptions) for value in descriptions if value)
    return SelectRule.EXCLUDE_DESCRIPTIONS if is_excluded else None


def searched_modalities(select: SelectSettings) -> tuple[str, ...]:
    """The modalities that are screened, or none for all. Some cameras label their photographs XC."""
    if select.modalities is not None:
        return select.modalities
    return ("OP", "XC", *(_OTHER_MODALITIES if select.vl_photographic or select.secondary_capture else ()))


def further_modalities(select: SelectSettings) -> tuple[str, ...]:
    """Modalities under which photographs are sometimes filed. Only an instance of a photograph's class counts there."""
    further = () if select.modalities is not None else (*_OTHER_MODALITIES, "OPT")
    return tuple(each for each in further if each not in searched_modalities(select))


def age_in_years(row: Row) -> int | None:
    """The age on the day of the study. A birth on or after that day is a placeholder, and so is an age of zero."""
    born, studied = dicom_date(row.get("PatientBirthDate", "")), dicom_date(row.get("StudyDate", ""))
    if born and studied and born < studied:
        return studied.year - born.year - ((studied.month, studied.day) < (born.month, born.day))
    match = re.fullmatch(r"(\d{1,3})([DWMY]?)", row.get("PatientAge", "").upper())
    return int(int(match[1]) / _UNITS_A_YEAR[match[2]]) if match and int(match[1]) else None


def matches(value: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(value.casefold(), pattern.casefold().replace("[", "[[]")) for pattern in patterns)


def _may_be_photograph(row: Row) -> bool:
    return "SOPClassUID" not in row or row["SOPClassUID"] in classes.PHOTOGRAPHS


def _passes(values: Sequence[str], patterns: Sequence[str], final: bool) -> bool:
    # Query answers drop or replace letters beyond ASCII, so a pattern that could match one waits for the header.
    unsure = not all(values) or any("?" in pattern or not pattern.isascii() for pattern in patterns)
    return (unsure and not final) or any(matches(value, patterns) for value in values)
