"""Outlines and results with known answers."""

import numpy as np

from screening.analysis.measure import measure
from screening.analysis.referral import judge_photograph
from screening.imaging.photograph import Photograph
from screening.results import Outcome, PhotographResult, Thresholds

THRESHOLDS = Thresholds(score=0.5, vcdr=0.7, rim=0.1, asymmetry=0.2, likely=0.8)
BLANK = Photograph.from_array(np.zeros((8, 8, 3), np.uint8))


def ellipse(x, y, width, height, points=96):
    angles = np.arange(points) * 2 * np.pi / points
    return np.stack([x + width / 2 * np.cos(angles), y + height / 2 * np.sin(angles)], axis=1)


def measures_of(vcdr=0.4, score=0.1, cup_shift=0.0):
    outlines = np.stack([ellipse(0, 0, 100, 100), ellipse(0, 100 * cup_shift, 40, 100 * vcdr)])
    return measure(BLANK, outlines, 0.05, score)


def measured(eye, vcdr=0.4, score=0.1, **fields):
    unjudged = PhotographResult(Outcome.UNGRADABLE, (), eye=eye, **fields)
    return judge_photograph(unjudged, measures_of(vcdr, score), THRESHOLDS)
