"""Signs of a spoiled picture, measured on and around an outlined disc. The gate sets their limits."""

import math
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from screening.analysis.detect import Detection
from screening.analysis.measure import vertical_ratio
from screening.analysis.segment import SPAN, Segmentation
from screening.imaging.outlines import area, centre, extent, fill_outline
from screening.imaging.photograph import Floats, Pixels, brightest_channel
from screening.results import View

_cached = lru_cache(maxsize=64)
"""A cache for the signs that both the gate and the quality read. It holds one batch."""


def fill_in_crop(drawn: Segmentation, outline: Floats) -> NDArray[np.bool_]:
    """The crop's pixels inside an outline."""
    size = len(drawn.crop)
    return fill_outline(drawn.window.to_cut(outline, size), (size, size))


@_cached
def disc_pixels(drawn: Segmentation) -> Pixels:
    """The disc's RGB values, one to a row."""
    disc = fill_in_crop(drawn, drawn.outlines[0])
    return drawn.crop[disc] if disc.any() else drawn.crop.reshape(-1, 3)


def around_disc(crop: np.ndarray) -> np.ndarray:
    """The square of a crop that its disc fills."""
    margin = round(len(crop) * (1 - 1 / SPAN) / 2)
    return crop[margin:-margin, margin:-margin]


@_cached
def brightness(drawn: Segmentation) -> float:
    """The mean of the disc's brightest channel, of 255."""
    return float(disc_pixels(drawn).mean(axis=0).max())


def spread(drawn: Segmentation) -> float:
    """How unsure the vCDR is: the cup's soft edge, and how far the two networks disagree. A model scales it."""
    disagreement = vertical_ratio(drawn.polar_outlines) - vertical_ratio(drawn.unprompted_outlines)
    return math.hypot(drawn.softness, disagreement / 2, 0.01)


@_cached
def clarity(drawn: Segmentation) -> float:
    """The disc's fine detail in green, over the root of its level, as noise is. Haze, blur and dim light lower it."""
    size, green, lit = len(drawn.crop), drawn.crop[..., 1].astype(np.float32), _lit(drawn, 5).astype(np.float32)
    fine, coarse = (
        cv2.GaussianBlur(green * lit, (0, 0), sigma) / (cv2.GaussianBlur(lit, (0, 0), sigma) + 1e-6)
        for sigma in (size / 160, size / 32)
    )
    detail = around_disc((fine - coarse) / np.sqrt(coarse + 1))[around_disc(lit) > 0]
    return float(detail.std()) if detail.size else 0.0


@_cached
def contrast(drawn: Segmentation) -> float:
    """The spread of green in the crop, over its mean. A veil of stray light lowers it, and a pale disc does not."""
    green = drawn.crop[..., 1][_lit(drawn, 5)]
    return float(green.std() / (green.mean() + 1)) if green.size else 0.0


def coherence(drawn: Segmentation) -> float:
    """How far the disc's detail runs in lines, as vessels do: about 0.2 for noise, and 0.5 to 0.8 for a real disc."""
    size = len(drawn.crop)
    green = around_disc(cv2.GaussianBlur(drawn.crop[..., 1].astype(np.float32), (0, 0), size / 128))
    x, y = cv2.Sobel(green, -1, 1, 0), cv2.Sobel(green, -1, 0, 1)
    straight, diagonal = (cv2.GaussianBlur(each, (0, 0), size / 32) for each in (x * x - y * y, 2 * x * y))
    return float(np.hypot(straight, diagonal).sum() / ((x * x + y * y).sum() + 1e-9))


def uprightness(drawn: Segmentation, detection: Detection, view: View) -> float:
    """About 0.7 for an upright picture, and as far below 0 for one on its side.

    Upright, the large vessels leave the disc upwards and downwards, the disc is taller than wide and lies to one side
    of the field's centre, and the detector is sure which eye it sees.
    """
    size = len(drawn.crop)
    green = cv2.GaussianBlur(np.log(drawn.crop[..., 1].astype(np.float32) + 8), (0, 0), size / 64)[::2, ::2]
    near = np.hypot(*(np.indices(green.shape) - len(green) / 2)) < 0.75 * len(green) / SPAN
    seen = near & _lit(drawn, size // 8 + 1)[::2, ::2]
    vertical, horizontal = (np.square(cv2.Sobel(green, -1, *order).clip(0)[seen]).sum() for order in ((2, 0), (0, 2)))
    vessels = (vertical - horizontal) / (vertical + horizontal + 1e-9)
    width, height = extent(drawn.outlines[0])
    across, down = np.abs(detection.field.from_picture(centre(drawn.outlines[0])))
    place = np.clip(across - down, -0.25, 0.25) if view == View.PHOTOGRAPH else 0
    return float(vessels + 0.8 * place + math.log(height / width) + 0.03 * (min(abs(detection.right_eye), 8) - 5))


def is_oval(disc: Floats, max_elongation: float) -> bool:
    """Whether an outline is smooth, and shorter than `max_elongation` times its width."""
    narrow, wide = np.sqrt(np.linalg.eigvalsh(np.cov(disc.T)).clip(0))
    perimeter = np.linalg.norm(disc - np.roll(disc, 1, axis=0), axis=1).sum()
    return bool(wide < max_elongation * narrow and 4 * math.pi * area(disc) > 0.75 * perimeter**2)


def _lit(drawn: Segmentation, margin: int) -> NDArray[np.bool_]:
    """The crop's pixels that are clear of the black surround, whose edge would pass for detail."""
    brightest = brightest_channel(drawn.crop)
    return cv2.erode(brightest, np.ones((margin, margin), np.uint8)) > 0.12 * brightest.max()
