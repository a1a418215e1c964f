"""Writing a file whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

PRIVATE = 0o640
"""The mode of a file that may show a patient: closed to users outside its group."""
PRIVATE_FOLDER = 0o750


@contextmanager
def replacing(path: Path, mode: int = PRIVATE) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is complete and safe from a power cut."""
    partial = _partial(path)
    try:
        with open(partial, "wb", opener=lambda file, flags: os.open(file, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except BaseException:
        with suppress(OSError):
            partial.unlink()
        raise
    _sync(path.parent)


def write_file(path: Path, data: bytes, mode: int = PRIVATE) -> None:
    with replacing(path, mode) as file:
        file.write(data)


def remove_file(path: Path) -> None:
    """Remove a file for good, with any part of it that a killed process left behind."""
    _partial(path).unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        path.unlink()
        _sync(path.parent)


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.part")


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
