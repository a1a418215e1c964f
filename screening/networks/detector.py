"""The disc detector: where the disc is on a thumbnail, how large, and in which eye."""

from typing import NamedTuple

from torch import Tensor, nn

from screening.networks.resnet import Pyramid, Trunk
from screening.networks.shapes import DetectorShape, TrunkShape


class DetectorMaps(NamedTuple):
    """The detector's output, in which every cell votes. Lengths are in the thumbnail's frame, which is 2 wide."""

    heat: Tensor
    """(batch, rows, columns) logits that the disc's centre is here, against a logit of 0 for "nowhere"."""
    offset: Tensor
    """(batch, rows, columns, 2) from the cell to the centre."""
    log_diameter: Tensor
    right_eye: Tensor
    fundus: Tensor
    """(batch,) the logit that this is a fundus at all."""


class Detector(nn.Module):
    """A small ResNet whose cells each vote for the place and size of the disc."""

    def __init__(self, shape: DetectorShape) -> None:
        super().__init__()
        self.shape = shape
        self.trunk = Trunk(TrunkShape(blocks=shape.blocks))
        self.pyramid = Pyramid(self.trunk.channels[2:], shape.width)
        self.votes = nn.Conv2d(shape.width, 5, 3, padding=1)
        self.whole = nn.Linear(self.trunk.channels[-1], 2)

    def forward(self, thumbnails: Tensor) -> DetectorMaps:
        taps = self.trunk(thumbnails)
        votes = self.votes(self.pyramid(taps[2:])).float().movedim(1, -1)
        fundus, right_eye = self.whole(taps[-1].mean((2, 3))).float().unbind(1)
        # The constants start an untrained network at typical values.
        return DetectorMaps(
            heat=3 * votes[..., 0] - 5,
            offset=votes[..., 1:3] / 8,
            log_diameter=votes[..., 3] / 2 - 1,
            right_eye=votes[..., 4] + right_eye[:, None, None],
            fundus=3 * fundus,
        )
