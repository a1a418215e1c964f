"""From a file or a dataset to its photographs."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from pydicom import Dataset

from screening.errors import SkippedImageError, UnreadableImageError
from screening.imaging.decode import limits
from screening.imaging.decode.appearance import is_grey
from screening.imaging.decode.dataset import is_dicom, read_dataset
from screening.imaging.decode.files import frames_in_file
from screening.imaging.decode.geometry import Turn, upright
from screening.imaging.decode.header import camera_of, eye_of, pixel_aspect, texts
from screening.imaging.decode.kinds import Kind, check_kind, claimed_kinds, refutes
from screening.imaging.decode.pixel_data import frames_of
from screening.imaging.photograph import Photograph

IMAGE_SUFFIXES = frozenset({".dcm", ".dicom", ".jpg", ".jpeg", ".png", ".tif", ".tiff"})
"""In lower case, for walking folders. Reading itself goes by content."""


def read_photographs(source: Path | bytes, charset: str | None = None) -> list[Photograph]:
    """Return one photograph for each colour frame of a DICOM, JPEG, PNG or TIFF file; never an empty list.

    Raises UnreadableImageError if the pixels cannot be trusted, and SkippedImageError for another kind of picture.
    """
    data = source if isinstance(source, bytes) else _read(source)
    limits.check_bytes(len(data))
    if is_dicom(data):
        return photographs_of(read_dataset(data, charset))
    return _in_colour(_from_file(data), [])


def photographs_of(dataset: Dataset, full_size: bool = False) -> list[Photograph]:
    """Return a dataset's photographs, as `read_photographs` does. With `full_size`, large ones are not shrunk."""
    with limits.decoding("DICOM object"):
        check_kind(dataset)
        kinds = claimed_kinds(dataset)
        try:
            return _in_colour(_from_dataset(dataset, full_size), kinds)
        except SkippedImageError as error:
            raise SkippedImageError(kinds[0] if kinds else str(error)) from None


def _read(path: Path) -> bytes:
    try:
        limits.check_bytes(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise UnreadableImageError(f"The file cannot be read: {error.strerror}.") from None


def _from_dataset(dataset: Dataset, full_size: bool) -> Iterator[Photograph]:
    turn = Turn.from_patient_orientation(texts(dataset, "PatientOrientation"))
    for number, frame in enumerate(frames_of(dataset, full_size), start=1):
        pixels, to_stored = upright(frame, turn, pixel_aspect(dataset), full_size)
        yield Photograph(pixels, frame.size, to_stored[:2], eye_of(dataset), number, camera=camera_of(dataset))


def _from_file(data: bytes) -> Iterator[Photograph]:
    """Read an ordinary file, for which "stored" means as a viewer shows it, after the EXIF turn."""
    for number, (frame, turn) in enumerate(frames_in_file(data), start=1):
        pixels, to_coded = upright(frame, turn)
        to_shown = np.linalg.inv(turn.map(frame.size)) @ to_coded
        yield Photograph(pixels, turn.size(frame.size), to_shown[:2], frame=number)


def _in_colour(frames: Iterable[Photograph], kinds: list[Kind]) -> list[Photograph]:
    """Keep the colour photographs, of an object whose header claims these other kinds."""
    first = list(islice(frames, limits.MAX_FRAMES + 1))
    kept = [each for each in first if not is_grey(each.pixels) and (not kinds or refutes(each.pixels, kinds))]
    if not kept:
        raise SkippedImageError("A grey or single-colour picture stored as RGB (such as infrared or red-free).")
    if len(first) > limits.MAX_FRAMES:
        raise UnreadableImageError(f"The colour photograph has more than the limit of {limits.MAX_FRAMES} frames.")
    return kept
