"""The gradability gate. It judges the disc region, since a dark corner hides nothing that is measured here.

Pallor, tilt and a cup that fills the disc are findings, and no test here looks at them.
"""

import math

import cv2
import numpy as np

from screening.analysis.detect import Detection
from screening.analysis.measure import vertical_ratio
from screening.analysis.segment import Segmentation
from screening.imaging.outlines import area, centre, extent, fill_outline
from screening.imaging.photograph import Floats, Pixels
from screening.imaging.window import field_of_view
from screening.results import Reason, View

MIN_CONFIDENCE = 0.5
MIN_DIAMETER = 32
"""Pixels."""
MIN_BRIGHTNESS = 40
"""The disc's brightest channel, of 255."""
MAX_CLIPPED = 0.8
"""The share of the disc whose green is clipped. In the brightest real discs it is about a half."""
HALO_CLIPPED, HALO_SHARE = 0.15, 0.26
"""A "disc" with a clipped core that spans this share of the field is the halo of a reflection."""
MAX_FLAW = 0.5
MIN_AGREEMENT = 0.7
"""The overlap of the two networks' discs, as intersection over union."""
MAX_ELONGATION = 2.0
MIN_CONTRAST = 0.03
"""Of the vessels on the disc. In clear photographs it is 0.04 to 0.1."""

_ADVICE = {
    "not_fundus": "No retina can be made out. If this is a fundus photograph, check focus and flash, and retake.",
    "no_disc": "No optic disc was found. Retake with the disc in the field, in focus, and clear of lid and glare.",
    "too_small": "The disc has too few pixels. Send the photograph at its full size.",
    "disc_cut": "The edge of the field cuts the disc. Retake with the disc nearer the centre.",
    "dark": "The disc is too dark. Retake with more flash or a wider pupil.",
    "glare": "Glare hides the disc. Retake with less flash, and check the alignment and the lens.",
    "blur": "The disc is blurred. Refocus on the disc and retake.",
    "covered": "An eyelid or shadow covers the disc. Lift the lid, realign and retake.",
    "hazy": "The disc is too hazy to be cleared. Clean the lens, widen the pupil if you can, and retake.",
    "implausible": "The disc could not be outlined reliably. Retake, or have a reader look at it.",
}


def ungradable(*codes: str) -> tuple[Reason, ...]:
    return tuple(Reason(code, _ADVICE[code]) for code in codes)


def missing_disc(pixels: Pixels, detection: Detection) -> tuple[Reason, ...]:
    """Why there is no disc to measure; empty if there is one."""
    if detection.fundus >= MIN_CONFIDENCE and detection.confidence >= MIN_CONFIDENCE:
        return ()
    if np.percentile(pixels[::8, ::8], 99.9) < MIN_BRIGHTNESS:
        return ungradable("dark")
    return ungradable("no_disc" if detection.fundus >= MIN_CONFIDENCE else "not_fundus")


def find_flaws(pixels: Pixels, drawn: Segmentation, view: View) -> tuple[Reason, ...]:
    """Why a disc that was found cannot be graded; empty if it can."""
    numbers = [drawn.outlines.sum(), drawn.glaucoma, spread(drawn), *drawn.flaws.values()]
    if not np.isfinite(numbers).all():
        return ungradable("implausible")
    disc, polar, own = (_fill(drawn, o[0]) for o in (drawn.outlines, drawn.polar_outlines, drawn.unprompted_outlines))
    inside = drawn.crop[disc] if disc.any() else drawn.crop.reshape(-1, 3)
    brightness = float(inside.mean(axis=0).max())
    found = {flaw: chance >= MAX_FLAW for flaw, chance in drawn.flaws.items()}
    clipped, diameter = (inside[:, 1] >= 240).mean(), extent(drawn.outlines[0]).mean()
    halo = view == View.PHOTOGRAPH and clipped > HALO_CLIPPED and diameter > HALO_SHARE * field_of_view(pixels).side
    found["glare"] |= clipped > MAX_CLIPPED or halo
    found["dark"] = brightness < MIN_BRIGHTNESS
    found["too_small"] = diameter < MIN_DIAMETER
    found["disc_cut"] = _is_cut(pixels, drawn.outlines[0], brightness, view)
    if codes := [code for code in _ADVICE if found.get(code)]:
        return ungradable(*codes)
    agreed = (polar & own).sum() > MIN_AGREEMENT * (polar | own).sum()
    if not (agreed and _is_oval(drawn.outlines[0])):
        return ungradable("implausible")
    return too_hazy_to_clear(drawn) if vertical_ratio(drawn.outlines) < 0.7 else ()


def too_hazy_to_clear(drawn: Segmentation) -> tuple[Reason, ...]:
    """Haze hides a cup. A pale disc has little contrast too, so this is only for an eye that meets no rule."""
    green, size = drawn.crop[..., 1].astype(np.float32), len(drawn.crop)
    fine, coarse = (cv2.GaussianBlur(green, (0, 0), share * size) for share in (1 / 160, 1 / 32))
    disc = slice(3 * size // 16, 13 * size // 16)
    return () if np.std(((fine - coarse) / (coarse + 1))[disc, disc]) >= MIN_CONTRAST else ungradable("hazy")


def quality(drawn: Segmentation) -> float:
    """From 0 to 1: the chance of no flaw, lowered where the cup's edge is vague."""
    value = math.prod(1 - chance for chance in drawn.flaws.values()) * min(1, 0.06 / spread(drawn))
    return round(value, 3) if math.isfinite(value) else 0.0


def spread(drawn: Segmentation) -> float:
    """How unsure the vCDR is: the cup's soft edge, and how far the two networks disagree. A model scales it."""
    disagreement = vertical_ratio(drawn.polar_outlines) - vertical_ratio(drawn.unprompted_outlines)
    return math.hypot(drawn.softness, disagreement / 2, 0.01)


def _fill(drawn: Segmentation, outline: Floats) -> np.ndarray:
    size = len(drawn.crop)
    return fill_outline((drawn.window.from_picture(outline) + 1) * size / 2 - 0.5, (size, size))


def _is_cut(pixels: Pixels, disc: Floats, brightness: float, view: View) -> bool:
    """Whether the ring just outside the disc meets the black surround, or leaves the picture.

    A cut disc is often outlined up to the cut, hence the ring. A tight crop may touch its disc.
    """
    middle, last = centre(disc), np.array(pixels.shape[1::-1]) - 1
    ring = middle + (disc - middle) * 1.08
    edge = middle + (disc - middle) * 0.95 if view == View.CROP else ring
    outside = ((edge < 0) | (edge > last)).any(axis=1)
    columns, rows = ring.clip(0, last).round().astype(int).T
    black = pixels[rows, columns].max(axis=1) < 0.1 * brightness
    return bool((outside | black).mean() > 0.05)


def _is_oval(disc: Floats) -> bool:
    narrow, wide = np.sqrt(np.linalg.eigvalsh(np.cov(disc.T)).clip(0))
    perimeter = np.linalg.norm(disc - np.roll(disc, 1, axis=0), axis=1).sum()
    return bool(wide < MAX_ELONGATION * narrow and 4 * math.pi * area(disc) > 0.75 * perimeter**2)
