"""A ResNet trunk, a feature pyramid and a pyramid pooling head.

The trunk's parameters are named as in the public ImageNet files. MONAI's ResNet has neither the dilation nor the
attention that the deep level set's paper needs.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from screening.networks.attention import Attention
from screening.networks.shapes import TrunkShape

EXPANSION = 4
POOLED_CELLS = (1, 2, 3, 6)


def conv_norm(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


def enlarge(features: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(features, like.shape[-2:], mode="bilinear")


class Block(nn.Module):
    """Two 3 by 3 convolutions, or as a bottleneck one between two 1 by 1 convolutions."""

    def __init__(self, inputs: int, outputs: int, stride: int, dilation: int, shape: TrunkShape) -> None:
        super().__init__()
        self.bottleneck = shape.bottleneck
        inner = outputs // EXPANSION if shape.bottleneck else outputs
        self.conv1, self.bn1 = conv_norm(inputs, inner, 1 if shape.bottleneck else 3, stride, dilation)
        self.conv2, self.bn2 = conv_norm(inner, inner, dilation=dilation)
        if shape.bottleneck:
            self.conv3, self.bn3 = conv_norm(inner, outputs, 1)
        self.attention = Attention(outputs) if shape.attention else nn.Identity()
        self.downsample = conv_norm(inputs, outputs, 1, stride) if inputs != outputs else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_()))
        if self.bottleneck:
            change = self.bn3(self.conv3(change.relu_()))
        return (self.attention(change) + self.downsample(x)).relu_()


class Trunk(nn.Module):
    """A ResNet that gives its features at strides 2, 4, 8 and so on. A dilated trunk stays at 8."""

    def __init__(self, shape: TrunkShape, inputs: int = 3) -> None:
        super().__init__()
        first = shape.stem * (EXPANSION if shape.bottleneck else 1)
        self.channels = [shape.stem] + [first * 2**stage for stage in range(len(shape.blocks))]
        self.conv1, self.bn1 = conv_norm(inputs, shape.stem, 7, 2)
        for stage, count in enumerate(shape.blocks, 1):
            inputs, outputs = self.channels[stage - 1 : stage + 1]
            dilation = 2 ** max(0, stage - 2) if shape.dilated else 1
            blocks = [Block(inputs, outputs, 2 if stage > 1 and dilation == 1 else 1, dilation, shape)]
            blocks += [Block(outputs, outputs, 1, dilation, shape) for _ in range(count - 1)]
            self.add_module(f"layer{stage}", nn.Sequential(*blocks))

    def forward(self, images: Tensor) -> list[Tensor]:
        taps = [self.bn1(self.conv1(images)).relu_()]
        x = F.max_pool2d(taps[0], 3, 2, 1)
        for stage in range(1, len(self.channels)):
            x = self.get_submodule(f"layer{stage}")(x)
            taps.append(x)
        return taps


class Pyramid(nn.Module):
    """A feature pyramid, which merges a trunk's features from the coarsest to the finest."""

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(conv_norm(count, width, 1) for count in channels)
        self.smooth = nn.ModuleList(conv_norm(width, width) for _ in channels[:-1])

    def forward(self, taps: Sequence[Tensor]) -> Tensor:
        x = self.lateral[-1](taps[-1])
        for level in reversed(range(len(self.smooth))):
            x = self.smooth[level]((self.lateral[level](taps[level]) + enlarge(x, taps[level])).relu_()).relu_()
        return x


class PoolingHead(nn.Module):
    """Pyramid scene parsing (Zhao et al., 2017): each place also sees the means over coarser and coarser cells."""

    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        share = inputs // len(POOLED_CELLS)
        self.pools = nn.ModuleList(
            nn.Sequential(nn.AdaptiveAvgPool2d(cells), conv_norm(inputs, share, 1), nn.ReLU()) for cells in POOLED_CELLS
        )
        self.merge = conv_norm(2 * inputs, width, 1)
        self.last = nn.Conv2d(width, outputs, 1)
        nn.init.normal_(self.last.weight, std=0.01)

    def forward(self, x: Tensor) -> Tensor:
        return self.last(self.merge(torch.cat([x, *(enlarge(pool(x), x) for pool in self.pools)], dim=1)).relu_())
