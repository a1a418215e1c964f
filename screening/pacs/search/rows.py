"""Query answers and headers as plain text, so that every protocol is searched and selected alike."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from pydicom import Dataset

from screening.imaging.decode import header

Row = Mapping[str, str]
"""Values by DICOM keyword. What is absent or empty is left out."""
Level = Literal["STUDY", "SERIES", "IMAGE"]

UID_KEYS: dict[Level, str] = {"STUDY": "StudyInstanceUID", "SERIES": "SeriesInstanceUID", "IMAGE": "SOPInstanceUID"}
# Names are never asked for: query answers mangle them, and identity comes from the retrieved object.
RETURN_KEYS: dict[Level, tuple[str, ...]] = {
    "STUDY": (
        "StudyInstanceUID",
        "StudyDate",
        "StudyDescription",
        "PatientID",
        "PatientBirthDate",
        "PatientAge",
        "NumberOfStudyRelatedSeries",
    ),
    "SERIES": (
        "SeriesInstanceUID",
        "Modality",
        "SeriesNumber",
        "SeriesDescription",
        "StationName",
        "InstitutionName",
        "NumberOfSeriesRelatedInstances",
    ),
    "IMAGE": ("SOPInstanceUID", "SOPClassUID", "InstanceNumber"),
}
HEADER_KEYS = (*(key for keys in RETURN_KEYS.values() for key in keys), "StudyTime", "Manufacturer")
MAX_ROWS = 20_000
"""An answer is cut off here and treated as capped."""


@dataclass(frozen=True)
class Answer:
    """`cut` is what the archive said, if it said that these are not all the matches."""

    rows: tuple[Row, ...]
    cut: str | None = None


def row_of(dataset: Dataset, keywords: Iterable[str] = HEADER_KEYS) -> Row:
    return {keyword: text for keyword in keywords if (text := header.text(dataset, keyword))}


def number_of(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch(r"\+?\d{1,12}", text) else None


def is_uid(text: str) -> bool:
    """Looser than the standard, as devices are, but never a wildcard, a list or a path."""
    return re.fullmatch(r"\w[\w.-]{0,63}", text, re.ASCII) is not None
