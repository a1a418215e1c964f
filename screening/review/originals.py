"""Photographs at full resolution. They are fetched from the archive as readers look, and are kept nowhere."""

import logging
import threading
import time
from contextlib import closing
from io import BytesIO

import cv2
import numpy as np
from PIL import Image

from screening.errors import ArchiveError, ScreeningError
from screening.imaging.decode import photographs_of, read_dataset
from screening.imaging.photograph import Photograph
from screening.imaging.pictures import Picture
from screening.nightly.access import association
from screening.pacs.archive import InstanceRef
from screening.pacs.connect import open_archive
from screening.review.scene import between, pixels_of
from screening.settings.site import Settings
from screening.store.database import Database

WAIT_S = 10
"""How long a request waits for its turn at the archive."""
PAUSE_S = 60
"""How long an archive that has failed is left alone, so that no page waits for it."""
_MAX_DIFFERENCE = 3
"""Between a stored picture and its photograph, in mean levels of 255. JPEG causes about 1, a retake 5 or more."""
_AWAY = "The archive does not answer."

logger = logging.getLogger(__name__)


class NoOriginalError(ScreeningError):
    """The viewer has to do with the stored pictures."""


class Originals:
    """The page's way to the archive, which serves one request at a time."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database = settings, database
        self._turn, self._paused_until = threading.Lock(), 0.0

    def fetch(self, instance: InstanceRef, frame: int | None, overview: Picture) -> Picture:
        """The photograph that `overview` was made from, and no other that the archive may now hold under its UID."""
        data = self._retrieve(instance)
        try:
            frames = photographs_of(read_dataset(data, self._settings.run.charset), full_size=True)
        except ScreeningError:
            raise NoOriginalError("The archive's image cannot be read.") from None
        photograph = next((each for each in frames if each.frame == (frame or 1)), None)
        if photograph is None or not _shows_the_same(photograph, overview):
            raise NoOriginalError("The archive now holds a different image.")
        buffer, image = BytesIO(), Image.fromarray(photograph.pixels)
        image.save(buffer, "JPEG", quality=95, subsampling=0)
        from_stored = cv2.invertAffineTransform(photograph.to_stored)
        return Picture(buffer.getvalue(), image.size, tuple(from_stored.ravel().tolist()))

    def _retrieve(self, instance: InstanceRef) -> bytes:
        pacs = self._settings.pacs
        if not self._turn.acquire(timeout=WAIT_S):
            raise NoOriginalError(_AWAY)
        try:
            if time.monotonic() < self._paused_until:
                raise NoOriginalError(_AWAY)
            archive = open_archive(pacs, self._settings.select)
            with closing(archive), association(self._database, pacs.parallel_retrieves):
                (retrieved,) = archive.retrieve([instance])
        except ArchiveError as error:
            logger.warning("Readers see the stored pictures. %s", error)
            self._paused_until = time.monotonic() + PAUSE_S
            raise NoOriginalError(_AWAY) from None
        finally:
            self._turn.release()
        if retrieved.data is None:
            raise NoOriginalError("The archive did not hand the image over.")
        return retrieved.data


def _shows_the_same(photograph: Photograph, overview: Picture) -> bool:
    to_overview = between(photograph.to_stored, overview)[:2]
    reduced = cv2.warpAffine(photograph.pixels, to_overview, overview.size, borderMode=cv2.BORDER_REPLICATE)
    one, other = (cv2.blur(pixels, (5, 5)) for pixels in (reduced, pixels_of(overview)))
    return bool(np.mean(cv2.absdiff(one, other)) <= _MAX_DIFFERENCE)
