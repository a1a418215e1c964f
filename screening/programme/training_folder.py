"""The folder in which a site's photographs are kept while a training needs them."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from screening.errors import ScreeningError

FOLDER = "training-photographs"
"""Below data_dir. The name is fixed, so that whatever a killed training left can be found."""


class TrainingInProgressError(ScreeningError):
    """Another process holds the folder."""


@contextmanager
def training_folder(data_dir: Path) -> Iterator[Path]:
    """An empty, private folder that is removed afterwards."""
    folder = data_dir / FOLDER
    try:
        lock = FileLock(folder.with_suffix(".lock")).acquire(timeout=0)
    except Timeout:
        message = "Another training is using this site's photographs. Let it finish first."
        raise TrainingInProgressError(message) from None
    with lock:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700)
        try:
            yield folder
        finally:
            shutil.rmtree(folder)


def remove_leftovers(data_dir: Path) -> None:
    """Remove the photographs that a killed training left. One that is running removes its own as it ends."""
    with suppress(TrainingInProgressError), training_folder(data_dir):
        pass
