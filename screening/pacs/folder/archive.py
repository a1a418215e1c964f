"""The archive interface to a folder."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from screening.errors import ArchiveError
from screening.files import write_file
from screening.imaging.decode import header, read_dataset
from screening.pacs.archive import InstanceRef, Retrieved, StandIn, Survey
from screening.pacs.arrivals import Arrivals, visit_of
from screening.pacs.faults import ObjectRefusedError
from screening.pacs.folder.index import index_of
from screening.pacs.folder.survey import FolderSurvey
from screening.pacs.retrieval import GONE, too_large
from screening.pacs.search.rows import is_uid
from screening.settings.pacs import PacsSettings, SelectSettings

logger = logging.getLogger(__name__)


class FolderArchive:
    """An archive that reads `folder` and never writes to it."""

    def __init__(self, pacs: PacsSettings, select: SelectSettings) -> None:
        assert pacs.folder is not None
        self._folder = pacs.folder
        self._pacs = pacs
        self._select = select
        self._index = index_of(pacs.folder)
        self._has_scanned = False

    def check(self) -> None:
        try:
            with os.scandir(self._folder) as entries:
                empty = next(entries, None) is None
        except OSError as error:
            raise self._unreadable(error) from None
        if empty:
            logger.warning("The folder %s is empty. If it is a share, check that it is mounted.", self._folder)

    @contextmanager
    def survey(self, longest: int = 0) -> Iterator[Survey]:
        self.check()
        unread = self._index.scan()
        if count := self._index.unplaced:
            logger.warning("DICOM files in %s that are damaged or lack their UIDs: %d.", self._folder, count)
        yield FolderSurvey(self._index, self._select, str(self._unreadable(unread)) if unread else None)

    def retrieve(self, refs: Sequence[InstanceRef]) -> Iterator[Retrieved]:
        unread = None if self._has_scanned and all(map(self._is_indexed, refs)) else self._index.scan()
        self._has_scanned = True
        if unread and not all(map(self._is_indexed, refs)):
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
            write_file(folder / f"{uid}.dcm", data)
        except OSError as error:
            raise ArchiveError(f"[pacs] send_folder {folder} cannot be written: {error.strerror}.") from None

    def close(self) -> None:
        """Nothing is held open."""

    def _is_indexed(self, ref: InstanceRef) -> bool:
        files = self._index.holding(ref.uids)
        return bool(files or StandIn.of(ref)) and all(os.path.exists(file.path) for file in files)  # noqa: PTH110

    def _read(self, ref: InstanceRef) -> Retrieved:
        if fault := StandIn.of(ref):
            return Retrieved(ref, failure=fault.value)
        files = self._index.holding(ref.uids)
        if not files:
            return Retrieved(ref, failure=GONE)
        if len({visit_of(file.row) for file in files}) > 1:
            return Retrieved(ref, failure=StandIn.AMBIGUOUS.value)
        # Of several copies, one may have been cut short.
        file = max(files, key=lambda file: (file.size, file.modified))
        arrivals = Arrivals([ref])
        try:
            if file.path.stat().st_size > self._pacs.max_object_bytes:
                return Retrieved(ref, failure=too_large(self._pacs.max_object_mb))
            arrivals.offer(file.path.read_bytes(), ref.instance_uid)
        except OSError as error:
            self.check()
            return Retrieved(ref, failure=f"The instance's file cannot be read: {error.strerror}.")
        if arrivals.missing:  # Cameras reuse file names, so the file may be another patient's by now.
            self._index.scan()
        return arrivals.answers.get(ref, Retrieved(ref, failure="The instance's file was replaced by another."))

    def _unreadable(self, error: OSError) -> ArchiveError:
        return ArchiveError(
            f"[pacs] folder {self._folder}, or something in it, cannot be read: {error.strerror}. "
            "Check that it is mounted and that this user may read all of it."
        )
