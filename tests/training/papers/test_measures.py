import math

import numpy as np
import pytest
import torch

from screening.imaging.outlines import area, fill_outline
from screening.training.papers.losses import active_contour, balanced_cross_entropy, softmax_losses
from screening.training.papers.metrics import largest_outline, measures
from tests.support.shapes import ellipse

TRUTH = fill_outline(ellipse(200, 150, 200, 200, 720), (400, 300))
RADIUS = np.hypot(*(np.indices((100, 100)) - 49.5))


def test_measures_of_concentric_circles():
    outer, inner = math.pi * 100**2, math.pi * 90**2
    assert measures(ellipse(200, 150, 180, 180, 720), TRUTH, 300**2) == pytest.approx(
        {
            "f1": 2 * 0.81 / 1.81,
            "iou": 0.81,
            "boundary_error": 10,
            "sensitivity": 0.81,
            "specificity": 1,
            "accuracy": 1 - (outer - inner) / 300**2,
        },
        rel=0.02,
    )
    larger = measures(ellipse(200, 150, 220, 220, 720), TRUTH, 300**2)
    assert larger["specificity"] == pytest.approx(1 - 0.21 * outer / (300**2 - outer), abs=0.002)


def test_the_largest_region_is_kept_with_its_holes_filled():
    ring = 10 - np.abs(RADIUS - 20)
    ring[:5, :5] = 1
    assert area(largest_outline(ring)) == pytest.approx(math.pi * 30**2, rel=0.005)


def test_finding_nothing_scores_zero():
    nothing = measures(largest_outline(-RADIUS), TRUTH, 300**2)
    assert (nothing["f1"], nothing["boundary_error"]) == pytest.approx((0, 100), abs=0.5)


def test_the_side_outputs_loss_is_the_three_way_cross_entropy():
    logits, classes = torch.randn(5, 2, 3, 4, 4), torch.randint(3, (2, 4, 4))
    batch = {"image": logits, "label": torch.stack([classes > 0, classes > 1], dim=1).float()}
    terms = softmax_losses(lambda z: z[:, :, 1:] - z[:, :, :1], batch)
    expected = [torch.nn.functional.cross_entropy(output, classes).item() for output in logits]
    assert (terms["side_outputs"], terms["fused"]) == pytest.approx((np.mean(expected[:4]), expected[4]), rel=1e-5)


def test_both_classes_weigh_the_same_and_inside_is_negative():
    label = torch.from_numpy(RADIUS < 20).float()
    all_in, all_out, right = (
        balanced_cross_entropy(phi, label) for phi in (0 * label - 9, 0 * label + 9, 9 - 18 * label)
    )
    assert all_in == pytest.approx(all_out.item())
    assert right < all_in / 10


def test_the_active_contour_loss_is_length_plus_half_the_wrong_area():
    inside = torch.from_numpy((25 - RADIUS / 1.2).clip(-2, 2) / 4 + 0.5).float()[None, None]
    assert active_contour(inside, torch.zeros_like(inside)) == pytest.approx(math.pi * (60 + 30**2 / 2), rel=0.01)
    assert active_contour(torch.ones_like(inside), torch.ones_like(inside)) < 1
