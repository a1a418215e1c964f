from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from monai.data.meta_obj import set_track_meta
from monai.transforms import Compose, Flipd

from screening.errors import UsageError
from screening.imaging.extremes import extremes_of
from screening.imaging.photograph import Photograph
from screening.imaging.polar import cartesian_grid
from screening.training.transforms.papers import GuideChanneld, RandBoxCropd, RandMultiSizeCropd
from screening.training.transforms.polar import Polard

QUICK = settings(max_examples=15, deadline=None, derandomize=True)


@QUICK
@given(st.integers(40, 90), st.floats(-3, 3), st.floats(-3, 3))
def test_the_polar_transform_inverts_inside_a_monai_chain(size, across, down):
    set_track_meta(True)
    x, y = cartesian_grid(size, torch.device("cpu")).unbind(-1)
    picture = torch.sin(across * x + down * y)[None]
    chain = Compose([Flipd("image", spatial_axis=0), Polard("image", radii=64, angles=128)])
    polar = chain({"image": picture})
    back = chain.inverse(polar)["image"]
    assert polar["image"].shape == (1, 64, 128)
    assert (back - picture)[0, torch.hypot(x, y) < 0.95].abs().max() < 0.04  # half a ring times the slope
    assert back[0, 0, 0] == 0
    assert not back.applied_operations


@pytest.mark.parametrize("side", [300, 450])
def test_a_crops_side_is_in_the_photographs_pixels(flat_cup, side):
    crop = RandMultiSizeCropd("image", 128, sides=[side], scored_side=400)
    (held,) = crop.hold(flat_cup)
    for sample, seen in ((crop(held), side), (crop.scored(held), 400)):
        disc, cup = (extremes_of(mask > 0.5) for mask in sample["label"])
        assert np.ptp(disc, axis=0) == pytest.approx([205 * 128 / seen] * 2, abs=1.5)
        assert np.ptp(cup, axis=0) == pytest.approx(np.array([0.6, 0.4]) * 205 * 128 / seen, abs=1.5)
        assert disc.mean(0) == pytest.approx([63.5, 63.5], abs=0.6)


def test_a_disc_larger_than_the_scored_crop_is_refused(flat_cup):
    with pytest.raises(UsageError, match="line 2: the disc does not fit"):
        RandMultiSizeCropd("image", 64, sides=[400], scored_side=200).hold(flat_cup)


@QUICK
@given(st.integers(0, 2**31))
def test_extreme_points_follow_the_flips_of_their_crop(flat_cup, seed):
    # A slanted structure, in a photograph that is stored on its side.
    rows, columns = np.indices((600, 500))
    slanted = np.hypot((columns - 250 - 0.4 * (rows - 300)) / 70, (rows - 300) / 120) < 1
    photograph = Photograph(flat_cup.photograph.pixels, (500, 600), np.array([[0.0, 1, 0], [1, 0, 0]]))
    crop = RandBoxCropd("image", 96, margin=10, mirror=True).set_random_state(seed)
    sample = crop(crop.hold(replace(flat_cup, photograph=photograph, disc=slanted, cup=slanted))[1])
    guide = GuideChanneld("image", width=5)(sample)["image"][3]
    for point in extremes_of(sample["label"][0] > 0.5):
        assert np.linalg.norm(sample["points"] - point, axis=1).min() < 2
        assert guide[round(point[1]), round(point[0])] > 0.8
    assert np.median(guide) < 0.4
