"""The score network: how glaucomatous a disc and the retina around it look."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from screening.networks.shapes import PATCH, ScoreShape
from screening.networks.vit import VisionTransformer

DISC_REACH = 0.64
"""The disc and its margin end this many disc diameters from the crop's centre."""


class Appearance(NamedTuple):
    """What the score network makes of each crop in a batch."""

    glaucoma: Tensor
    """A logit."""
    vcdr: Tensor
    """An estimate that only training reads. Learning it draws the network's attention to the cup."""


class Scorer(nn.Module):
    """A vision transformer that reads every patch of the disc, and half of those in the circle around it.

    That half is drawn at random in training, and is a chequerboard otherwise.
    """

    disc: Tensor
    surround: Tensor
    chequerboard: Tensor

    def __init__(self, shape: ScoreShape) -> None:
        super().__init__()
        self.shape = shape
        self.trunk = VisionTransformer(shape)
        self.head = nn.Linear(3 * shape.width, 2)
        nn.init.zeros_(self.head.weight)

        grid = shape.size // PATCH
        places = torch.cartesian_prod(torch.arange(grid), torch.arange(grid))
        radius = ((places + 0.5) / grid - 0.5).norm(dim=1) * shape.span
        around = (radius > DISC_REACH) & (radius <= shape.span / 2)
        masks = {"disc": radius <= DISC_REACH, "surround": around, "chequerboard": around & (places.sum(1) % 2 == 0)}
        for name, mask in masks.items():
            self.register_buffer(name, mask.nonzero()[:, 0], persistent=False)

    def forward(self, crops: Tensor) -> Appearance:
        """Score standardised (batch, 3, size, size) crops."""
        around = self.chequerboard.expand(len(crops), -1)
        if self.training:
            order = torch.rand(len(crops), len(self.surround), device=crops.device).argsort(1)
            around = self.surround[order[:, : around.shape[1]]]
        tokens = self.trunk(crops, torch.cat([self.disc.expand(len(crops), -1), around], 1))
        groups = tokens.split([1, len(self.disc), around.shape[1]], 1)
        glaucoma, vcdr = self.head(torch.cat([group.mean(1) for group in groups], 1)).float().unbind(1)
        return Appearance(glaucoma, 0.5 + vcdr / 10)
