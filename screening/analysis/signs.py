"""Signs of a spoiled picture, measured on and around an outlined disc. The gate sets their limits."""

import math
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from screening.analysis.detect import Detection
from screening.analysis.measure import vertical_ratio
from screening.analysis.segment import SPAN, Segmentation
from screening.imaging.outlines import area, centre, extent, fill_outline, reach
from screening.imaging.photograph import Floats, Pixels
from screening.results import View

_ANGLES = np.arange(96) * math.pi / 48
_RAYS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
_USUAL_WIDTH = 0.93
"""Of a disc, in its heights."""
_kept = lru_cache(maxsize=64)
"""For the signs that both the gate and the quality read, of a batch at most."""


def fill_in_crop(drawn: Segmentation, outline: Floats) -> NDArray[np.bool_]:
    """The crop's pixels inside an outline."""
    size = len(drawn.crop)
    return fill_outline((drawn.window.from_picture(outline) + 1) * size / 2 - 0.5, (size, size))


@_kept
def disc_pixels(drawn: Segmentation) -> Pixels:
    """The disc's RGB values, one to a row."""
    disc = fill_in_crop(drawn, drawn.outlines[0])
    return drawn.crop[disc] if disc.any() else drawn.crop.reshape(-1, 3)


def around_disc(crop: np.ndarray) -> np.ndarray:
    """The square of a crop that its disc fills."""
    margin = round(len(crop) * (1 - 1 / SPAN) / 2)
    return crop[margin:-margin, margin:-margin]


@_kept
def brightness(drawn: Segmentation) -> float:
    """The mean of the disc's brightest channel, of 255."""
    return float(disc_pixels(drawn).mean(axis=0).max())


def spread(drawn: Segmentation) -> float:
    """How unsure the vCDR is: the cup's soft edge, and how far the two networks disagree. A model scales it."""
    disagreement = vertical_ratio(drawn.polar_outlines) - vertical_ratio(drawn.unprompted_outlines)
    return math.hypot(drawn.softness, disagreement / 2, 0.01)


@_kept
def clarity(drawn: Segmentation) -> float:
    """The disc's fine detail in green, over the root of its level, as noise is. Haze, blur and dim light lower it."""
    size, green, lit = len(drawn.crop), drawn.crop[..., 1].astype(np.float32), _lit(drawn, 5).astype(np.float32)
    fine, coarse = (
        cv2.GaussianBlur(green * lit, (0, 0), sigma) / (cv2.GaussianBlur(lit, (0, 0), sigma) + 1e-6)
        for sigma in (size / 160, size / 32)
    )
    detail = around_disc((fine - coarse) / np.sqrt(coarse + 1))[around_disc(lit) > 0]
    return float(detail.std()) if detail.size else 0.0


@_kept
def contrast(drawn: Segmentation) -> float:
    """The spread of green in the crop, over its mean. A veil of stray light lowers it, and a pale disc does not."""
    green = drawn.crop[..., 1][_lit(drawn, 5)]
    return float(green.std() / (green.mean() + 1)) if green.size else 0.0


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


def beyond_picture(pixels: Pixels, points: Floats) -> NDArray[np.bool_]:
    """Which points lie outside the picture."""
    return ((points < 0) | (points > np.array(pixels.shape[1::-1]) - 1)).any(axis=1)


def disc_ring(drawn: Segmentation, scale: float) -> Floats:
    """Points at even angles on the disc's outline, enlarged about its centre."""
    middle = centre(drawn.outlines[0])
    return middle + scale * _RAYS * reach(drawn.outlines[0], middle, _RAYS)[:, None]


def cut_share(pixels: Pixels, drawn: Segmentation, view: View) -> float:
    """How deeply the field's edge cuts the disc: 0 if it is clear of it, and about 0.2 if it only touches.

    A cut disc is outlined up to the cut. So this is the share of a wider ring that lies in the black, where the poles
    count for more, plus how much narrower than usual the disc is towards the black.
    """
    ring = disc_ring(drawn, 1.15)
    columns, rows = ring.clip(0, np.array(pixels.shape[1::-1]) - 1).round().astype(int).T
    black = pixels[rows, columns].max(axis=1) < 0.1 * brightness(drawn)
    if view == View.PHOTOGRAPH:
        black |= beyond_picture(pixels, ring)
    if not black.any():
        return 0.0
    x, y = _RAYS[black].mean(axis=0)
    towards, along = np.ptp(drawn.outlines[0] / (_USUAL_WIDTH, 1) @ [[x, y], [y, -x]], axis=0)
    narrowing = max(0, 1 - towards / (along + 1e-9))
    return float((black * (1 + 0.5 * _RAYS[:, 1] ** 2)).mean() + 0.4 * narrowing)


def is_oval(disc: Floats, max_elongation: float) -> bool:
    """Whether an outline is smooth, and shorter than `max_elongation` times its width."""
    narrow, wide = np.sqrt(np.linalg.eigvalsh(np.cov(disc.T)).clip(0))
    perimeter = np.linalg.norm(disc - np.roll(disc, 1, axis=0), axis=1).sum()
    return bool(wide < max_elongation * narrow and 4 * math.pi * area(disc) > 0.75 * perimeter**2)


def _lit(drawn: Segmentation, margin: int) -> NDArray[np.bool_]:
    """The crop's pixels that are clear of the black surround, whose edge would pass for detail."""
    red, green, blue = np.moveaxis(drawn.crop, 2, 0)
    brightest = np.maximum(np.maximum(red, green), blue)
    return cv2.erode(brightest, np.ones((margin, margin), np.uint8)) > 0.12 * brightest.max()
