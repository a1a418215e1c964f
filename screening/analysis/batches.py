"""Pictures as the networks take them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from screening.imaging.photograph import Pixels


def as_batch(pictures: Sequence[Pixels], device: torch.device) -> Tensor:
    """Pictures as one tensor: (batch, RGB, rows, columns) between 0 and 1."""
    return torch.from_numpy(np.stack(pictures)).to(device).permute(0, 3, 1, 2).contiguous() / 255


def standardise(images: Tensor, region: Tensor) -> Tensor:
    """Give each channel zero mean and about unit spread inside `region`, which removes exposure and colour cast."""
    weights = region / region.sum((-2, -1), keepdim=True).clamp(min=1)
    centred = images - (images * weights).sum((2, 3), keepdim=True)
    spread = (centred.square() * weights).sum((2, 3), keepdim=True).sqrt()
    # The floor keeps an empty blue or a clipped red channel from becoming pure noise.
    floor = 0.2 * spread.mean(1, keepdim=True) + 0.002
    return (centred / (spread + floor)).clamp(-4, 4).contiguous(memory_format=torch.channels_last)
