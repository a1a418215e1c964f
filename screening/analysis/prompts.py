"""The level set's prompt: a contour and its four extreme points, in the crop's frame."""

import torch
from torch import Tensor

from screening.imaging.polar import cartesian_grid, radial_distance, radii_to_outlines
from screening.networks.level_set import Prompt


def extreme_points(outlines: Tensor) -> Tensor:
    """The (..., 4, 2) extreme points of (..., points, 2) outlines: leftmost, topmost, rightmost, lowest."""
    places = torch.cat([outlines.argmin(-2), outlines.argmax(-2)], dim=-1)
    return outlines.take_along_dim(places[..., None], dim=-2)


def make_prompt(radii: Tensor, cells: int, clicks: Tensor | None = None) -> Prompt:
    """The prompt for the polar network's (batch, 2, angles) radii.

    `clicks` holds a person's extreme points, and NaN for a structure that they left alone. The contour is stretched
    to reach them.
    """
    automatic = extreme_points(radii_to_outlines(radii.clamp(min=0.03)))
    clicked = torch.zeros_like(radii[..., 0], dtype=torch.bool) if clicks is None else clicks.isfinite().all((2, 3))
    points = automatic if clicks is None else torch.where(clicked[..., None, None], clicks, automatic)

    low, high = (corner[:, :, None, None] for corner in automatic.aminmax(dim=2))
    new_low, new_high = (corner[:, :, None, None] for corner in points.aminmax(dim=2))
    stretch = (new_high - new_low).clamp(min=0.03) / (high - low)
    grid = cartesian_grid(cells, radii.device)
    phi = radial_distance(radii, (grid - new_low) / stretch + low) * stretch.mean(-1) * cells / 2

    across, down = (torch.exp(-((grid[0, :, 0] - points[..., axis, None]) / 0.12).square()) for axis in (0, 1))
    bumps = (down[..., :, None] * across[..., None, :]).amax(2)
    return Prompt(phi, bumps, clicked[..., None, None].float().expand_as(phi))
