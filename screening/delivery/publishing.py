"""The PDFs in reports_dir, which follow the database. Whoever changes them holds the folder's lock."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from screening.errors import ScreeningError
from screening.files import PRIVATE_FOLDER, remove_file, replacing
from screening.store import reports
from screening.store.database import Database

_AT_ONCE = 50


class FolderError(ScreeningError):
    """A report could not be written or removed."""


def folder_lock(database: Database) -> FileLock:
    """The lock on reports_dir, which is needed because readers sign while a run is going on."""
    return FileLock(database.folder / "reports.lock")


def update_folder(database: Database, folder: Path) -> None:
    """Remove each PDF that no longer holds, and then write the new ones. One that staff have moved stays away."""
    with folder_lock(database):
        _catch_up(database, folder)


def _catch_up(database: Database, folder: Path) -> None:
    while True:
        with database.reading() as connection:
            stale, unwritten = reports.folder_changes(connection, _AT_ONCE)
        if not (stale or unwritten):
            return
        if stale:
            _remove_pdfs(folder, [*stale.values()])
            with database.writing() as connection:
                reports.note_removed(connection, [*stale])
        for name, pdf in unwritten.values():
            write_pdf(folder, name, pdf)
        with database.writing() as connection:
            reports.note_written(connection, [*unwritten])


def write_pdf(folder: Path, name: str, pdf: bytes) -> None:
    with publishing(folder, name) as file:
        file.write(pdf)


@contextmanager
def publishing(folder: Path, name: str) -> Iterator[BinaryIO]:
    """Open a file below reports_dir, which staff see only once it is whole."""
    path = folder / name
    try:
        folder.mkdir(mode=PRIVATE_FOLDER, parents=True, exist_ok=True)
        path.parent.mkdir(mode=PRIVATE_FOLDER, exist_ok=True)
        with replacing(path) as file:
            yield file
    except OSError as error:
        raise FolderError(f"Reports cannot be written to {folder}: {error.strerror}.") from None


def _remove_pdfs(folder: Path, names: list[str]) -> None:
    try:
        for name in names:
            remove_file(folder / name)
    except OSError as error:
        raise FolderError(f"Outdated reports cannot be removed from {folder}: {error.strerror}.") from None
