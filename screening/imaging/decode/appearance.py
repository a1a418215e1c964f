"""What a picture's pixels show of its kind, whatever its header says."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from screening.imaging.photograph import Floats, Pixels

_LIT = 24
"""Of 255. A pixel whose brightest channel is darker belongs to the black surround."""
_BURNT_OUT = 245


def probe(pixels: Pixels) -> Floats:
    """Return one to a few thousand evenly spread pixels."""
    rows, columns = (max(length // 40, 1) for length in pixels.shape[:2])
    return pixels[rows // 2 :: rows, columns // 2 :: columns].reshape(-1, 3).astype(np.float32)


def is_grey(pixels: Pixels) -> bool:
    """Whether a picture has content but one colour only: grey, or nothing but green or blue.

    A blank, black or burnt-out picture is not grey. It is a failed photograph, which the analysis asks to retake.
    """
    colours = probe(pixels)
    lit = _lit(colours)
    if len(lit) < 0.05 * len(colours) or colours.max(axis=1).std() < 2:
        return False
    return bool(np.percentile(np.ptp(lit, axis=1), 95) <= 4 or np.percentile(lit[:, 0], 95) <= 4)


def has_fundus_colours(pixels: Pixels) -> bool:
    """Whether most of what is lit is red, orange or brown."""
    red, green, blue = _lit(probe(pixels)).T
    return bool(np.sum((red > blue + 4) & (red > 0.9 * green) & (green > 4)) > 0.6 * len(red))


def has_round_field(pixels: Pixels, aspect: float = 1.0) -> bool:
    """Whether the picture is a circle on black, as a fundus camera's is. The frame may cut the circle.

    `aspect` is a pixel's height over its width.
    """
    width, height = pixels.shape[1], pixels.shape[0] * aspect
    size = [max(round(160 * length / max(width, height)), 1) for length in (width, height)]
    lit = (cv2.resize(pixels, size, interpolation=cv2.INTER_NEAREST).max(axis=2) > _LIT // 2).astype(np.uint8)
    # Labels and the camera's notch would widen the circle.
    lit = np.asarray(cv2.morphologyEx(lit, cv2.MORPH_OPEN, np.ones((7, 7), np.uint8)))
    contours = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    if not contours or lit.mean() > 0.95:
        return False
    field = max(contours, key=cv2.contourArea)
    (x, y), radius = cv2.minEnclosingCircle(field)
    rows, columns = np.indices(lit.shape)
    outside = np.hypot(columns - x, rows - y) > radius - 1
    cv2.drawContours(lit, [field], 0, 1, cv2.FILLED)
    gaps = np.sum(~outside & (lit == 0))
    return bool(gaps < 0.06 * np.sum(~outside) and gaps < 0.3 * np.sum(outside))


def roughness(samples: NDArray[Any], lag: int) -> float:
    """Return the mean difference between samples that lie `lag` apart in a flat array. It is least for neighbours."""
    places = np.arange(0, len(samples) - lag, 3 * (len(samples) // 30_000) + 1)
    return float(np.abs(samples[places + lag].astype(np.int32) - samples[places]).sum() / max(len(places), 1))


def _lit(colours: Floats) -> Floats:
    return colours[(colours.max(axis=1) > _LIT) & (colours.min(axis=1) < _BURNT_OUT)]
