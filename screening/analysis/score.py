"""Running the score network on disc crops. Training calls the same step."""

from torch import Tensor

from screening.analysis.batches import standardise
from screening.imaging.polar import cartesian_grid
from screening.networks.device import mixed_precision
from screening.networks.scorer import DISC_REACH, Appearance, Scorer


def run_scorer(scorer: Scorer, crops: Tensor) -> Appearance:
    """From RGB between 0 and 1, cut `scorer.shape.span` disc diameters wide around the outlined disc."""
    radius = cartesian_grid(crops.shape[-1], crops.device).norm(dim=-1) * scorer.shape.span / 2
    inputs = standardise(crops, (radius < DISC_REACH).float())
    with mixed_precision(crops.device):
        return scorer(inputs)
