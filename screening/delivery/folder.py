"""The PDFs in reports_dir, which follow the database. Whoever changes them holds the folder's lock."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from filelock import FileLock

from screening.errors import ScreeningError
from screening.store import reports
from screening.store.database import Database

_AT_ONCE = 50


class FolderError(ScreeningError):
    """A report could not be written or removed."""


def folder_lock(database: Database) -> FileLock:
    """Readers sign while a run is going on."""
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
    with replacing(folder, name) as file:
        file.write(pdf)


@contextmanager
def replacing(folder: Path, name: str) -> Iterator[BinaryIO]:
    """Whole or not at all, and closed to users outside the folder's group."""
    path = folder / name
    try:
        folder.mkdir(mode=0o750, parents=True, exist_ok=True)
        path.parent.mkdir(mode=0o750, exist_ok=True)
        with open(_partial(path), "wb", opener=lambda file, flags: os.open(file, flags, 0o640)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        _partial(path).replace(path)
        _sync(path.parent)
    except OSError as error:
        with suppress(OSError):
            _partial(path).unlink()
        raise FolderError(f"Reports cannot be written to {folder}: {error.strerror}.") from None


def _remove_pdfs(folder: Path, names: list[str]) -> None:
    try:
        for path in (folder / name for name in names):
            _partial(path).unlink(missing_ok=True)
            with suppress(FileNotFoundError):
                path.unlink()
                _sync(path.parent)
    except OSError as error:
        raise FolderError(f"Outdated reports cannot be removed from {folder}: {error.strerror}.") from None


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.part")


def _sync(folder: Path) -> None:
    """The database is about to say that the change is made, so it must survive a power cut."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
