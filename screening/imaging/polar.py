"""Polar geometry on batches, in a crop's own frame: -1 to 1 between its edges, y downwards.

Angles run clockwise on screen from the +x direction. Samples sit in the middle of their cells.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F


def cell_centres(count: int, device: torch.device) -> Tensor:
    """The middles of `count` equal cells between 0 and 1."""
    return (torch.arange(count, device=device) + 0.5) / count


def directions(count: int, device: torch.device) -> Tensor:
    """Unit vectors, (angles, 2)."""
    angles = 2 * math.pi * cell_centres(count, device)
    return torch.stack([angles.cos(), angles.sin()], dim=1)


def cartesian_grid(size: int, device: torch.device) -> Tensor:
    """Each pixel's (x, y), (size, size, 2)."""
    axis = 2 * cell_centres(size, device) - 1
    return torch.stack(torch.meshgrid(axis, axis, indexing="xy"), dim=-1)


def sample_rays(maps: Tensor, radii: int, angles: int, origins: Tensor | None = None, length: float = 1) -> Tensor:
    """Sample (batch, channels, size, size) along rays, giving (batch, channels, radii, angles)."""
    grid = length * cell_centres(radii, maps.device)[:, None, None] * directions(angles, maps.device)
    grid = grid.expand(len(maps), -1, -1, -1) if origins is None else grid + origins[:, None, None]
    return F.grid_sample(maps, grid, padding_mode="border", align_corners=False)


def to_polar(crops: Tensor, radii: int, angles: int) -> Tensor:
    """The polar picture. Each column is the mean of two rays, so that thin vessels do not fall between them."""
    rays = sample_rays(crops, radii, 2 * angles)
    return (rays[..., ::2] + rays[..., 1::2]) / 2


def from_polar(polar: Tensor, size: int) -> Tensor:
    """The square crops of (batch, channels, radii, angles), with 0 in the corners that the rays do not reach."""
    x, y = cartesian_grid(size, polar.device).unbind(-1)
    radius, turn, angles = torch.hypot(x, y), torch.atan2(y, x) / (2 * math.pi) % 1, polar.shape[-1]
    grid = 2 * torch.stack([(turn * angles + 1) / (angles + 2), radius], dim=-1) - 1
    wrapped, grids = F.pad(polar, (1, 1, 0, 0), mode="circular"), grid.expand(len(polar), -1, -1, -1)
    return F.grid_sample(wrapped, grids, padding_mode="border", align_corners=False) * (radius <= 1)


def radii_to_outlines(radii: Tensor) -> Tensor:
    """(..., angles) distances from the origin to (..., angles, 2) points."""
    return radii[..., None] * directions(radii.shape[-1], radii.device)


def radial_distance(radii: Tensor, points: Tensor) -> Tensor:
    """How far (batch, structures, size, size, 2) points lie outside the outlines, along their rays."""
    count = radii.shape[-1]
    place = (torch.atan2(points[..., 1], points[..., 0]) * count / (2 * math.pi) - 0.5).flatten(2)
    below = place.floor().long()
    boundary = torch.lerp(radii.gather(2, below % count), radii.gather(2, (below + 1) % count), place - below)
    return torch.hypot(points[..., 0], points[..., 1]) - boundary.view(points.shape[:-1])


def trace(phi: Tensor, angles: int = 96) -> Tensor:
    """Sub-pixel outlines (batch, 2, angles, 2) of disc and cup from level sets in cells, negative inside.

    Both are traced along the same rays from the middle of the cup, so the cup cannot leave the disc.
    """
    size, samples, length = phi.shape[-1], 160, 1.5
    cup = torch.maximum(phi[:, 0], phi[:, 1])
    origins = (-cup).flatten(1).softmax(1) @ cartesian_grid(size, phi.device).flatten(0, 1)
    step = length / samples
    inside = (0.5 - sample_rays(phi, samples, angles, origins, length) / (step * size / 2)).clamp(0, 1)
    radii = (inside.cummin(dim=2).values.sum(dim=2) * step).clamp(min=step).cummin(dim=1).values
    return radii_to_outlines(radii) + origins[:, None, None]
