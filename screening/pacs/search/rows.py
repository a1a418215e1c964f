"""Query answers and headers as plain text, so that every protocol is searched and selected alike."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Literal

from pydicom import Dataset
from pydicom.tag import Tag

from screening.imaging.decode import header

Row = Mapping[str, str]
"""Values by DICOM keyword. What is absent or empty is left out."""
Level = Literal["STUDY", "SERIES", "IMAGE"]

UID_KEYS: dict[Level, str] = {"STUDY": "StudyInstanceUID", "SERIES": "SeriesInstanceUID", "IMAGE": "SOPInstanceUID"}
PATIENT_KEYS = ("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber", "StudyDate")
"""They only show that a study was corrected. Queries mangle names, so identity comes from the retrieved object."""
RETURN_KEYS: dict[Level, tuple[str, ...]] = {
    "STUDY": (
        "StudyInstanceUID",
        *PATIENT_KEYS,
        "StudyDescription",
        "NumberOfStudyRelatedSeries",
        "NumberOfStudyRelatedInstances",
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
ALL_INSTANCE_KEYS = (
    *UID_KEYS.values(),
    "PatientID",
    "SOPClassUID",
    "Modality",
    "SeriesDescription",
    "StationName",
    "InstitutionName",
)
"""What is asked of instances that are not listed by way of their series."""
HEADER_KEYS = (*(key for keys in RETURN_KEYS.values() for key in keys), "PatientAge", "StudyTime", "Manufacturer")
MAX_ROWS = 100_000
SMALLEST_SILENT_CAP = 3
_tag = cache(Tag)


@dataclass(frozen=True)
class Query:
    """One C-FIND or QIDO-RS search. Several values of a key are joined by backslashes."""

    level: Level
    keys: Row
    returned: tuple[str, ...] = ()
    """The keys to return, if not the level's usual ones."""
    most: int = MAX_ROWS
    """An answer is cut off at about this length, and treated as capped."""

    @property
    def return_keys(self) -> tuple[str, ...]:
        return self.returned or RETURN_KEYS[self.level]


@dataclass(frozen=True)
class Answer:
    """The matches of a query. `cut` is what the archive said, if it said that these are not all the matches."""

    rows: tuple[Row, ...]
    cut: str | None = None


Search = Callable[[Query], Answer]


def row_of(dataset: Dataset, keywords: Iterable[str] = HEADER_KEYS) -> Row:
    return {keyword: text for keyword in keywords if (text := _text(dataset, keyword))}


def _text(dataset: Dataset, keyword: str) -> str:
    """A value as text. Plain ASCII is taken as it is, since pydicom's conversion is a third of a long list's cost."""
    raw = getattr(dataset.get_item(_tag(keyword), keep_deferred=True), "value", b"")
    if isinstance(raw, bytes) and raw.isascii() and b"\x1b" not in raw and b"\\" not in raw:
        return raw.decode().strip(" \0")
    return header.text(dataset, keyword)


def number_of(text: str | None) -> int | None:
    return int(text) if text and re.fullmatch(r"\+?\d{1,12}", text) else None


def is_uid(text: str) -> bool:
    """Whether text can be a UID: looser than the standard, as devices are, but never a wildcard, a list or a path."""
    return re.fullmatch(r"\w[\w.-]{0,63}", text, re.ASCII) is not None
