"""Shrinking, squaring and turning a picture while keeping the map back to where it came from.

Maps are 3 by 3 and take (x, y, 1) in the new picture to the old one. Pixel centres are whole numbers.
"""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from screening.errors import UnreadableImageError
from screening.imaging.decode.appearance import has_round_field
from screening.imaging.photograph import Floats, Pixels

SHORT_SIDE = 800
MAX_ASPECT = 4
_VISIBLY_OBLONG = 1.3

Size = tuple[int, int]
"""Width and height."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One decoded picture: 8-bit RGB in the stored orientation."""

    pixels: Pixels
    size: Size
    """As it is stored."""
    factor: int = 1
    """How many times smaller than stored the pixels are."""
    shift: float = 0
    """How far its pixels lie from the centres of their blocks, along both axes and in stored pixels."""


@dataclass(frozen=True)
class Turn:
    """What makes a picture upright: a transpose first, then mirroring."""

    transpose: bool = False
    mirror_x: bool = False
    mirror_y: bool = False

    @classmethod
    def from_exif(cls, orientation: object) -> "Turn":
        return cls(orientation in (5, 6, 7, 8), orientation in (2, 3, 6, 7), orientation in (3, 4, 7, 8))

    @classmethod
    def from_patient_orientation(cls, directions: list[str]) -> "Turn":
        """Read DICOM's Patient Orientation, in which upright is L\\F. Other planes say nothing."""
        along = "".join(direction[:1].upper() for direction in directions)
        if len(directions) != 2 or not (set(along) & set("LR") and set(along) & set("HF")):
            return cls()
        return cls(along[0] in "HF", "R" in along, "H" in along)

    def size(self, size: Size) -> Size:
        return (size[1], size[0]) if self.transpose else size

    def pixels(self, pixels: Pixels) -> Pixels:
        turned: Any = cv2.transpose(pixels) if self.transpose else pixels
        if self.mirror_x or self.mirror_y:
            turned = cv2.flip(turned, -1 if self.mirror_x and self.mirror_y else int(self.mirror_x))
        return np.ascontiguousarray(turned)

    def map(self, size: Size) -> Floats:
        """Return the map from the turned picture to the unturned one, whose size is given."""
        matrix = np.eye(3)
        for axis, (mirror, length) in enumerate(zip((self.mirror_x, self.mirror_y), self.size(size), strict=True)):
            if mirror:
                matrix[axis, axis], matrix[axis, 2] = -1, length - 1
        return matrix[[1, 0, 2]] if self.transpose else matrix


def size_of(pixels: NDArray[Any]) -> Size:
    return pixels.shape[1], pixels.shape[0]


def scaling(x: float, y: float) -> Floats:
    """Return the map from a picture whose pixels each cover x by y old ones."""
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def shrink_factor(size: Size, full_size: bool = False) -> int:
    """Return the largest power of two that leaves the short side at least SHORT_SIDE, or 1 for `full_size`."""
    return 1 if full_size else 1 << max((min(size) // SHORT_SIDE).bit_length() - 1, 0)


def shrink(samples: NDArray[Any], factor: int) -> NDArray[Any]:
    """Average whole blocks. The few rows and columns that fill no block are dropped, so that the map stays exact."""
    if factor == 1:
        return samples
    width, height = size_of(samples)
    whole = samples[: height - height % factor, : width - width % factor]
    return cv2.resize(whole, (width // factor, height // factor), interpolation=cv2.INTER_AREA)


def upright(frame: Frame, turn: Turn, aspect: float = 1.0, full_size: bool = False) -> tuple[Pixels, Floats]:
    """Return upright square pixels, and their map to the stored frame. `aspect` is a pixel's height over its width."""
    # Some writers give the picture's shape for the pixel's. Stretching must not make a round field oval.
    oblong = max(aspect, 1 / aspect) > _VISIBLY_OBLONG
    if oblong and has_round_field(frame.pixels) and not has_round_field(frame.pixels, np.clip(aspect, 0.5, 2)):
        aspect = 1.0
    if not 1 / MAX_ASPECT <= aspect <= MAX_ASPECT:
        raise UnreadableImageError(f"The header gives pixels a shape beyond {MAX_ASPECT} to 1, which cannot be right.")
    pixels, (width, height) = frame.pixels, size_of(frame.pixels)
    to_frame = scaling(frame.factor, frame.factor)
    to_frame[:2, 2] += frame.shift
    square = round(width * max(1 / aspect, 1)), round(height * max(aspect, 1))
    if square != (width, height):
        factor = shrink_factor(square, full_size)
        pixels = shrink(cv2.resize(pixels, square, interpolation=cv2.INTER_CUBIC), factor)
        to_frame = to_frame @ scaling(width / square[0], height / square[1]) @ scaling(factor, factor)
    return turn.pixels(pixels), to_frame @ turn.map(size_of(pixels))
