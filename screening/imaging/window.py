"""Square cuts from a photograph. Training and analysis cut their pictures with this one function."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from screening.imaging.outlines import centre, extent
from screening.imaging.photograph import Floats, Pixels, brightest_channel


@dataclass(frozen=True)
class Window:
    """A square in a picture's pixels. Its own frame runs from -1 to 1 between its edges."""

    x: float
    y: float
    side: float

    @classmethod
    def around(cls, outline: Floats) -> "Window":
        """A window one diameter wide, the diameter being the mean of the outline's width and height."""
        x, y = centre(outline)
        return cls(float(x), float(y), float(extent(outline).mean()))

    def scaled(self, factor: float) -> "Window":
        return Window(self.x, self.y, self.side * factor)

    def to_picture(self, points: Floats) -> Floats:
        return points * (self.side / 2) + (self.x, self.y)

    def from_picture(self, points: Floats) -> Floats:
        return (points - (self.x, self.y)) / (self.side / 2)

    def to_cut(self, points: Floats, size: int) -> Floats:
        """Map points from the picture to the pixels of this window, cut at `size` pixels a side."""
        return (self.from_picture(points) + 1) * size / 2 - 0.5


@dataclass(frozen=True, eq=False)
class Crop:
    """A square cut from a picture, and where it lies in it."""

    window: Window
    pixels: Pixels


def cut(pixels: Pixels, window: Window, size: int, black_outside: bool = False) -> Pixels:
    """The window at `size` pixels a side, without aliasing. Beyond the picture its edge repeats, or is black."""
    step = window.side / size
    margin = window.side / 2 + 4 * step + 2
    height, width = pixels.shape[:2]
    left, top = int(np.clip(window.x - margin, 0, width - 1)), int(np.clip(window.y - margin, 0, height - 1))
    part: np.ndarray = pixels[top : max(top, int(window.y + margin)) + 1, left : max(left, int(window.x + margin)) + 1]
    x, y = window.x - left, window.y - top

    blur = 0.45 * step  # wanted, in the pixels of `part`
    while step >= 2 and min(part.shape[:2]) >= 2:
        rows, columns = part.shape[0] // 2, part.shape[1] // 2
        part = cv2.resize(part[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
        x, y, step, blur = (x - 0.5) / 2, (y - 0.5) / 2, step / 2, blur / 2
    if step > 1:
        part = cv2.GaussianBlur(part, (5, 5), math.sqrt(blur**2 - 0.45**2) + 1e-3)

    offset = step * (size - 1) / 2
    matrix = np.array([[step, 0, x - offset], [0, step, y - offset]])
    border = cv2.BORDER_CONSTANT if black_outside else cv2.BORDER_REPLICATE
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(part, matrix, (size, size), flags=flags, borderMode=border), np.uint8)


def whole_picture(pixels: Pixels) -> Window:
    height, width = pixels.shape[:2]
    return Window((width - 1) / 2, (height - 1) / 2, max(width, height))


def field_of_view(pixels: Pixels) -> Window:
    """The square around what is not the camera's black surround."""
    stride = max(1, min(pixels.shape[:2]) // 128)
    brightness = brightest_channel(pixels[::stride, ::stride])
    floor, top = np.percentile(brightness, [2, 95])
    lit = brightness > min(floor, 24) + 0.1 * (top - floor)
    # A few lit pixels in a line are a camera's lettering or notch, not the field.
    columns, rows = (np.flatnonzero(lit.mean(axis) > 0.08) * stride for axis in (0, 1))
    if min(len(columns), len(rows)) < 16:
        return whole_picture(pixels)
    side = max(columns[-1] - columns[0], rows[-1] - rows[0]) + stride
    return Window(float(columns[0] + columns[-1]) / 2, float(rows[0] + rows[-1]) / 2, float(side))
