"""The convolutional block attention module (Woo et al., 2018)."""

import torch
from torch import Tensor, nn

REDUCTION = 16


class Attention(nn.Module):
    """An attention module that weighs the channels, then the places, each by their mean and their maximum."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = max(1, channels // REDUCTION)
        self.channels = nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels))
        self.places = nn.Conv2d(2, 1, 7, padding=3)

    def forward(self, x: Tensor) -> Tensor:
        x = x * (self.channels(x.mean((2, 3))) + self.channels(x.amax((2, 3)))).sigmoid()[..., None, None]
        return x * self.places(torch.stack([x.mean(1), x.amax(1)], dim=1)).sigmoid()
