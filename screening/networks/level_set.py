"""The deep level set: it reads the disc crop, then moves a prompted contour by a learned velocity.

In screening the prompt joins after the trunk (`read`, then `forward`). The trunk therefore cannot learn to copy it, and
its features also serve the glaucoma and quality heads. A `guided` shape is the form of Zheng et al. (2021): the prompt
is a channel of the picture, and a pass outlines one structure (`predict`, then `evolve`).
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from screening.networks.evolution import evolve
from screening.networks.resnet import PoolingHead, Pyramid, Trunk, conv_norm, enlarge
from screening.networks.shapes import LevelSetShape

FLAWS = ("blur", "glare", "covered", "no_disc")
SKIP_TAPS = (0, 1, 2, -1)
"""The stem, the first two stages and the last."""


class Reading(NamedTuple):
    """What the network makes of a crop before it sees a prompt. Maps are on the level set's grid."""

    features: Tensor
    phi: Tensor
    """(batch, 2, cells, cells) signed distances to disc and cup."""
    glaucoma: Tensor
    right_eye: Tensor
    flaws: Tensor
    """(batch, flaws) logits in the order of FLAWS."""


class Prompt(NamedTuple):
    """The outlines that the level set starts from. Each field is (batch, 2, cells, cells), for disc and cup."""

    phi: Tensor
    points: Tensor
    """Bumps on the four extreme points."""
    clicked: Tensor
    """1 where a person gave the points, 0 where the polar network did."""


class Prediction(NamedTuple):
    """What a guided network makes of one structure's crop. Each is (batch, 1, size, size)."""

    phi: Tensor
    velocity: Tensor
    """With a further first axis for x and y."""
    smoothing: Tensor
    inside: Tensor
    """A probability, which only the active contour loss reads."""


class DeepLevelSet(nn.Module):
    """The network that draws the final outlines, and judges the flaws and the side of a crop."""

    def __init__(self, shape: LevelSetShape) -> None:
        super().__init__()
        self.shape = shape
        self.trunk = Trunk(shape, 4 if shape.guided else 3)
        if shape.guided:
            self._add_guided_heads(shape.width)
        else:
            self._add_prompted_heads(shape.width)

    def _add_guided_heads(self, width: int) -> None:
        self.taps = nn.ModuleList(conv_norm(self.trunk.channels[tap], width) for tap in SKIP_TAPS)
        joined = len(SKIP_TAPS) * width
        self.heads = nn.ModuleList(
            PoolingHead(joined, hidden, outputs)
            for hidden, outputs in ((width, 1), (joined, 2), (joined, 1), (joined, 2))
        )

    def _add_prompted_heads(self, width: int) -> None:
        fine, narrow = width // 2, 16
        self.pyramid = Pyramid(self.trunk.channels[1:], width)
        self.coarse = conv_norm(width, fine, 1)
        self.stem = conv_norm(self.trunk.channels[0], fine, 1)
        self.merge = conv_norm(fine, fine)
        self.distance = nn.Conv2d(fine, 2, 1)
        self.findings = nn.Sequential(nn.Dropout(0.2), nn.Linear(self.trunk.channels[-1], 2 + len(FLAWS)))
        last = nn.Conv2d(narrow, 8, 1)
        nn.init.zeros_(last.weight)
        self.motion = nn.Sequential(
            conv_norm(fine + 8, narrow, 1), nn.ReLU(), conv_norm(narrow, narrow, dilation=2), nn.ReLU(), last
        )

    def read(self, crops: Tensor) -> Reading:
        taps = self.trunk(crops)
        coarse = enlarge(self.coarse(self.pyramid(taps[1:])), taps[0])
        features = self.merge((coarse + self.stem(taps[0])).relu_()).relu_()
        findings = self.findings(taps[-1].mean((2, 3))).float()
        phi = self.shape.truncation / 2 * self.distance(features).float().contiguous()
        return Reading(features, phi, findings[:, 0], findings[:, 1], findings[:, 2:])

    def forward(self, reading: Reading, prompt: Prompt) -> tuple[Tensor, Tensor]:
        """The level sets before and after the evolution."""
        shape = self.shape
        own, given = (phi.clamp(-shape.truncation, shape.truncation) for phi in (reading.phi.detach(), prompt.phi))
        hints = torch.cat([own / shape.band, torch.tanh((given - own) / 2), prompt.points, prompt.clicked], dim=1)
        hints = hints.to(reading.features.dtype, memory_format=torch.channels_last)
        motion = self.motion(torch.cat([reading.features, hints], dim=1)).float().contiguous()
        trust, smoothing, *velocity = motion.split(2, dim=1)
        initial = torch.lerp(own, given, trust.sigmoid())
        # Both are bounded so that an explicit step stays stable.
        weight = smoothing.sigmoid() / 2
        return initial, self.evolve(initial, torch.stack(velocity).tanh(), weight)

    def predict(self, guided: Tensor) -> Prediction:
        """A guided network's maps, from (batch, 4, size, size) crops."""
        taps = self.trunk(guided)
        joined = [enlarge(skip(taps[tap]).relu_(), taps[0]) for skip, tap in zip(self.taps, SKIP_TAPS, strict=True)]
        features = torch.cat(joined, dim=1)
        phi, velocity, smoothing, region = (enlarge(head(features).float().contiguous(), guided) for head in self.heads)
        velocity = velocity.movedim(1, 0)[:, :, None]
        return Prediction(self.shape.truncation / 2 * phi, velocity, smoothing.sigmoid(), region.diff(dim=1).sigmoid())

    def evolve(self, phi: Tensor, velocity: Tensor, smoothing: Tensor) -> Tensor:
        return evolve(phi, velocity, smoothing, self.shape.steps, self.shape.time_step, self.shape.band)
