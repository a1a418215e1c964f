"""Running the score network on disc crops. Training calls the same step."""

from collections.abc import Sequence

from torch import Tensor

from screening.analysis.batches import as_batch, standardise
from screening.imaging.photograph import Pixels
from screening.imaging.polar import cartesian_grid
from screening.networks.device import mixed_precision
from screening.networks.scorer import DISC_REACH, Appearance, Scorer
from screening.networks.weights import Networks


def run_scorer(scorer: Scorer, crops: Tensor) -> Appearance:
    """The appearance of crops in RGB between 0 and 1, cut `scorer.shape.span` diameters wide around the disc."""
    radius = cartesian_grid(crops.shape[-1], crops.device).norm(dim=-1) * scorer.shape.span / 2
    inputs = standardise(crops, (radius < DISC_REACH).float())
    with mixed_precision(crops.device):
        return scorer(inputs)


def read_appearance(networks: Networks, crops: Sequence[Pixels]) -> list[float]:
    """The score network's glaucoma logit for each crop."""
    assert networks.score is not None
    return run_scorer(networks.score, as_batch(crops, networks.device)).glaucoma.tolist()
