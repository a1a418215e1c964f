import math

import pytest
import torch

from screening.imaging.polar import cartesian_grid
from screening.networks.evolution import curvature, evolve

GRID = 32 * cartesian_grid(64, torch.device("cpu"))
RADIUS = GRID.norm(dim=-1)[None, None]
STILL = torch.zeros(2, 1, 1, 64, 64)


def radius_of(phi):
    return math.sqrt((0.5 - phi).clamp(0, 1).sum() / math.pi)


def test_a_circles_curvature_is_one_over_its_radius():
    ring = (RADIUS - 15).abs() < 1
    assert torch.allclose(curvature(RADIUS - 15)[ring], 1 / RADIUS[ring], rtol=0.02)


def test_a_circle_shrinks_under_curvature_flow_as_theory_says():
    # Theory moves every level; a narrow band leaves the far ones behind, and the regulariser then holds it back.
    phi = evolve(RADIUS - 20, STILL, torch.ones_like(RADIUS), steps=100, time_step=0.25, band=1000)
    assert radius_of(phi) == pytest.approx(math.sqrt(20**2 - 2 * 25), abs=0.25)


def test_a_contour_moves_against_the_velocity_and_rests_without_one():
    outward = (GRID / RADIUS[0, 0, ..., None]).movedim(-1, 0)[:, None, None]
    for velocity, radius in ((STILL, 15), (outward, 12.5), (-outward, 17.5)):
        phi = evolve(RADIUS - 15, velocity, torch.zeros_like(RADIUS), steps=5, time_step=0.5, band=9)
        assert radius_of(phi) == pytest.approx(radius, abs=0.25)


def test_gradients_reach_contour_velocity_and_curvature_weight():
    inputs = [tensor.clone().requires_grad_() for tensor in (RADIUS - 15, STILL, torch.full_like(RADIUS, 0.2))]
    evolve(*inputs, steps=5, time_step=0.5, band=4).sigmoid().sum().backward()
    assert all(tensor.grad.isfinite().all() and tensor.grad.abs().sum() > 0 for tensor in inputs)
