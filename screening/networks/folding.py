"""Making a trained network quicker to run. It cannot be trained or saved afterwards."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from screening.networks import device

_CONVOLUTIONS = (nn.Conv2d, nn.ConvTranspose2d)


def fold(network: nn.Module) -> None:
    """Fold each batch norm into the convolution that is declared just before it, and cast the weights once."""
    for parent in list(network.modules()):
        for (name, convolution), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(convolution, _CONVOLUTIONS) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, name, fuse_conv_bn_eval(convolution, norm, isinstance(convolution, nn.ConvTranspose2d)))
                setattr(parent, norm_name, nn.Identity())
    for module in network.modules():
        if isinstance(module, (*_CONVOLUTIONS, nn.Linear)):
            kind = torch.bfloat16 if device.has_bfloat16(module.weight.device) else torch.float32
            module.to(kind, memory_format=torch.channels_last)  # type: ignore[call-overload]
