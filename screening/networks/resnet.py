"""A ResNet trunk and a feature pyramid.

The trunk's parameters are named as in the public ImageNet files. MONAI has the same network, but importing MONAI
would add three seconds to every analysis.
"""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional as F


def conv_norm(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


def enlarge(features: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(features, like.shape[-2:], mode="bilinear")


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1, self.bn1 = conv_norm(inputs, outputs, stride=stride)
        self.conv2, self.bn2 = conv_norm(outputs, outputs)
        self.downsample = conv_norm(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())) + self.downsample(x)).relu_()


class Trunk(nn.Module):
    """Gives the features at strides 2, 4, 8 and so on."""

    def __init__(self, blocks: Sequence[int]) -> None:
        super().__init__()
        self.channels = [64] + [64 * 2**stage for stage in range(len(blocks))]
        self.conv1, self.bn1 = conv_norm(3, 64, 7, 2)
        for stage, count in enumerate(blocks, 1):
            inputs, outputs = self.channels[stage - 1 : stage + 1]
            layer = nn.Sequential(Block(inputs, outputs), *(Block(outputs, outputs) for _ in range(count - 1)))
            self.add_module(f"layer{stage}", layer)

    def forward(self, images: Tensor) -> list[Tensor]:
        taps = [self.bn1(self.conv1(images)).relu_()]
        x = F.max_pool2d(taps[0], 3, 2, 1)
        for stage in range(1, len(self.channels)):
            x = self.get_submodule(f"layer{stage}")(x)
            taps.append(x)
        return taps


class Pyramid(nn.Module):
    """Merges taps from the coarsest to the finest."""

    def __init__(self, channels: Sequence[int], width: int) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(conv_norm(count, width, 1) for count in channels)
        self.smooth = nn.ModuleList(conv_norm(width, width) for _ in channels[:-1])

    def forward(self, taps: Sequence[Tensor]) -> Tensor:
        x = self.lateral[-1](taps[-1])
        for level in reversed(range(len(self.smooth))):
            x = self.smooth[level]((self.lateral[level](taps[level]) + enlarge(x, taps[level])).relu_()).relu_()
        return x
