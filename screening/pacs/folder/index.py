"""Which file of a folder holds which instance. Exports are often named after patients, so no file is ever named."""

import os
import stat
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from pydicom.uid import UID

from screening.errors import UnreadableImageError
from screening.imaging.decode.dataset import is_dicom
from screening.pacs.headers import read_row
from screening.pacs.search.rows import UID_KEYS, Row, is_uid

_HEADER_BYTES = 2**14
_SAME_SESSION_S = 3600
_SUFFIXES = (".dcm", ".dicom")
_SHORTEST_TELLING_UID = 6


@dataclass(frozen=True)
class File:
    """A DICOM file, as it was when its header was read."""

    path: Path
    size: int
    modified: float
    row: Row
    remains: bytes | None = None
    """The file's first bytes, if its header is damaged."""

    @property
    def uids(self) -> tuple[str, ...]:
        return tuple(self.row.get(key, "") for key in UID_KEYS.values())


class FolderIndex:
    """The files by study. A header is read again only when its file has changed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[Path, File] = {}
        self.studies: dict[str, list[File]] = {}
        self.unplaced = 0
        """The number of damaged files that belong to no study that can be told."""

    def scan(self) -> OSError | None:
        """Bring the index up to date. Returns the first error, if some of the folder could not be read."""
        errors: list[OSError] = []
        self._files = {file.path: file for file in self._walk(errors)}
        whole = [file for file in self._files.values() if file.remains is None]
        studies = defaultdict(list)
        for file in whole:
            studies[file.uids[0]].append(file)
        self.unplaced = 0
        for damaged in (file for file in self._files.values() if file.remains is not None):
            owners = _possible_owners(damaged, whole)
            self.unplaced += not owners
            for study_uid, owner in owners.items():
                studies[study_uid].append(replace(damaged, row=_as_instance_of(damaged, owner)))
        self.studies = dict(studies)
        return next(iter(errors), None)

    def holding(self, uids: tuple[str, ...]) -> list[File]:
        return [file for file in self.studies.get(uids[0], ()) if file.uids == uids and file.remains is None]

    def _walk(self, errors: list[OSError]) -> Iterator[File]:
        for parent, _, names in os.walk(self._folder, onerror=errors.append):
            for path in (Path(parent, name) for name in sorted(names) if name != "DICOMDIR" and name[0] != "."):
                try:
                    if file := self._read(path):
                        yield file
                except FileNotFoundError:
                    continue
                except OSError as error:
                    errors.append(error)

    def _read(self, path: Path) -> File | None:
        """Read a file's header. None for a file that is not DICOM, and does not claim to be."""
        status, known = path.stat(), self._files.get(path)
        stamp = (status.st_size, status.st_mtime)
        if known and known.remains is None and (known.size, known.modified) == stamp:
            return known
        if not stat.S_ISREG(status.st_mode):
            return None
        with path.open("rb") as stream:
            start = stream.read(_HEADER_BYTES)
            if not (is_dicom(start) or path.suffix.lower() in _SUFFIXES):
                return None
            stream.seek(0)
            row: Row = {}
            with suppress(UnreadableImageError):
                row = read_row(stream) if is_dicom(start) else {}
        is_whole = all(is_uid(row.get(key, "")) for key in UID_KEYS.values())
        return File(path, *stamp, row, None if is_whole else start)


@lru_cache(maxsize=1)
def index_of(folder: Path) -> FolderIndex:
    """The process's one index, so that a watch does not read every header for every study."""
    return FolderIndex(folder)


def _possible_owners(damaged: File, whole: Sequence[File]) -> dict[str, File]:
    """A file of each study that a damaged file may belong to, by the best evidence that is left in it."""
    assert damaged.remains is not None
    remains, row = damaged.remains, damaged.row
    named = [file for file in whole if any(_names(remains, uid) for uid in file.uids[:2])]
    if not named and is_uid(damaged.uids[0]) and ("SeriesInstanceUID" in row or "SeriesNumber" in row):
        named = [damaged]  # The header goes on after the study's UID, so that is whole.
    visit = [key for key in ("PatientID", "StudyDate") if key in row]
    same_visit = [file for file in whole if "PatientID" in row and all(file.row.get(key) == row[key] for key in visit)]
    return {file.uids[0]: file for file in named or same_visit or _neighbours(damaged, whole)}


def _as_instance_of(damaged: File, owner: File) -> Row:
    """A damaged file is selected as its study's other files are. It may be a photograph unless it names its class."""
    row = {key: value for key, value in owner.row.items() if key != "SOPClassUID"}
    sop_class = damaged.row.get("SOPClassUID", "")
    return {**row, "SOPClassUID": sop_class} if "SOPInstanceUID" in damaged.row and UID(sop_class).keyword else row


def _names(remains: bytes, uid: str) -> bool:
    _, found, rest = remains.partition(uid.encode())
    return bool(found) and len(uid) >= _SHORTEST_TELLING_UID and rest[:1] not in b"0123456789."


def _neighbours(damaged: File, whole: Sequence[File]) -> list[File]:
    """The files just before and after it, by time and by name, as a camera writes a study's files in a row."""
    session = [
        file
        for file in (damaged, *whole)
        if file.path.parent == damaged.path.parent and abs(file.modified - damaged.modified) <= _SAME_SESSION_S
    ]
    neighbours = []
    for order in (sorted(session, key=lambda f: (f.modified, f.path)), sorted(session, key=lambda f: f.path)):
        place = order.index(damaged)
        neighbours += [*order[max(place - 1, 0) : place], *order[place + 1 : place + 2]]
    return neighbours
