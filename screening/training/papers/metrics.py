"""The papers' measures of one outline against its true mask, in the stored photograph's pixels."""

import math

import numpy as np
import torch
from monai.metrics.confusion_matrix import compute_confusion_matrix_metric
from skimage.measure import find_contours

from screening.imaging.outlines import area, fill_outline, reach
from screening.imaging.photograph import Floats
from screening.training.labels import Mask, corners

RAYS = 24
MONAI_NAMES = {"f1": "f1 score", "iou": "threat score"} | {n: n for n in ("sensitivity", "specificity", "accuracy")}


def largest_outline(level: Floats) -> Floats:
    """The outline of the largest region above 0, in the map's pixels. Without one, it is a point in the middle."""
    contours = [contour[:, ::-1] - 1 for contour in find_contours(np.pad(level, 1, constant_values=-0.5), 0)]
    return max(contours, key=area, default=np.array([level.shape[::-1]]) / 2)


def boundary_error(outline: Floats, truth: Mask) -> float:
    """The mean distance between the two boundaries, along 24 rays from the middle of the true one."""
    (left, top), (right, bottom) = (corners(truth) + 0.5).astype(int)
    true_outline = largest_outline(truth[top:bottom, left:right] - 0.5) + np.array([left, top])
    angles = np.linspace(0, 2 * math.pi, RAYS, endpoint=False)
    rays = corners(truth).mean(0), np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return float(np.abs(reach(outline, *rays) - reach(true_outline, *rays)).mean())


def measures(outline: Floats, truth: Mask, pixels: float) -> dict[str, float]:
    """The papers' measures of an outline. F1 is Dice. Negatives are counted in a crop of `pixels` that holds both."""
    drawn = fill_outline(outline, truth.shape[::-1])
    hit, positives, either = (np.count_nonzero(mask) for mask in (drawn & truth, truth, drawn | truth))
    counts = torch.tensor([hit, either - positives, pixels - either, positives - hit], dtype=torch.float64)
    overlap = {name: float(compute_confusion_matrix_metric(theirs, counts)) for name, theirs in MONAI_NAMES.items()}
    return overlap | {"boundary_error": boundary_error(outline, truth)}
