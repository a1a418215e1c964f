"""Running the three networks over a batch."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from screening.analysis.detect import Detection, detect
from screening.analysis.quality import find_flaws, missing_disc
from screening.analysis.segment import Segmentation, segment
from screening.imaging.photograph import Photograph
from screening.networks.weights import Networks
from screening.results import Reason, View


@dataclass(frozen=True)
class Observation:
    """What the networks saw, before any calibration or referral rule."""

    detection: Detection
    drawn: Segmentation | None
    """None where no disc was found."""
    flaws: tuple[Reason, ...]
    """Empty exactly when the photograph is gradable."""


@torch.inference_mode()
def observe(networks: Networks, photographs: Sequence[Photograph], view: View) -> list[Observation]:
    pictures = [photograph.pixels for photograph in photographs]
    detections = detect(networks.detector, pictures, view)
    observations = [Observation(d, None, missing_disc(p, d)) for p, d in zip(pictures, detections, strict=True)]
    if found := [i for i, observation in enumerate(observations) if not observation.flaws]:
        segmentations = segment(networks, [pictures[i] for i in found], [detections[i].disc for i in found])
        for i, drawn in zip(found, segmentations, strict=True):
            observations[i] = Observation(detections[i], drawn, find_flaws(pictures[i], drawn, view))
    return observations
