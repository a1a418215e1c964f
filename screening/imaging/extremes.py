"""A structure's four extreme points, (4, 2): leftmost, topmost, rightmost, lowest. And what they alone tell of it."""

import math

import numpy as np
from numpy.typing import NDArray

from screening.imaging.photograph import Floats


def extremes_of(mask: NDArray[np.bool_]) -> Floats:
    """A mask's extreme points: on the pixels' outer edges, in the middle of each outermost row or column."""
    y, x = np.nonzero(mask)
    return np.array(
        [
            [x.min() - 0.5, y[x == x.min()].mean()],
            [x[y == y.min()].mean(), y.min() - 0.5],
            [x.max() + 0.5, y[x == x.max()].mean()],
            [x[y == y.max()].mean(), y.max() + 0.5],
        ]
    )


def ellipse_through(points: Floats, tilted: bool) -> Floats:
    """The ellipse that touches all four sides of the points' box: upright, or tilted to touch them near the points."""
    low, high = points.min(0), points.max(0)
    half = (high - low) / 2
    left, top, right, bottom = points
    lean = ((right - left)[1] / half[1] + (bottom - top)[0] / half[0]) / 4 if tilted else 0
    angles = np.linspace(0, 2 * math.pi, 360, endpoint=False)
    return low + half + half * np.stack([np.cos(angles), np.sin(angles + math.asin(lean))], axis=1)


def confidence_map(points: Floats, grid: Floats) -> Floats:
    """1 where the two lines between opposite points cross, and less with the distance from them (Zheng et al., 2021).

    `grid` is (..., 2) places. A distance counts in standard deviations of the places along its line.
    """
    distances = []
    for start, end in (points[::2], points[1::2]):
        (along_x, along_y), offset = end - start, grid - start
        across = np.abs(offset[..., 0] * along_y - offset[..., 1] * along_x)
        distances.append(across * math.sqrt(12) / max(along_x**2 + along_y**2, 1e-6))
    return 1 / (1 + np.minimum(*distances) + np.hypot(*distances))


def point_map(points: Floats, grid: Floats, width: float) -> Floats:
    """A Gaussian on each point, `width` wide at half its height."""
    nearest = np.min([(grid[..., 0] - x) ** 2 + (grid[..., 1] - y) ** 2 for x, y in points], axis=0)
    return 0.5 ** (4 * nearest / width**2)
