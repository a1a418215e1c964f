import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from screening.analysis.measure import vertical_ratio
from screening.analysis.prompts import extreme_points, make_prompt
from screening.imaging.outlines import extent
from screening.imaging.polar import cartesian_grid, radii_to_outlines, to_polar, trace

GRID = cartesian_grid(64, torch.device("cpu"))


def oval(x, y, width, height):
    """Roughly a signed distance, in cells."""
    half = torch.tensor([width, height]) / 2
    return (((GRID - torch.tensor([x, y])) / half).norm(dim=-1) - 1) * 32 * half.prod().sqrt()


def test_angles_run_clockwise_from_the_right():
    below = (GRID[..., 1] > 0).float()[None, None]
    polar = to_polar(below, 32, 16)[0, 0, 16:]
    assert polar[:, 1:7].min() == 1
    assert polar[:, 9:15].max() == 0


@given(st.floats(0.25, 0.9), st.floats(0.25, 0.9), st.floats(-0.12, 0.12), st.floats(-0.12, 0.12))
def test_tracing_finds_ellipses_to_a_fraction_of_a_cell(width, height, x, y):
    outlines = trace(torch.stack([oval(0, 0, 1.3, 1.25), oval(x, y, width, height)])[None])[0].numpy()
    assert extent(outlines[1]) == pytest.approx([width, height], abs=0.008)
    assert vertical_ratio(outlines) == pytest.approx(height / 1.25, abs=0.006)


@given(st.integers(0, 2**31))
def test_the_cup_never_leaves_the_disc(seed):
    noise = torch.randn(1, 2, 6, 6, generator=torch.Generator().manual_seed(seed))
    outlines = trace(6 * torch.nn.functional.interpolate(noise, 64, mode="bicubic"))[0].numpy()
    assert np.isfinite(outlines).all()
    assert 0 < vertical_ratio(outlines) <= 1 + 1e-6


def test_a_prompt_redraws_its_radii_or_reaches_the_clicks():
    radii = torch.tensor([0.6, 0.3])[None, :, None].expand(1, 2, 80)
    automatic = extreme_points(trace(make_prompt(radii, 64).phi)).aminmax(dim=2)
    assert torch.allclose(automatic.max, radii_to_outlines(radii).amax(2), atol=0.005)

    clicks = torch.full((1, 2, 4, 2), torch.nan)
    clicks[0, 1] = torch.tensor([[-0.2, 0], [0, -0.45], [0.3, 0], [0, 0.4]])
    prompt = make_prompt(radii, 64, clicks)
    disc, cup = trace(prompt.phi)[0].numpy()
    assert prompt.clicked[0, :, 0, 0].tolist() == [0, 1]
    assert extent(disc) == pytest.approx([1.2, 1.2], abs=0.01)
    assert (*cup.min(0), *cup.max(0)) == pytest.approx((-0.2, -0.45, 0.3, 0.4), abs=0.01)
