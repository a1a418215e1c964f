"""Differentiable level set evolution. Lengths are grid cells, and phi is negative inside."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F


def gradient(field: Tensor) -> tuple[Tensor, Tensor]:
    """Central differences along x and y, with the edge repeated so that nothing flows across it."""
    padded = F.pad(field, (1, 1, 1, 1), mode="replicate")
    return (padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]) / 2, (padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]) / 2


def divergence(x: Tensor, y: Tensor) -> Tensor:
    return gradient(x)[0] + gradient(y)[1]


def curvature(phi: Tensor) -> Tensor:
    x, y = gradient(phi)
    slope = (x * x + y * y + 1e-10).sqrt()
    return divergence(x / slope, y / slope)


def regulariser(phi: Tensor) -> Tensor:
    """The double-well flow of Li et al. (2010), which keeps phi's slope at 1 near the contour and 0 far from it."""
    x, y = gradient(phi)
    slope = (x * x + y * y + 1e-10).sqrt()
    diffusion = torch.where(slope <= 1, torch.sinc(2 * slope), 1 - 1 / slope) - 1
    padded = F.pad(phi, (1, 1, 1, 1), mode="replicate")
    neighbours = padded[..., 1:-1, 2:] + padded[..., 1:-1, :-2] + padded[..., 2:, 1:-1] + padded[..., :-2, 1:-1]
    return divergence(diffusion * x, diffusion * y) + neighbours - 4 * phi


def evolve(phi: Tensor, velocity: Tensor, smoothing: Tensor, steps: int, time_step: float, band: float) -> Tensor:
    """Move the contours of (batch, structures, rows, columns) against `velocity`, whose first axis is x and y.

    `smoothing` weighs the curvature flow. No gradient passes through the curvature or the regulariser.
    """
    for _ in range(steps):
        near = (1 + torch.cos(math.pi * (phi / band).clamp(-1, 1))) / 2
        x, y = gradient(phi)
        phi = phi + time_step * near * (velocity[0] * x + velocity[1] * y + smoothing * curvature(phi.detach()))
        phi = phi + 0.2 * regulariser(phi.detach())
    return phi
