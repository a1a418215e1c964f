"""Finding the disc on a thumbnail of the field."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from screening.analysis.batches import as_batch, standardise
from screening.imaging.photograph import Pixels
from screening.imaging.polar import cartesian_grid
from screening.imaging.window import Crop, Window, cut, field_of_view, whole_picture
from screening.networks.detector import Detector, DetectorMaps
from screening.networks.device import mixed_precision
from screening.networks.weights import Networks
from screening.results import View

CROP_SHARE = 0.4
"""A disc crop fills this share of the thumbnail, which gives its disc the size that it has in a photograph."""


@dataclass(frozen=True)
class Detection:
    """What the detector finds on one thumbnail."""

    field: Window
    """What the thumbnail shows of the photograph."""
    disc: Window
    """One disc diameter wide, in the photograph's pixels."""
    confidence: float
    fundus: float
    """The chances that this is the disc, and that the picture is a fundus."""
    right_eye: float
    """A logit."""


def run_detector(detector: Detector, thumbnails: Tensor) -> DetectorMaps:
    """The detector's maps of thumbnails in RGB between 0 and 1."""
    brightness = thumbnails.amax(1, keepdim=True)
    lit = brightness > 0.3 * brightness.mean((2, 3), keepdim=True)
    inputs = standardise(thumbnails, lit.float())
    with mixed_precision(thumbnails.device):
        return detector(inputs)


def make_thumbnail(pixels: Pixels, view: View, size: int) -> Crop:
    """The lit field of a photograph, or a disc crop on black, as the detector reads it."""
    field = whole_picture(pixels).scaled(1 / CROP_SHARE) if view == View.CROP else field_of_view(pixels)
    return Crop(field, cut(pixels, field, size, black_outside=True))


def detect(networks: Networks, thumbnails: Sequence[Crop]) -> list[Detection]:
    """The likeliest disc on each thumbnail."""
    device, fields = networks.device, [thumbnail.window for thumbnail in thumbnails]
    maps = run_detector(networks.detector, as_batch([thumbnail.pixels for thumbnail in thumbnails], device))

    heat = maps.heat.flatten(1)
    cells = cartesian_grid(maps.heat.shape[-1], device).flatten(0, 1)
    votes = torch.cat([maps.offset, maps.log_diameter[..., None], maps.right_eye[..., None]], dim=-1).flatten(1, 2)
    votes[..., :2] += cells
    # Only the cells that agree with the strongest count, so that a second bright spot cannot drag the centre.
    peak = votes[torch.arange(len(votes)), heat.argmax(1)][:, None]
    agree = (votes[..., :2] - peak[..., :2]).norm(dim=-1) <= peak[..., 2].exp() / 2
    local = heat.masked_fill(~agree, -torch.inf)
    confidence = (local.logsumexp(1) - torch.logaddexp(heat.logsumexp(1), heat.new_zeros(1))).exp()
    found = (local.softmax(1)[..., None] * votes).sum(1)

    detections = []
    for field, (x, y, log_diameter, right_eye), sure, fundus in zip(
        fields, found.tolist(), confidence.tolist(), maps.fundus.sigmoid().tolist(), strict=True
    ):
        x, y = field.to_picture(np.array([x, y]))
        diameter = float(np.clip(np.exp(log_diameter), 0.05, 2.5)) * field.side / 2
        detections.append(Detection(field, Window(float(x), float(y), diameter), sure, fundus, right_eye))
    return detections
