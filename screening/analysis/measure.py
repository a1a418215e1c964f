"""Ratios and the rim, from (2, points, 2) outlines of disc and cup on the upright picture."""

import math

import numpy as np

from screening.imaging.outlines import area, centre, extent, reach
from screening.imaging.photograph import Floats, Photograph
from screening.results import Measures, Outline

_HALF_HOURS = np.arange(24) * math.pi / 12
_CLOCK = np.stack([np.sin(_HALF_HOURS), -np.cos(_HALF_HOURS)], axis=1)


def vertical_ratio(outlines: Floats) -> float:
    """The cup's height over the disc's, each from its topmost to its lowest point."""
    return float(extent(outlines[1])[1] / extent(outlines[0])[1])


def rim_widths(outlines: Floats) -> Floats:
    """The rim's width along rays from the disc's centre at each half hour, in vertical disc diameters."""
    disc, cup = (reach(outline, centre(outlines[0]), _CLOCK) for outline in outlines)
    return (disc - cup).clip(0) / extent(outlines[0])[1]


def measure(photograph: Photograph, outlines: Floats, half_width: float, score: float) -> Measures:
    """An eye's measures, with its outlines in the stored photograph's frame. `half_width` is the interval's."""
    disc, cup = outlines
    vcdr = vertical_ratio(outlines)
    return Measures(
        vcdr=round(vcdr, 4),
        vcdr_interval=(round(max(0, vcdr - half_width), 4), round(min(1, vcdr + half_width), 4)),
        hcdr=round(float(extent(cup)[0] / extent(disc)[0]), 4),
        area_ratio=round(area(cup) / area(disc), 4),
        rim=tuple(rim_widths(outlines).round(4).tolist()),
        glaucoma_score=round(score, 4),
        disc=_as_outline(photograph.stored_points(disc)),
        cup=_as_outline(photograph.stored_points(cup)),
    )


def _as_outline(points: Floats) -> Outline:
    return tuple((x, y) for x, y in points.round(2).tolist())
