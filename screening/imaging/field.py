"""Telling a photograph's lit field from what exports put around it: white margins, bars, labels and other pictures."""

import cv2
import numpy as np
from numpy.typing import NDArray

from screening.imaging.photograph import Pixels

Mask = NDArray[np.bool_]

_GRID = 160
"""A picture is read at every few pixels, so that its short side has at least this many."""
_MAX_FOREIGN = 0.002
"""The share of a picture that a camera's own lettering may cover."""
_MAX_ASPECT = 1.9
"""Of one field. Those that a sensor cuts at top and bottom reach about 1.5."""


def isolate_field(pixels: Pixels) -> tuple[Pixels, bool]:
    """The picture with black around its field, and whether it holds several fields. Most come back as they are."""
    stride = max(1, min(pixels.shape[:2]) // _GRID)
    red, green, blue = (channel.astype(np.int16) for channel in np.moveaxis(pixels[::stride, ::stride], 2, 0))
    brightest, darkest = np.maximum(np.maximum(red, green), blue), np.minimum(np.minimum(red, green), blue)
    retina = (red > blue + 4) & (red > 16)
    if retina.mean() < 0.02:
        return pixels, False
    floor = min(np.percentile(brightest, 2), 24)
    lit = brightest > floor + 0.1 * (np.percentile(brightest[retina], 95) - floor)
    flat = _flat(brightest)
    artificial = (brightest - darkest <= 4) | (blue > red + 60)
    regions = _regions(lit & ~artificial & (retina | ~flat))
    if not regions:
        return pixels, False
    if _several_fields(regions, lit.shape):
        return pixels, True

    hull = cv2.convexHull(regions[0])
    inside = _filled([hull], lit.shape)
    foreign = flat & (brightest > 60) & ~cv2.dilate(inside, np.ones((3, 3), np.uint8)).astype(bool)
    if foreign.mean() <= _MAX_FOREIGN:
        return pixels, False
    # The hull is drawn in a little, since a white surround leaves a pale fringe.
    keep = cv2.erode(_filled([hull * stride], pixels.shape[:2]), np.ones((2 * stride + 1,) * 2, np.uint8))
    return pixels * (keep[..., None] > 0), False


def _flat(values: np.ndarray) -> Mask:
    """Where a value equals its neighbours', as paint does and a photograph seldom."""
    return cv2.morphologyEx(values, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) <= 1


def _regions(mask: Mask) -> list[np.ndarray]:
    """The outlines of a mask's regions, the largest first. Thin lines join nothing."""
    solid = cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    outlines, _ = cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return sorted(outlines, key=cv2.contourArea, reverse=True)


def _filled(outlines: list[np.ndarray], shape: tuple[int, ...]) -> Pixels:
    mask = np.zeros(shape, np.uint8)
    cv2.drawContours(mask, outlines, -1, 1, cv2.FILLED)
    return mask


def _several_fields(regions: list[np.ndarray], shape: tuple[int, ...]) -> bool:
    """Whether the regions have two broad cores, apart or joined by a neck, or one as long as two fields."""
    depth = cv2.distanceTransform(np.pad(_filled(regions, shape), 1), cv2.DIST_L2, 3)
    cores = (cv2.connectedComponents((depth > share * depth.max()).astype(np.uint8))[0] - 1 for share in (0.45, 0.75))
    _, _, width, height = cv2.boundingRect(regions[0])
    solid = cv2.contourArea(regions[0]) > 0.85 * width * height
    return max(cores) > 1 or (solid and max(width, height) > _MAX_ASPECT * min(width, height))
