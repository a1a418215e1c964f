"""A folder of DICOM files as an archive, for cameras that export to a share."""

import logging
import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date
from pathlib import Path

from pydicom import Dataset, dcmread
from pydicom.uid import DeflatedExplicitVRLittleEndian

from screening.errors import ArchiveError, UnreadableImageError
from screening.imaging.decode import header, limits, read_dataset
from screening.imaging.decode.dataset import is_dicom
from screening.pacs.archive import FoundStudy, InstanceRef, Retrieved
from screening.pacs.faults import ObjectRefusedError
from screening.pacs.retrieval import GONE, too_large
from screening.pacs.search.discovery import found_study, in_range
from screening.pacs.search.rows import HEADER_KEYS, UID_KEYS, Row, is_uid, row_of
from screening.pacs.search.selection import may_be_selected
from screening.settings.pacs import PacsSettings, SelectSettings

logger = logging.getLogger(__name__)

_FILE_META_BYTES = 2048


class FolderArchive:
    """Reads `folder` and never writes to it. Exported files are often named after patients, so none is ever named."""

    def __init__(self, pacs: PacsSettings, select: SelectSettings) -> None:
        assert pacs.folder is not None
        self._folder = pacs.folder
        self._pacs = pacs
        self._select = select
        self._files: dict[str, tuple[Path, Row]] = {}

    def check(self) -> None:
        try:
            with os.scandir(self._folder) as entries:
                empty = next(entries, None) is None
        except OSError as error:
            raise self._unreadable(error) from None
        if empty:
            logger.warning("The folder %s is empty. If it is a share, check that it is mounted.", self._folder)

    def find(self, since: date, until: date) -> Iterator[FoundStudy]:
        self.check()
        unread = self._scan()
        studies = defaultdict(list)
        for _, row in self._files.values():
            studies[row["StudyInstanceUID"]].append(row)
        for rows in studies.values():
            # All of a study or none: one that passes midnight must not be judged on one eye.
            selected = [row for row in rows if may_be_selected(row, self._select)]
            if any(in_range(row, since, until) for row in selected):
                yield found_study(selected)
        if unread:
            raise self._unreadable(unread)

    def retrieve(self, refs: Sequence[InstanceRef]) -> Iterator[Retrieved]:
        paths = [self._files.get(ref.instance_uid) for ref in refs]
        unread = None if all(held and os.path.exists(held[0]) for held in paths) else self._scan()  # noqa: PTH110
        if unread and not all(ref.instance_uid in self._files for ref in refs):
            raise self._unreadable(unread)
        for ref in refs:
            yield self._read(ref)

    def send(self, data: bytes, more: bool = False) -> None:
        folder = self._pacs.send_folder
        if folder is None:
            raise ArchiveError("There is nowhere to send results. Set [pacs] send_folder, or switch [send] off.")
        uid = header.text(read_dataset(data), "SOPInstanceUID")
        if not is_uid(uid):
            raise ObjectRefusedError("An object with a malformed UID cannot be given a file name.")
        try:
            # Whatever watches the folder must never see half a file.
            with tempfile.TemporaryDirectory(dir=folder, prefix=".") as temporary:
                part = Path(temporary, "part")
                with open(os.open(part, os.O_WRONLY | os.O_CREAT, 0o640), "wb") as file:  # noqa: PTH123
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                part.replace(folder / f"{uid}.dcm")
        except OSError as error:
            raise ArchiveError(f"[pacs] send_folder {folder} cannot be written: {error.strerror}.") from None

    def close(self) -> None:
        """Nothing is held open."""

    def _scan(self) -> OSError | None:
        """Index every file by its UID. Returns the first error, if some of the folder could not be read."""
        errors: list[OSError] = []
        damaged = 0
        self._files = {}
        for parent, _, names in os.walk(self._folder, onerror=errors.append):
            for path in (Path(parent, name) for name in sorted(names) if name != "DICOMDIR" and name[0] != "."):
                try:
                    dataset = self._header(path)
                except FileNotFoundError:
                    continue
                except OSError as error:
                    errors.append(error)
                    continue
                if dataset is None:
                    continue
                row = row_of(dataset)
                if all(key in row for key in UID_KEYS.values()):
                    self._files.setdefault(row["SOPInstanceUID"], (path, row))
                else:
                    damaged += 1
        if damaged:
            logger.warning("DICOM files in %s that are damaged or lack their UIDs: %d.", self._folder, damaged)
        return next(iter(errors), None)

    def _header(self, path: Path) -> Dataset | None:
        """None for what is not DICOM; empty for what is damaged."""
        if not path.is_file():
            return None
        with path.open("rb") as file:
            start = file.read(_FILE_META_BYTES)
            if not is_dicom(start):
                return None
            try:
                if DeflatedExplicitVRLittleEndian.encode() in start:  # pydicom would inflate it without a bound.
                    return read_dataset(start + file.read(self._pacs.max_object_bytes))
                file.seek(0)
                with limits.decoding("DICOM file"):
                    return dcmread(file, stop_before_pixels=True, force=True, specific_tags=list(HEADER_KEYS))
            except UnreadableImageError:
                return Dataset()

    def _read(self, ref: InstanceRef) -> Retrieved:
        if ref.instance_uid not in self._files:
            return Retrieved(ref, failure=GONE)
        path, _ = self._files[ref.instance_uid]
        try:
            if path.stat().st_size > self._pacs.max_object_bytes:
                return Retrieved(ref, failure=too_large(self._pacs.max_object_mb))
            data = path.read_bytes()
            # Cameras reuse file names, so the file may be another patient's by now.
            if row_of(self._header(path) or Dataset()).get("SOPInstanceUID") != ref.instance_uid:
                del self._files[ref.instance_uid]
                return Retrieved(ref, failure="The instance's file was replaced by another.")
        except OSError as error:
            self.check()
            return Retrieved(ref, failure=f"The instance's file cannot be read: {error.strerror}.")
        return Retrieved(ref, data)

    def _unreadable(self, error: OSError) -> ArchiveError:
        return ArchiveError(
            f"[pacs] folder {self._folder}, or something in it, cannot be read: {error.strerror}. "
            "Check that it is mounted and that this user may read all of it."
        )
