"""Tolerant reading of a DICOM header: a missing or malformed value counts as absent."""

import math
from collections.abc import MutableSequence
from datetime import date
from typing import Any

from pydicom import Dataset
from pydicom.errors import BytesLengthException

from screening.dates import dicom_date
from screening.results import Eye, Identity

_RIGHT = {"R", "RIGHT", "OD", "24028007", "G-A100"}
_LEFT = {"L", "LEFT", "OS", "7771000", "G-A101"}
_BOTH = {"B", "BOTH", "OU", "51440002", "G-A102"}


def values(dataset: Dataset, keyword: str) -> list[Any]:
    """Return an attribute's values, or a sequence's items."""
    try:
        value = dataset.get(keyword)
    except (BytesLengthException, NotImplementedError, OSError, OverflowError, TypeError, ValueError):
        return []
    if value is None or value == "":
        return []
    return list(value) if isinstance(value, MutableSequence) else [value]


def texts(dataset: Dataset, keyword: str) -> list[str]:
    return [str(value).strip(" \0") for value in values(dataset, keyword)]


def text(dataset: Dataset, keyword: str) -> str:
    """Return a single value. Its parts are joined again, or a stray backslash could make two IDs one."""
    return "\\".join(texts(dataset, keyword))


def numbers(dataset: Dataset, keyword: str) -> list[float]:
    try:
        found = [float(value.replace(",", ".")) for value in texts(dataset, keyword)]
    except ValueError:
        return []
    return found if all(map(math.isfinite, found)) else []


def integer(dataset: Dataset, keyword: str, default: int = 0) -> int:
    found = numbers(dataset, keyword)
    return int(found[0]) if found else default


def day(dataset: Dataset, keyword: str) -> date | None:
    return dicom_date(text(dataset, keyword))


def items(dataset: Dataset, keyword: str) -> list[Dataset]:
    return [item for item in values(dataset, keyword) if isinstance(item, Dataset)]


def codes(dataset: Dataset, keyword: str) -> set[str]:
    """Return a code sequence's values. SNOMED's old and new ones cannot collide, so the scheme is left out."""
    return {text(item, "CodeValue") for item in items(dataset, keyword)} - {""}


def identity_of(dataset: Dataset) -> Identity:
    """Return whose study an object belongs to. The name keeps DICOM's form, as in "Family^Given"."""
    return Identity(
        patient_id=text(dataset, "PatientID"),
        issuer=text(dataset, "IssuerOfPatientID"),
        patient_name=text(dataset, "PatientName"),
        birth_date=day(dataset, "PatientBirthDate"),
        sex=text(dataset, "PatientSex"),
        study_uid=text(dataset, "StudyInstanceUID"),
        study_date=day(dataset, "StudyDate"),
        accession_number=text(dataset, "AccessionNumber"),
    )


def eye_of(dataset: Dataset) -> Eye | None:
    """Return the eye that the image, its series and its anatomy agree on; None for a conflict, both or silence."""
    claims = {text(dataset, "ImageLaterality").upper()}
    # A series may hold both eyes without casting doubt on its images.
    claims |= {text(dataset, "Laterality").upper()} - _BOTH
    for anatomy in ("AnatomicRegion", "PrimaryAnatomicStructure"):
        for item in items(dataset, f"{anatomy}Sequence"):
            claims |= codes(item, f"{anatomy}ModifierSequence")
    right, left = bool(claims & _RIGHT), bool(claims & _LEFT)
    if right == left or claims & _BOTH:
        return None
    return Eye.RIGHT if right else Eye.LEFT


def camera_of(dataset: Dataset) -> str:
    """Return the name by which results are grouped by camera: its station, model and serial number."""
    parts = (text(dataset, keyword) for keyword in ("StationName", "ManufacturerModelName", "DeviceSerialNumber"))
    return " ".join(filter(None, parts)) or "unnamed"


def pixel_aspect(dataset: Dataset) -> float:
    """Return a pixel's height over its width."""
    for keyword in ("PixelSpacing", "ImagerPixelSpacing", "NominalScannedPixelSpacing", "PixelAspectRatio"):
        pair = numbers(dataset, keyword)
        if len(pair) == 2 and min(pair) > 0 and pair[0] != pair[1]:
            return pair[0] / pair[1]
    return 1.0
