"""The bench's photographs, repeated to distinct files and distinct instances."""

import itertools
import logging
import shutil
from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from pathlib import Path

import cv2
from PIL import Image
from pydicom import Dataset
from pydicom.uid import generate_uid

from screening.analysis.files import find_images
from screening.demo.cases import sample_photograph
from screening.demo.wrap import wrap_photograph
from screening.errors import SkippedImageError, UnreadableImageError, UsageError
from screening.imaging.decode import read_photographs
from screening.results import Eye, Identity

logger = logging.getLogger(__name__)


def write_files(images: Path | None, count: int, folder: Path) -> list[Path]:
    """So many copies of the photographs, each in turn, under numbers instead of their names."""
    sources = list(itertools.islice(_usable(images), count)) if images else [_sample(folder.parent)]
    if not sources:
        raise UsageError(f"{images} holds no colour photograph as JPEG, PNG or TIFF. The floor cannot read DICOM.")
    folder.mkdir()
    return [
        Path(shutil.copyfile(source, folder / f"{number:07}{source.suffix}"))
        for number, source in zip(range(count), itertools.cycle(sources))
    ]


def instances_of(files: Sequence[Path]) -> Iterator[Dataset]:
    """A first run's week of studies. Each has two photographs, in a series each, as most cameras send them."""
    for number, first in enumerate(range(0, len(files), 2), start=1):
        label, day = f"BENCH-{number}", date.today() - timedelta(days=number % 7)
        identity = Identity(label, "", f"Bench^{number}", date(1960, 1, 1), "O", generate_uid(None), day, label)
        for eye, file in zip(Eye, files[first : first + 2], strict=False):
            yield wrap_photograph(file.read_bytes(), identity, eye)


def _usable(images: Path) -> Iterator[Path]:
    left_out = 0
    for file in find_images([images]):
        try:
            usable = cv2.haveImageReader(str(file.path)) and len(read_photographs(file.path)) == 1
        except (SkippedImageError, UnreadableImageError):
            usable = False
        if usable:
            yield file.path
        left_out += not usable
    if left_out:
        logger.warning("Files left out, as no single colour photograph in JPEG, PNG or TIFF: %d.", left_out)


def _sample(folder: Path) -> Path:
    Image.fromarray(sample_photograph()).save(folder / "sample.jpg", quality=95)
    return folder / "sample.jpg"
