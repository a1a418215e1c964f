"""RFC-Net (Gao et al., 2020): a recurrent encoder and decoder with multi-scale inputs and side outputs."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from screening.networks.resnet import enlarge
from screening.networks.shapes import PolarShape, Unit

RECURRENCES = 2


def _conv_norm(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.BatchNorm2d(outputs))


class Basic(nn.Sequential):
    """The paper's Basic unit: two convolutions."""

    def __init__(self, inputs: int, outputs: int, activation: nn.Module) -> None:
        super().__init__(_conv_norm(inputs, outputs), activation, _conv_norm(outputs, outputs), activation)


class Recurrent(nn.Module):
    """The paper's Recurrent unit. Its steps share one convolution, and each has its own batch norm."""

    def __init__(self, inputs: int, outputs: int, activation: nn.Module) -> None:
        super().__init__()
        self.feed = _conv_norm(inputs, outputs)
        self.again = nn.Conv2d(outputs, outputs, 3, padding=1)
        self.norms = nn.ModuleList(nn.BatchNorm2d(outputs) for _ in range(RECURRENCES))
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        fed = self.feed(x)
        state = self.activation(fed)
        for norm in self.norms:
            state = self.activation(norm(self.again(state)).add_(fed))
        return state


class RecurrentBasic(nn.Module):
    """The paper's Recurrent Basic unit, whose steps share a Basic unit."""

    def __init__(self, inputs: int, outputs: int, activation: nn.Module) -> None:
        super().__init__()
        self.feed = Basic(inputs, outputs, activation)
        self.again = Basic(outputs, outputs, activation)

    def forward(self, x: Tensor) -> Tensor:
        state = fed = self.feed(x)
        for _ in range(RECURRENCES):
            state = self.again(state) + fed
        return state


def _unit(name: Unit, inputs: int, outputs: int, activation: nn.Module) -> nn.Module:
    kind = {"basic": Basic, "recurrent": Recurrent, "recurrent_basic": RecurrentBasic}[name.removeprefix("stack_")]
    unit = kind(inputs, outputs, activation)
    return nn.Sequential(unit, kind(outputs, outputs, activation)) if name.startswith("stack_") else unit


class RFCNet(nn.Module):
    """The network that outlines disc and cup on a polar picture."""

    def __init__(self, shape: PolarShape) -> None:
        super().__init__()
        self.shape = shape
        widths = [shape.width * 2**level for level in range(5)]
        self.leaky, plain = nn.LeakyReLU(0.2), nn.ReLU()
        self.encoders = nn.ModuleList(
            _unit(shape.unit, inputs, width, self.leaky) for inputs, width in zip([3, *widths[1:]], widths, strict=True)
        )
        self.downs = nn.ModuleList(_conv_norm(width, 2 * width, stride=2) for width in widths[:4])
        self.scales = nn.ModuleList(_conv_norm(3, width) for width in widths[1:4])
        rising = widths[3::-1]
        self.ups = nn.ModuleList(
            nn.Sequential(nn.ConvTranspose2d(2 * width, width, 3, 2, 1, 1), nn.BatchNorm2d(width)) for width in rising
        )
        self.decoders = nn.ModuleList(_unit(shape.unit, width, width, plain) for width in rising)
        self.sides = nn.ModuleList(nn.Conv2d(width, 3, 3, padding=1) for width in rising)

    def forward(self, polar: Tensor) -> Tensor:
        """Logits (5, batch, 2, radii, angles) of disc and cup: four side outputs, then their mean."""
        wrap, angles = self.shape.wrap, polar.shape[-1]
        x = image = F.pad(polar, (wrap, wrap, 0, 0), mode="circular").contiguous(memory_format=torch.channels_last)
        skips = []
        for level, down in enumerate(self.downs):
            skips.append(self.encoders[level](x))
            x = down(skips[-1])
            if level < len(self.scales):
                x = x + self.scales[level](F.avg_pool2d(image, 2 ** (level + 1)))
            x = self.leaky(x)
        x = self.encoders[-1](x)

        sides = []
        for up, decoder, side, skip in zip(self.ups, self.decoders, self.sides, reversed(skips), strict=True):
            x = decoder((up(x) + skip).relu_())
            logits = side(F.interpolate(x, image.shape[-2:])) if self.shape.enlarge_first else side(x)
            logits = (logits[:, 1:] - logits[:, :1]).float().contiguous()
            sides.append(enlarge(logits, image)[..., wrap : wrap + angles])
        return torch.stack([*sides, torch.stack(sides).mean(0)])
