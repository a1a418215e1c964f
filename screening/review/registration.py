"""Laying an earlier photograph of an eye over a later one, so that flickering them moves only what has changed."""

from itertools import product

import cv2
import numpy as np

from screening.imaging.photograph import Floats, Pixels
from screening.imaging.pictures import Pictures
from screening.review.scene import between, pixels_of

_ANGLES = np.arange(-8, 8.1, 1)
_SCALES = np.arange(0.88, 1.121, 0.02)
_MARGIN = 0.1
"""How far the two discs' centres may lie apart, in sides of the enlargement."""
_SIDE = 200
"""The enlargements are matched at this size."""
_MIN_CORRELATION = 0.4


def register(earlier: Pictures, later: Pictures) -> Floats:
    """The 3 by 3 map from the earlier overview to the later: by disc and vessels, or without a disc by size alone."""
    if not (earlier.disc and later.disc):
        scale = later.overview.size[1] / earlier.overview.size[1]
        return np.diag([scale, scale, 1])
    match = _match_vessels(pixels_of(earlier.disc), pixels_of(later.disc))
    return between(later.disc.to_stored, later.overview) @ match @ between(earlier.overview.to_stored, earlier.disc)


def _match_vessels(earlier: Pixels, later: Pixels) -> Floats:
    """The turn, scale and shift between two enlargements, which are both centred on the disc and scaled by it.

    Nothing is bent, so no true change is matched away. Pictures with too little in common are left as they are.
    """
    moving, fixed, margin = _vessels(earlier), _vessels(later), round(_MARGIN * _SIDE)
    best, found = _MIN_CORRELATION, np.eye(2, 3)
    for angle, scale in product(_ANGLES, _SCALES):
        turn = cv2.getRotationMatrix2D(((_SIDE - 1) / 2,) * 2, angle, scale)
        middle = cv2.warpAffine(moving, turn, (_SIDE, _SIDE))[margin:-margin, margin:-margin]
        _, correlation, _, corner = cv2.minMaxLoc(cv2.matchTemplate(fixed, middle, cv2.TM_CCOEFF_NORMED))
        if correlation > best:
            turn[:, 2] += np.subtract(corner, margin)
            best, found = correlation, np.asarray(turn, float)
    step = len(later) / _SIDE
    enlarge = np.array([[step, 0, (step - 1) / 2], [0, step, (step - 1) / 2], [0, 0, 1]])
    return enlarge @ np.vstack([found, (0, 0, 1)]) @ np.linalg.inv(enlarge)


def _vessels(pixels: Pixels) -> np.ndarray:
    """Dark lines in the green channel, without the lighting and the cup's pallor, which differ between visits."""
    green = cv2.resize(pixels[..., 1], (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    lines = cv2.morphologyEx(green, cv2.MORPH_BLACKHAT, np.ones((15, 15), np.uint8))
    return cv2.GaussianBlur(lines.astype(np.float32), (0, 0), 1)
