"""The few values of a DICOM file's header by which it is listed and recognised."""

from typing import BinaryIO

from pydicom import dcmread
from pydicom.uid import DeflatedExplicitVRLittleEndian

from screening.imaging.decode import limits, read_dataset
from screening.pacs.search.rows import HEADER_KEYS, Row, row_of

_FILE_META_BYTES = 2048


def read_row(file: BinaryIO) -> Row:
    """Read the header without the pixels. Raises UnreadableImageError if it is damaged."""
    is_deflated = DeflatedExplicitVRLittleEndian.encode() in file.read(_FILE_META_BYTES)
    file.seek(0)
    if is_deflated:  # pydicom would inflate it without a bound.
        return row_of(read_dataset(file.read(limits.MAX_BYTES + 1)))
    with limits.decoding("DICOM file"):
        return row_of(dcmread(file, stop_before_pixels=True, force=True, specific_tags=list(HEADER_KEYS)))
