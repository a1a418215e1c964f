"""What lies around an outlined disc: retina, the black beyond the field, or a lid.

The networks outline a cut or covered disc as if it were whole, so the loss is read from its surround and its shape.
Distances are along rays from the disc's centre, in that ray's disc radius.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from screening.analysis.segment import Segmentation
from screening.imaging.outlines import centre, reach
from screening.imaging.photograph import Floats, Pixels, brightest_channel
from screening.results import View

NEAR_EDGE, POLE_GAP = 1.11, 1.03
"""The field's edge is examined within the first, and must keep the second from both poles."""
MAX_CHORD = 0.77
"""See `_chord`. It is about 0.74 for a whole disc that touches the edge, and 0.83 for one that has lost a tenth."""
BLACK, SHADOW = 0.2, 0.4
"""Shares of the light on the retina around the disc."""
LID_DETAIL, LID_TINT = 0.3, 0.25
"""A lid has under this share of the retina's detail, and differs from it by so much in the logarithm of its colour."""

_ANGLES = np.arange(96) * math.pi / 48
_RAYS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1)
_POLES = np.abs(_RAYS[:, 1]) > 0.86
_STEPS = np.linspace(0.7, 1.5, 41)
_OUTSIDE = _STEPS > 1.11


@dataclass(frozen=True, eq=False)
class Surround:
    """A disc's crop, read along rays. Arrays are (steps, rays, ...)."""

    outline: Floats
    """Where each ray leaves the disc, from its centre."""
    colour: np.ndarray
    detail: np.ndarray
    """How strongly vessels show."""
    beyond_picture: NDArray[np.bool_]
    edge: Floats
    """How far each ray runs until the field ends; infinite if it does not."""


def read_surround(pixels: Pixels, drawn: Segmentation, view: View) -> Surround:
    """The surround of the disc that was drawn on a picture."""
    middle, size = centre(drawn.outlines[0]), len(drawn.crop)
    outline = _RAYS * reach(drawn.outlines[0], middle, _RAYS)[:, None]
    points = middle + _STEPS[:, None, None] * outline
    places = drawn.window.to_cut(points, size).astype(np.float32)

    def along_rays(picture: np.ndarray) -> np.ndarray:
        return cv2.remap(picture, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    colour = along_rays(cv2.GaussianBlur(drawn.crop, (0, 0), size / 180)).astype(np.float32)
    green = np.log(drawn.crop[..., 1].astype(np.float32) + 10)
    detail = np.abs(cv2.GaussianBlur(green, (0, 0), size / 128) - cv2.GaussianBlur(green, (0, 0), size / 50))
    x, y = np.moveaxis(points + 0.5, 2, 0)
    beyond = (x < 0) | (y < 0) | (x > pixels.shape[1]) | (y > pixels.shape[0])
    # A tight crop may touch its disc all round.
    unseen = _is_black(colour, _OUTSIDE, SHADOW) | (beyond & (view == View.PHOTOGRAPH))
    # Only what stays black to the ray's end is the field's edge. Pigment and vessels do not.
    unseen = np.logical_and.accumulate(unseen[::-1])[::-1]
    edge = np.where(unseen[-1], _STEPS[unseen.argmax(0)], np.inf)
    return Surround(outline, colour, along_rays(detail), beyond, edge)


def is_cut(surround: Surround) -> bool:
    """Whether the disc has lost a part to the field's edge or a deep shadow.

    A whole disc may touch the edge at its side. At a pole, where the vCDR is measured, retina must show between them.
    """
    if surround.beyond_picture[_STEPS < 0.97][-1].mean() > 0.05:
        return True
    nearest = np.sort(surround.edge)[2]
    if nearest > NEAR_EDGE:
        return False
    x, y = _RAYS[surround.edge < nearest + 0.11].mean(axis=0)
    return bool(surround.edge[_POLES].min() < POLE_GAP or _chord(surround.outline, math.atan2(y, x)) > MAX_CHORD)


def is_covered(surround: Surround) -> bool:
    """Whether something that has neither the retina's vessels nor its colour, such as a lid, borders the disc."""
    detail = _sector_means(np.median(surround.detail[_OUTSIDE], axis=0), 21)
    colour = _sector_means(np.log(np.median(surround.colour[_OUTSIDE], axis=0) + 10), 21)
    lit = _sector_means(np.isfinite(surround.edge) | surround.beyond_picture[-1], 27) == 0
    if not lit.any():
        return False
    tinted = np.linalg.norm(colour - np.median(colour[lit], axis=0), axis=1) > LID_TINT
    return bool((lit & tinted & (detail < LID_DETAIL * np.median(detail[lit]))).any())


def fill_beyond_field(crop: Pixels, span: float) -> Pixels:
    """A crop of `span` disc diameters, with the nearby retina's colour in place of the black beyond the field.

    Black beside a disc lowers its glaucoma score. A crop without any comes back as it is.
    """
    size = len(crop)
    radius = np.hypot(*(np.indices((size, size)) - (size - 1) / 2)) * 2 * span / size
    around, colour = radius > 1.08, crop.astype(np.float32)
    black = _is_black(colour, around, BLACK).astype(np.uint8)
    margin = np.ones((size // 26 | 1,) * 2, np.uint8)
    # This drops dark vessels, and takes in the edge's fringe.
    beyond = cv2.dilate(cv2.erode(black, margin), margin, iterations=2) > 0
    if not beyond.any():
        return crop
    retina = (around & ~beyond)[..., None]
    weighted = np.dstack([colour * retina, retina])
    nearby = cv2.GaussianBlur(weighted, (0, 0), size / 18) + 1e-4 * weighted.mean(axis=(0, 1)) + 1e-12
    return np.where(beyond[..., None], nearby[..., :3] / nearby[..., 3:], crop).astype(np.uint8)


def _is_black(colour: np.ndarray, around: NDArray[np.bool_], share: float) -> NDArray[np.bool_]:
    """What has under a share of the light `around` the disc, or is dark and grey, as some cameras' surround is."""
    level, redness = brightest_channel(colour), colour[..., 0] - colour[..., 2]
    usual_level, usual_redness = (np.percentile(each[around], 65) for each in (level, redness))
    return (level < share * usual_level) | ((level < min(64, 0.7 * usual_level)) & (redness < 0.25 * usual_redness))


def _chord(outline: Floats, angle: float) -> float:
    """How flat an outline's side is: its chord 0.15 breadths in from there, over its breadth. A circle's is 0.71."""
    towards, across = (outline @ [[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]]).T
    breadth = np.ptp(across) + 1e-9
    inside = towards - (towards.max() - 0.15 * breadth)
    crossed = np.flatnonzero((inside > 0) != (np.roll(inside, 1) > 0))
    share = inside[crossed] / (inside[crossed] - inside[crossed - 1])
    ends = across[crossed] + share * (across[crossed - 1] - across[crossed])
    return float(np.ptp(ends) / breadth) if len(ends) else 1.0


def _sector_means(values: np.ndarray, rays: int) -> np.ndarray:
    """For each ray, the mean over the sector of so many rays around it."""
    return values[(np.arange(len(values))[:, None] + np.arange(rays) - rays // 2) % len(values)].mean(axis=1)
