"""Quicker 3 by 3 convolutions for processors without bfloat16, by Winograd's F(4, 3) (Lavin and Gray, 2016).

Each 4 by 4 tile of the output takes 36 multiplications for each pair of channels, where the direct method takes 144.
The result is the same to within float32's rounding.
"""

from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_TILE, _PATCH = 4, 6
_MIN_CHANNELS, _MIN_BATCH = 64, 4
"""With fewer, transforming the tiles costs more than it saves."""
_MAX_CHANNELS = 256
"""The transformed kernels are four times as large, which beyond this is too much memory for the gain."""
_CACHED_VALUES = 2**17
"""So many input values are transformed at a time where the kernels are small, so that they stay in the cache."""


def _in_two_dimensions(rows: list[list[float]]) -> Tensor:
    matrix = torch.tensor(rows, dtype=torch.float32)
    return torch.kron(matrix, matrix)


_INPUT = _in_two_dimensions(
    [
        [4, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_KERNEL = _in_two_dimensions([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24**2
_OUTPUT = _in_two_dimensions([[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])


class WinogradConvolution(nn.Module):
    """Stands in for a trained 3 by 3 convolution that keeps its input's size."""

    def __init__(self, convolution: nn.Conv2d) -> None:
        super().__init__()
        self.direct = convolution

    @cached_property
    def kernels(self) -> Tensor:
        """The (36, inputs, outputs) transformed kernels. One photograph does not repay making them."""
        kernels = self.direct.weight.detach().permute(2, 3, 1, 0)
        return (_KERNEL @ kernels.reshape(9, -1)).unflatten(1, kernels.shape[2:])

    def forward(self, features: Tensor) -> Tensor:
        count, channels, height, width = features.shape
        if count < _MIN_BATCH or self.direct.bias is None:
            return self.direct(features)
        down, across = -(-height // _TILE), -(-width // _TILE)
        margins = (0, 0, 1, _TILE * across + 1 - width, 1, _TILE * down + 1 - height)
        padded = F.pad(features.permute(0, 2, 3, 1), margins)
        patches = padded.unfold(1, _PATCH, _TILE).unfold(2, _PATCH, _TILE)
        output = features.new_empty(count, down, _TILE, across, _TILE, self.direct.out_channels)
        step = max(1, _CACHED_VALUES // features[0].numel()) if channels <= 128 else count
        for some, theirs in zip(patches.split(step), output.split(step), strict=True):
            transformed = _INPUT @ some.permute(4, 5, 0, 1, 2, 3).reshape(_PATCH**2, -1)
            products = torch.bmm(transformed.view(_PATCH**2, -1, channels), self.kernels)
            tiles = (_OUTPUT @ products.flatten(1)).view(_TILE, _TILE, len(some), down, across, -1)
            torch.add(tiles.permute(2, 3, 0, 4, 1, 5), self.direct.bias.detach(), out=theirs)
        return output.flatten(3, 4).flatten(1, 2)[:, :height, :width].permute(0, 3, 1, 2)


def use_winograd(network: nn.Module) -> None:
    """Replace the convolutions of a folded network that gain by it: the wide ones, in float32 on a CPU."""
    for name, module in list(network.named_modules()):
        if isinstance(module, nn.Conv2d) and _gains(module):
            network.set_submodule(name, WinogradConvolution(module))


def _gains(convolution: nn.Conv2d) -> bool:
    form = (convolution.kernel_size, convolution.stride, convolution.padding, convolution.dilation, convolution.groups)
    return (
        form == ((3, 3), (1, 1), (1, 1), (1, 1), 1)
        and all(_MIN_CHANNELS <= count <= _MAX_CHANNELS for count in convolution.weight.shape[:2])
        and (convolution.weight.device.type, convolution.weight.dtype) == ("cpu", torch.float32)
    )
