"""The gradability gate. It judges the disc region, since a dark corner hides nothing that is measured here.

Its limits are fixed, so that calibrating a model never changes which eyes are gradable. Pallor and a cup that fills
the disc are findings, and refuse no eye.
"""

import math

import numpy as np

from screening.analysis import signs
from screening.analysis.detect import Detection
from screening.analysis.measure import vertical_ratio
from screening.analysis.segment import Segmentation
from screening.analysis.surround import is_covered, is_cut, read_surround
from screening.imaging.outlines import extent
from screening.imaging.photograph import Pixels
from screening.results import Reason, View

MIN_CONFIDENCE = 0.5
MIN_DIAMETER = 32
"""Pixels."""
MIN_BRIGHTNESS, GOOD_BRIGHTNESS = 40, 160
MAX_CLIPPED = 0.8
"""The share of the disc whose green is clipped. In the brightest real discs it is about a half."""
HALO_CLIPPED, HALO_SHARE = 0.15, 0.26
"""A "disc" with a clipped core that spans this share of the field is the halo of a reflection."""
MAX_FLAW = 0.5
MIN_COHERENCE = 0.35
MIN_UPRIGHTNESS = -0.05
MIN_RED_TO_BLUE, MIN_RED_TO_GREEN, MIN_GREEN_TO_BLUE = 1.03, 0.88, 0.72
"""Around real discs these are at least 1.09, 1.07 and 0.79."""
MIN_AGREEMENT = 0.7
"""The overlap of the two networks' discs, as intersection over union."""
MAX_ELONGATION = 2.0
MAX_SPREAD, GOOD_SPREAD = 0.115, 0.06
"""Beyond the first, the vCDR's interval is about 0.8 wide."""
MIN_CLARITY, GOOD_CLARITY = 0.22, 0.7
MIN_CONTRAST, GOOD_CONTRAST = 0.09, 0.22
PALE_CLARITY = 0.35
"""From this clarity, low contrast comes from a pale camera and not from haze."""
PLAIN_CUP = 0.7
"""The vCDR from which a cup shows through haze."""

_ADVICE = {
    "several_pictures": "The image holds several pictures. Send each eye's photograph on its own, or retake.",
    "not_fundus": "No retina can be made out. If this is a fundus photograph, check focus and flash, and retake.",
    "no_disc": "No optic disc was found. Retake with the disc in the field, in focus, and clear of lid and glare.",
    "too_small": "The disc has too few pixels. Send the photograph at its full size.",
    "disc_cut": "The field's edge or a shadow cuts the disc. Retake with the disc nearer the centre.",
    "dark": "The disc is too dark. Retake with more flash or a wider pupil.",
    "glare": "Glare hides the disc. Retake with less flash, and check the alignment and the lens.",
    "blur": "The disc is blurred. Refocus on the disc and retake.",
    "covered": "An eyelid or shadow covers the disc. Lift the lid, realign and retake.",
    "false_colour": "These are not a retina's colours. Check the camera's filter and export, and send again or retake.",
    "implausible": "The disc could not be outlined reliably. Retake, or have a reader look at it.",
    "hazy": "The disc is too hazy or dim to be graded. Clean the lens, widen the pupil if you can, and retake.",
    "sideways": "The picture seems to lie on its side. Send it upright, or retake; if it is upright, ask a reader.",
    "uncertain": "The cup's edge is too vague to be measured. Retake, or have a reader outline it.",
}


def ungradable(*codes: str) -> tuple[Reason, ...]:
    """The reasons for these flaws, each with what to do."""
    return tuple(Reason(code, _ADVICE[code]) for code in codes)


def missing_disc(pixels: Pixels, detection: Detection) -> tuple[Reason, ...]:
    """Why there is no disc to measure; empty if there is one."""
    if detection.fundus >= MIN_CONFIDENCE and detection.confidence >= MIN_CONFIDENCE:
        return ()
    if np.percentile(pixels[::8, ::8], 99.9) < MIN_BRIGHTNESS:
        return ungradable("dark")
    return ungradable("no_disc" if detection.fundus >= MIN_CONFIDENCE else "not_fundus")


def find_flaws(pixels: Pixels, detection: Detection, drawn: Segmentation, view: View) -> tuple[Reason, ...]:
    """Why a disc that was found cannot be graded; empty if it can."""
    if not np.isfinite([drawn.outlines.sum(), drawn.glaucoma, signs.spread(drawn), *drawn.flaws.values()]).all():
        return ungradable("implausible")
    if plain := _plain_flaws(pixels, detection, drawn, view):
        return ungradable(*plain)
    # Any flaw above can also set off one of these, so only the first is named.
    subtle = {
        "false_colour": not _has_retinal_colours(drawn),
        "implausible": not _is_plausible(drawn),
        "hazy": is_hazy(drawn) and vertical_ratio(drawn.outlines) < PLAIN_CUP,
        "sideways": signs.uprightness(drawn, detection, view) < MIN_UPRIGHTNESS,
        "uncertain": signs.spread(drawn) > MAX_SPREAD,
    }
    return ungradable(*[code for code, found in subtle.items() if found][:1])


def is_hazy(drawn: Segmentation) -> bool:
    """Whether haze may hide part of the cup. Such an eye is never cleared."""
    return signs.clarity(drawn) < (PALE_CLARITY if signs.contrast(drawn) < MIN_CONTRAST else MIN_CLARITY)


def quality(drawn: Segmentation) -> float:
    """A gradable disc's quality from 0 to 1: the chance of no flaw, lowered where it is dim, hazy or vague."""
    clear = min(1, signs.clarity(drawn) / GOOD_CLARITY, signs.contrast(drawn) / GOOD_CONTRAST)
    light = clear * math.sqrt(min(1, signs.brightness(drawn) / GOOD_BRIGHTNESS))
    flawless = math.prod(1 - chance for chance in drawn.flaws.values())
    return round(flawless * light * min(1, GOOD_SPREAD / signs.spread(drawn)), 3)


def _plain_flaws(pixels: Pixels, detection: Detection, drawn: Segmentation, view: View) -> list[str]:
    found = {flaw: chance >= MAX_FLAW for flaw, chance in drawn.flaws.items()}
    clipped, diameter = (signs.disc_pixels(drawn)[:, 1] >= 240).mean(), extent(drawn.outlines[0]).mean()
    halo = view == View.PHOTOGRAPH and clipped > HALO_CLIPPED and diameter > HALO_SHARE * detection.field.side
    found["glare"] |= clipped > MAX_CLIPPED or halo
    found["dark"] = signs.brightness(drawn) < MIN_BRIGHTNESS
    found["too_small"] = diameter < MIN_DIAMETER
    found["blur"] |= signs.coherence(drawn) < MIN_COHERENCE
    surround = read_surround(pixels, drawn, view)
    found["disc_cut"] = is_cut(surround)
    found["covered"] |= is_covered(surround)
    return [code for code in _ADVICE if found.get(code)]


def _has_retinal_colours(drawn: Segmentation) -> bool:
    red, green, blue = signs.around_disc(drawn.crop).mean(axis=(0, 1)) + 5
    return bool(red > MIN_RED_TO_BLUE * blue and red > MIN_RED_TO_GREEN * green and green > MIN_GREEN_TO_BLUE * blue)


def _is_plausible(drawn: Segmentation) -> bool:
    polar, own = (signs.fill_in_crop(drawn, each[0]) for each in (drawn.polar_outlines, drawn.unprompted_outlines))
    agreed = (polar & own).sum() > MIN_AGREEMENT * (polar | own).sum()
    return bool(agreed) and signs.is_oval(drawn.outlines[0], MAX_ELONGATION)
