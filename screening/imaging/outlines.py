"""Closed outlines as arrays of (x, y) points, and the masks that they fill."""

import numpy as np
from numpy.typing import NDArray

from screening.imaging.photograph import Floats, Pixels
from screening.results import Measures, Outline

CUP, RIM, BACKGROUND = 0, 128, 255


def fill_outline(outline: Outline | Floats, size: tuple[int, int]) -> NDArray[np.bool_]:
    """The pixels of a (width, height) picture whose centres lie inside the outline.

    OpenCV's polygon filling also takes every pixel that the outline touches, which makes a cup a pixel too tall.
    """
    width, height = size
    start = np.asarray(outline, float)
    end = np.roll(start, -1, axis=0)
    top, bottom = np.clip(np.ceil([start[:, 1].min(), start[:, 1].max()]), 0, height).astype(int)
    rows = np.arange(top, bottom)[:, None]
    row, edge = np.nonzero((start[:, 1] <= rows) != (end[:, 1] <= rows))
    slope = (end[edge, 0] - start[edge, 0]) / (end[edge, 1] - start[edge, 1])
    column = np.clip(np.ceil(start[edge, 0] + (row + top - start[edge, 1]) * slope), 0, width).astype(int)
    crossings = np.zeros((len(rows), width + 1), bool)
    np.logical_xor.at(crossings, (row, column), True)
    mask = np.zeros((height, width), bool)
    mask[top:bottom] = np.logical_xor.accumulate(crossings, axis=1)[:, :width]
    return mask


def draw_mask(measures: Measures, size: tuple[int, int]) -> Pixels:
    """A (width, height) mask: 0 cup, 128 rim, 255 background."""
    mask = np.full(size[::-1], BACKGROUND, np.uint8)
    mask[fill_outline(measures.disc, size)] = RIM
    mask[fill_outline(measures.cup, size)] = CUP
    return mask


def extent(outline: Floats) -> Floats:
    """Width and height, from the outermost points."""
    return outline.max(axis=0) - outline.min(axis=0)


def centre(outline: Floats) -> Floats:
    """The middle of the bounding box."""
    return (outline.max(axis=0) + outline.min(axis=0)) / 2


def area(outline: Floats) -> float:
    x, y = outline.T
    return abs(float(x @ np.roll(y, -1) - y @ np.roll(x, -1))) / 2


def reach(outline: Floats, origin: Floats, directions: Floats) -> Floats:
    """How far each ray from `origin` runs until it last crosses the outline; 0 where it misses."""
    start = outline - origin
    along = directions @ start.T
    across = directions[:, :1] * start[:, 1] - directions[:, 1:] * start[:, 0]
    next_along, next_across = np.roll(along, -1, axis=1), np.roll(across, -1, axis=1)
    crosses = (across <= 0) != (next_across <= 0)
    share = across / np.where(crosses, across - next_across, 1)
    return np.where(crosses, along + share * (next_along - along), 0).max(axis=1, initial=0)
