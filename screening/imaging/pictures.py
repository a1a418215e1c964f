"""The small JPEGs that the database keeps, so that a report needs no second look at the archive."""

import json
from dataclasses import dataclass
from io import BytesIO
from typing import Self

import cv2
import numpy as np
from PIL import Image

from screening.imaging import outlines
from screening.imaging.decode.geometry import scaling, shrink, size_of
from screening.imaging.photograph import Floats, Photograph, Pixels
from screening.results import Outline, PhotographResult

OVERVIEW_SIDE = 480
"""At most."""
DISC_SIDE = 400
DISC_WINDOW = 1.9
"""The enlargement's side, in disc diameters."""
MAX_JPEG_BYTES = 48_000
"""Six of these, a logo and the fonts keep a report under 400 kB."""


@dataclass(frozen=True)
class Picture:
    """An upright JPEG with square pixels."""

    jpeg: bytes
    size: tuple[int, int]
    """Width and height."""
    from_stored: tuple[float, ...]
    """The 2 by 3 affine map, row by row, from the stored photograph to this picture. Pixel centres are whole."""

    @property
    def to_stored(self) -> Floats:
        return np.linalg.inv([*np.reshape(self.from_stored, (2, 3)), (0, 0, 1)])[:2]

    def points(self, stored: Outline | Floats) -> Floats:
        """Map (x, y) points from the stored photograph to this picture."""
        matrix = np.reshape(self.from_stored, (2, 3))
        return np.asarray(stored) @ matrix[:, :2].T + matrix[:, 2]

    def shows(self, stored: Outline | Floats) -> bool:
        """Whether all of these points of the stored photograph lie on this picture."""
        points = self.points(stored)
        return bool(((points >= -0.5) & (points <= np.subtract(self.size, 0.5))).all())


@dataclass(frozen=True)
class Pictures:
    """The pictures that are kept of one photograph."""

    overview: Picture
    disc: Picture | None = None
    """The disc enlarged, if one was found."""

    def to_bytes(self) -> bytes:
        """Return one line of JSON with each picture's length, size and map, and then the JPEGs."""
        kept = [picture for picture in (self.overview, self.disc) if picture]
        index = json.dumps([[len(picture.jpeg), picture.size, picture.from_stored] for picture in kept])
        return b"".join([index.encode(), b"\n", *(picture.jpeg for picture in kept)])

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        stream = BytesIO(data)
        index = json.loads(stream.readline())
        return cls(*(Picture(stream.read(length), tuple(size), tuple(matrix)) for length, size, matrix in index))


def make_pictures(photograph: Photograph, result: PhotographResult) -> Pictures:
    """Return a photograph's overview and its disc. Neither is enhanced: a reader must see what the model saw."""
    return Pictures(_overview(photograph), _disc(photograph, result))


def _overview(photograph: Photograph) -> Picture:
    """Return the lit field, without the black margins that wide sensors add."""
    step = max(min(photograph.pixels.shape[:2]) // 64, 1)
    lit = photograph.pixels[::step, ::step].max(axis=2) > 16
    (left, right), (top, bottom) = (_span(lit.mean(axis=axis) > 0.03, step) for axis in (0, 1))
    field = photograph.pixels[top:bottom, left:right]
    scale = min(OVERVIEW_SIDE / max(field.shape[:2]), 1)
    width, height = (max(round(length * scale), 1) for length in size_of(field))
    return _picture(photograph, field, (left, top), (width, height))


def _span(lit: np.ndarray, step: int) -> tuple[int, int]:
    """Return where the lit part starts and ends. A mostly dark picture is kept whole, to show that it is dark."""
    places = np.flatnonzero(lit)
    if len(places) < 0.5 * len(lit):
        return 0, len(lit) * step
    return max(int(places[0]) - 1, 0) * step, (int(places[-1]) + 2) * step


def _disc(photograph: Photograph, result: PhotographResult) -> Picture | None:
    if result.measures:
        disc = photograph.upright_points(np.array(result.measures.disc))
        centre, diameter = outlines.centre(disc), outlines.extent(disc).max()
    elif result.disc_centre and result.disc_diameter:
        x, y = result.disc_centre
        centre, below = photograph.upright_points(np.array([[x, y], [x, y + result.disc_diameter]]))
        diameter = np.linalg.norm(below - centre)
    else:
        return None
    side = int(np.clip(DISC_WINDOW * diameter, 8, 2 * max(photograph.pixels.shape)))
    left, top = np.round(centre - (side - 1) / 2).astype(int)
    shift = np.array([[1.0, 0, -left], [0, 1, -top]])
    window = np.asarray(cv2.warpAffine(photograph.pixels, shift, (side, side), flags=cv2.INTER_NEAREST), np.uint8)
    return _picture(photograph, window, (left, top), (DISC_SIDE, DISC_SIDE))


def _picture(photograph: Photograph, cut: Pixels, corner: tuple[int, int], size: tuple[int, int]) -> Picture:
    """Resize a cut, whose top left pixel is at `corner` in the photograph's pixels."""
    to_upright = np.eye(3)
    # OpenCV halves several times faster than it averages by any other factor.
    while min(cut.shape[1] // size[0], cut.shape[0] // size[1]) >= 2:
        cut, to_upright = shrink(cut, 2), to_upright @ scaling(2, 2)
    width, height = size_of(cut)
    pixels = cv2.resize(cut, size, interpolation=cv2.INTER_LINEAR if width > size[0] else cv2.INTER_CUBIC)
    to_upright = to_upright @ scaling(width / size[0], height / size[1])
    to_upright[:2, 2] += corner
    from_stored = np.linalg.inv(np.vstack([photograph.to_stored, [0, 0, 1]]) @ to_upright)
    return Picture(small_jpeg(Image.fromarray(pixels), MAX_JPEG_BYTES), size, tuple(from_stored[:2].ravel().tolist()))


def small_jpeg(image: Image.Image, budget: int) -> bytes:
    """Encode at the best quality that fits `budget` bytes. Only a very noisy picture needs a second try."""
    for quality in (85, 70, 50, 30, 15, 5):
        buffer = BytesIO()
        image.save(buffer, "JPEG", quality=quality)
        if buffer.tell() <= budget:
            break
    return buffer.getvalue()
