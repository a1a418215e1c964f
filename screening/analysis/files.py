"""Analysing files and folders."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from screening.errors import SkippedImageError, UnreadableImageError, UsageError
from screening.imaging.decode import IMAGE_SUFFIXES, read_photographs
from screening.imaging.decode.dataset import is_dicom
from screening.imaging.photograph import Photograph
from screening.results import Outcome, PhotographResult, Reason, Thresholds, View

logger = logging.getLogger(__name__)

# Taken too, so that they get an answer and are not passed over in silence.
_OTHER_PICTURES = {".bmp", ".gif", ".heic", ".jfif", ".jp2", ".ppm", ".webp"}


class Analyses(Protocol):
    """An Analyzer, described without loading torch."""

    model_name: str
    model_hash: str
    thresholds: Thresholds
    batch_size: int

    def analyze(self, photographs: Sequence[Photograph], view: View = ...) -> list[PhotographResult]: ...


@dataclass(frozen=True)
class ImageFile:
    """A file to analyse."""

    path: Path
    place: Path
    """Its path below the folder that was given, or just its name."""


@dataclass(frozen=True)
class FileResult:
    """One frame of a file. `photograph` is None where the outcome is skipped or error."""

    file: ImageFile
    photograph: Photograph | None
    result: PhotographResult


def find_images(paths: Iterable[Path], avoid: Iterable[Path] = ()) -> list[ImageFile]:
    """The given files, and the pictures below the given folders, each once. Subfolders in `avoid` are left out."""
    found: dict[str, ImageFile] = {}
    avoided = {folder.resolve() for folder in avoid}
    for path in map(Path, paths):
        files = list(_walk(path, avoided)) if path.is_dir() else [path]
        if not files:
            raise UsageError(f"The folder {path} holds no DICOM, JPEG, PNG or TIFF file.")
        for file in files:
            place = file.relative_to(path) if file != path else Path(path.name)
            found.setdefault(str(file.absolute()), ImageFile(file, place))
    return list(found.values())


def _walk(folder: Path, avoided: set[Path]) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise UsageError(f"A folder below {folder} cannot be read: {error.strerror}.")

    others, seen = 0, {folder.resolve(), *avoided}
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        below = {Path(parent, name).resolve(): name for name in folders if not name.startswith(".")}
        folders[:] = sorted(name for real, name in below.items() if real not in seen)
        seen |= set(below)
        for path in sorted(Path(parent, name) for name in names if not name.startswith(".")):
            if _is_image(path):
                yield path
            else:
                others += 1
    if others:
        logger.info("Files that are no pictures, and were passed over: %d.", others)


def _is_image(path: Path) -> bool:
    """Whether a file is a picture, by suffix or content. Archives often name DICOM files without a suffix."""
    if path.suffix.lower() in IMAGE_SUFFIXES | _OTHER_PICTURES:
        return True
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            return is_dicom(file.read(256))
    except OSError:
        return True  # reading it again gives its own error


def analyze_files(
    analyzer: Analyses, files: Sequence[ImageFile], view: View = View.PHOTOGRAPH
) -> Iterator[list[FileResult]]:
    """Each file's results, in order. A file that cannot be read is a result too, and the rest go on."""
    for first in range(0, len(files), analyzer.batch_size):
        batch = [(file, _decode(file.path)) for file in files[first : first + analyzer.batch_size]]
        photographs = [frame for _, frames in batch if isinstance(frames, list) for frame in frames]
        results = iter(analyzer.analyze(photographs, view))
        for file, frames in batch:
            if isinstance(frames, list):
                yield [FileResult(file, frame, next(results)) for frame in frames]
            else:
                yield [FileResult(file, None, frames)]


def _decode(path: Path) -> list[Photograph] | PhotographResult:
    try:
        return read_photographs(path)
    except SkippedImageError as error:
        return PhotographResult(Outcome.SKIPPED, (Reason("skipped", str(error)),))
    except UnreadableImageError as error:
        return PhotographResult(Outcome.ERROR, (Reason("unreadable", str(error)),))
