"""From a DICOM file's bytes to a dataset whose text is in the right character set."""

import logging
import warnings
import zlib
from io import BytesIO

from pydicom import Dataset, FileDataset, FileMetaDataset, config, dcmread, filereader
from pydicom.charset import convert_encodings, python_encoding
from pydicom.dataelem import RawDataElement
from pydicom.uid import DeflatedExplicitVRLittleEndian

from screening.errors import UnreadableImageError, UsageError
from screening.imaging.decode import limits
from screening.imaging.decode.header import text

# pydicom quotes a malformed name or date in warnings and in its log. It does so when the value is first used, long
# after reading, so only a setting for the whole process keeps patients out of the logs.
config.settings.reading_validation_mode = config.IGNORE
logging.getLogger("pydicom").propagate = False
warnings.filterwarnings("ignore", module=r"pydicom\b")

# Devices that know nothing of character sets write one of these, whatever their text is in.
_DEFAULT_CHARSETS = ("", "ISO_IR 6", "ISO_IR 100")


def is_dicom(data: bytes) -> bool:
    """Whether the data has the DICM prefix, or is a bare dataset that starts with group 2 or 8."""
    return data[128:132] == b"DICM" or data[:2] in (b"\x02\x00", b"\x08\x00")


def read_dataset(data: bytes, charset: str | None = None) -> Dataset:
    """Parse a DICOM file without decoding its pixels.

    `charset` is a DICOM term such as "GB18030", for objects that declare no character set, or only ASCII or Latin-1.
    """
    limits.check_bytes(len(data))
    if not is_dicom(data):
        raise UnreadableImageError("The data is not DICOM.")
    with limits.decoding("DICOM file"):
        dataset = _parse(data)
        if not dataset or _ends_inside_a_value(dataset):
            raise limits.truncated("DICOM file")
        if text(dataset, "SpecificCharacterSet") in _DEFAULT_CHARSETS:
            _assume_charset(dataset, charset or ("ISO_IR 192" if _name_is_utf8(dataset) else None))
    return dataset


def _parse(data: bytes) -> FileDataset:
    stream = BytesIO(data)
    filereader.read_preamble(stream, force=True)
    meta = filereader.read_dataset(stream, False, True, stop_when=lambda tag, vr, length: tag >> 16 != 2)
    if meta.get("TransferSyntaxUID") != DeflatedExplicitVRLittleEndian:
        return dcmread(BytesIO(data), force=True)
    # pydicom would inflate without a bound.
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    inflated = inflater.decompress(stream.read(), limits.MAX_BYTES + 1)
    limits.check_bytes(len(inflated))
    if not inflater.eof:
        raise limits.truncated("deflated DICOM file")
    body = filereader.read_dataset(BytesIO(inflated), False, True)
    dataset = FileDataset(BytesIO(), body, file_meta=FileMetaDataset(meta), is_implicit_VR=False)
    dataset.set_original_encoding(False, True, body.original_character_set)
    return dataset


def _ends_inside_a_value(dataset: Dataset) -> bool:
    """Whether the file is cut. pydicom keeps the stump, and half a class UID or patient ID would pass for another.

    Short pixel data is left to the decoders, so that the header can still say whose picture failed.
    """
    last = dataset.get_item(max(dataset.keys()))
    if not isinstance(last, RawDataElement) or "PixelData" in dataset:
        return False
    return len(last.value or b"") < last.length < 0xFFFFFFFF


def _name_is_utf8(dataset: Dataset) -> bool:
    """Whether the name is accented and valid UTF-8, which Latin-1 almost never is."""
    name = getattr(dataset.get_item("PatientName"), "value", None)
    return isinstance(name, bytes) and not name.isascii() and name.decode(errors="ignore").encode() == name


def _assume_charset(dataset: Dataset, charset: str | None) -> None:
    if charset is None:
        return
    terms = charset.split("\\")
    if not set(terms) <= set(python_encoding):
        raise UsageError(f"{charset!r} is no DICOM character set. Use a term such as 'ISO_IR 144' or 'GB18030'.")
    dataset.SpecificCharacterSet = terms
    implicit, little = dataset.original_encoding
    dataset.set_original_encoding(implicit, little, convert_encodings(terms))
