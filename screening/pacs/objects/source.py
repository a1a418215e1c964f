"""What result objects take from a source instance's header, made valid on the way."""

import re
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO

from pydicom import Dataset, config, dcmread, dcmwrite
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import DataElement
from pydicom.uid import JPEGBaseline8Bit, JPEGExtended12Bit
from pydicom.valuerep import format_number_as_ds

from screening.errors import UnreadableImageError
from screening.imaging.decode import header
from screening.imaging.decode.kinds import sop_classes, transfer_syntax
from screening.imaging.decode.pixel_data import stored_size_of

UTF8 = "ISO_IR 192"
_ALWAYS_LOSSY = (JPEGBaseline8Bit, JPEGExtended12Bit)
_TIME = r"([01]\d|2[0-3])([0-5]\d(([0-5]\d|60)(\.\d{1,6})?)?)?"


def _line(source: Dataset, keyword: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\\]", " ", header.text(source, keyword)).strip()


def _name(source: Dataset, keyword: str) -> str:
    """Return a name of at most three groups of five components and 64 characters."""
    groups = [group.split("^", 4) for group in _line(source, keyword).split("=")[:3]]
    return "=".join("^".join(part.replace("^", " ") for part in parts)[:64] for parts in groups)


def _date(source: Dataset, keyword: str) -> str:
    day = header.day(source, keyword)
    return f"{day:%Y%m%d}" if day and day.year >= 1000 else ""


def _matching(pattern: str, remove: str = "") -> Callable[[Dataset, str], str]:
    def read(source: Dataset, keyword: str) -> str:
        value = header.text(source, keyword).upper().translate(dict.fromkeys(map(ord, remove)))
        return value if re.fullmatch(pattern, value, re.ASCII) else ""

    return read


def _at_most(length: int) -> Callable[[Dataset, str], str]:
    """Return a reader that leaves out too long a value. Cut short, an accession number could be another study's."""

    def read(source: Dataset, keyword: str) -> str:
        value = _line(source, keyword)
        return value if len(value.encode(errors="replace")) <= length else ""

    return read


# The archive files a result by the patient's ID, its issuer and the study's UID, so these are never repaired.
_ALWAYS_WRITTEN = {
    "PatientName": _name,
    "PatientID": header.text,
    "PatientBirthDate": _date,
    "PatientSex": _matching("[MFO]"),
    "StudyInstanceUID": header.text,
    "StudyDate": _date,
    "StudyTime": _matching(_TIME, remove=":"),
    "StudyID": _at_most(16),
    "AccessionNumber": _at_most(16),
    "ReferringPhysicianName": _name,
}
_WRITTEN_IF_KNOWN = {
    "IssuerOfPatientID": header.text,
    "PatientAge": _matching(r"\d{3}[DWMY]"),
    "StudyDescription": _at_most(64),
    "TimezoneOffsetFromUTC": _matching(r"[+-](0\d|1[0-4])[0-5]\d"),
}
_ISSUERS = ("IssuerOfPatientIDQualifiersSequence", "IssuerOfAccessionNumberSequence")


def patient_and_study(source: Dataset) -> Dataset:
    """Return the attributes that place an object in the source's study, in UTF-8."""
    copy = Dataset()
    copy.SpecificCharacterSet = UTF8
    for keyword, read in (_ALWAYS_WRITTEN | _WRITTEN_IF_KNOWN).items():
        if (value := read(source, keyword)) or keyword in _ALWAYS_WRITTEN:
            put(copy, keyword, value)
    for keyword in _ISSUERS:
        for item in header.items(source, keyword)[:1]:
            if issuer := _issuer(item, local=keyword == "IssuerOfAccessionNumberSequence"):
                put(copy, keyword, [issuer])
    return copy


def lossy_history(source: Dataset) -> Dataset:
    """Return whether, how and how much the source has been lossily compressed, which a derived image must repeat."""
    ratios = [format_number_as_ds(ratio) for ratio in header.numbers(source, "LossyImageCompressionRatio") if ratio > 0]
    methods = [text.upper() for text in header.texts(source, "LossyImageCompressionMethod")]
    methods = [method for method in methods if re.fullmatch(r"\w{1,16}", method, re.ASCII)]
    stated = header.text(source, "LossyImageCompression")
    lossy = stated == "01" or transfer_syntax(source) in _ALWAYS_LOSSY or (stated != "00" and (ratios or methods))
    history = Dataset()
    history.LossyImageCompression = "01" if lossy else "00"
    for keyword, values in (("LossyImageCompressionRatio", ratios), ("LossyImageCompressionMethod", methods)):
        if lossy and values:
            put(history, keyword, values)
    return history


def _issuer(item: Dataset, local: bool) -> Dataset:
    issuer = Dataset()
    if local and (namespace := _line(item, "LocalNamespaceEntityID")):
        issuer.LocalNamespaceEntityID = namespace
    kind = _matching("DNS|EUI64|ISO|URI|UUID|X400|X500")(item, "UniversalEntityIDType")
    if kind and (universal := _line(item, "UniversalEntityID")):
        issuer.UniversalEntityID, issuer.UniversalEntityIDType = universal, kind
    return issuer


def put(dataset: Dataset, keyword: str, value: object) -> None:
    """Set a value from outside without pydicom's validation, whose complaint would quote it."""
    dataset.add(DataElement(keyword, dictionary_VR(keyword), value, validation_mode=config.IGNORE))


def cut_header(source: Dataset) -> bytes:
    """Return the few hundred bytes of an instance that the builders need. They hold the patient's identity."""
    cut = patient_and_study(source)
    put(cut, "SOPClassUID", next(iter(sop_classes(source)), ""))
    for keyword in ("SeriesInstanceUID", "SOPInstanceUID"):
        put(cut, keyword, header.text(source, keyword))
    put(cut, "PatientOrientation", header.text(source, "PatientOrientation").encode("ascii", "ignore").decode())
    cut.update(lossy_history(source))
    cut.NumberOfFrames = min(max(header.integer(source, "NumberOfFrames"), 1), 2**31 - 1)
    # An instance whose pixels are damaged has no segmentation, and is still referred to by the reports.
    with suppress(UnreadableImageError):
        cut.Columns, cut.Rows = (min(max(length, 0), 0xFFFF) for length in stored_size_of(source))
    buffer = BytesIO()
    dcmwrite(buffer, cut, implicit_vr=False, little_endian=True)
    return buffer.getvalue()


def load_header(data: bytes) -> Dataset:
    """Read the source header that `cut_header` kept."""
    return dcmread(BytesIO(data), force=True)
