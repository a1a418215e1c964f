"""Each network's loss terms on a batch. A recipe weighs them by name; an unknown label is NaN and is ignored."""

import math

import torch
from monai.losses.dice import DiceLoss
from torch import Tensor
from torch.nn import functional as F

from screening.analysis.detect import run_detector
from screening.analysis.prompts import extreme_points, make_prompt
from screening.analysis.score import run_scorer
from screening.analysis.segment import SPAN, polar_radii, run_level_set, run_polar, standardise_crops
from screening.imaging.polar import cartesian_grid, cell_centres, to_polar, trace
from screening.networks.detector import Detector
from screening.networks.level_set import DeepLevelSet
from screening.networks.rfcnet import RFCNet
from screening.networks.scorer import Scorer

Batch = dict[str, Tensor]

SMALL_CUP, LARGE_CUP = 0.48, 0.72
CLICKED_SHARE = 0.2
CLICK_ERROR = 0.02
"""The standard deviation of a person's click along each axis, in disc diameters."""


def detector_losses(detector: Detector, batch: Batch) -> Batch:
    maps = run_detector(detector, batch["image"])
    cells = maps.heat.shape[-1]
    offset = batch["disc"][:, None, None, :2] - cartesian_grid(cells, maps.heat.device)
    diameter, visible = batch["disc"][:, 2, None, None], batch["visible"][:, None, None]
    width = (diameter.nan_to_num(0) / 6).clamp(min=1.1 / cells)
    target = (-offset.square().sum(-1) / (2 * width**2)).flatten(1).softmax(1).view_as(maps.heat) * visible
    return {
        "centre": F.cross_entropy(
            F.pad(maps.heat.flatten(1), (0, 1)), torch.cat([target.flatten(1), 1 - visible[:, 0]], 1)
        ),
        "offset": _mean((maps.offset - offset).abs().sum(-1) / diameter.nan_to_num(0.3), target),
        "diameter": _mean((maps.log_diameter - diameter.nan_to_num(1).log()).abs(), target * diameter.isfinite()),
        "eye": _known_cross_entropy((maps.right_eye * target).sum((1, 2)), batch["right_eye"]),
        "fundus": _known_cross_entropy(maps.fundus, batch["fundus"]),
    }


def polar_losses(polar: RFCNet, batch: Batch) -> Batch:
    logits = run_polar(polar, standardise_crops(batch["image"]))
    truth, trust = to_polar(batch["label"], polar.shape.radii, polar.shape.angles), batch["trust"]
    entropy = F.binary_cross_entropy_with_logits(logits, truth.expand_as(logits), reduction="none").mean((-2, -1))
    fused = logits[-1].sigmoid()
    ring_area = cell_centres(polar.shape.radii, fused.device)[:, None]
    return {
        "side_outputs": _mean(entropy[:-1].mean(0), trust),
        "fused": _mean(entropy[-1], trust),
        "dice": _mean(_dice_loss(fused, truth, ring_area), trust),
    }


def level_set_losses(level_set: DeepLevelSet, polar: RFCNet, batch: Batch) -> Batch:
    """The level set's loss terms. Its prompts are the polar network's outlines, so their errors are realistic."""
    inputs, trust, limit = standardise_crops(batch["image"]), batch["trust"], level_set.shape.truncation
    with torch.no_grad():
        radii = _perturb(polar_radii(run_polar(polar, inputs)))
        prompt = make_prompt(radii, batch["phi"].shape[-1], _clicks(batch["phi"], trust))
    reading, initial, final = run_level_set(level_set, inputs, prompt)

    truth, inside = batch["phi"].clamp(-limit, limit), F.avg_pool2d(batch["label"], 2)
    # Beyond the truncation any larger distance is right.
    error = torch.where(reading.phi * truth.sign() > limit, truth.sign() * limit, reading.phi) - truth
    near = (1 - truth.abs() / limit) + 0.1
    return {
        "distance": _mean((F.huber_loss(error, torch.zeros_like(error), reduction="none") * near).mean((2, 3)), trust),
        "unprompted": _mean(_region_loss(reading.phi, inside), trust),
        "initial": _mean(_region_loss(initial, inside), trust),
        "evolved": _mean(_region_loss(final, inside), trust),
        "vcdr": _mean((_vcdr(reading.phi) - batch["vcdr"].nan_to_num()).abs(), batch["vcdr"].isfinite()),
        "glaucoma": _known_cross_entropy(reading.glaucoma, _smoothed(batch["glaucoma"]), batch["class_weight"]),
        "implied": _known_cross_entropy(reading.glaucoma, _smoothed(_implied_diagnosis(batch))),
        "eye": _known_cross_entropy(reading.right_eye, batch["right_eye"]),
        "flaws": _known_cross_entropy(reading.flaws, batch["flaws"]),
    }


def score_losses(scorer: Scorer, batch: Batch) -> Batch:
    seen = run_scorer(scorer, batch["image"])
    error = F.smooth_l1_loss(seen.vcdr, batch["vcdr"].nan_to_num(), reduction="none", beta=0.05)
    return {
        "glaucoma": _known_cross_entropy(seen.glaucoma, _smoothed(batch["glaucoma"]), batch["class_weight"]),
        "vcdr": _mean(error, batch["vcdr"].isfinite()),
    }


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)


def _smoothed(diagnoses: Tensor) -> Tensor:
    """Labels of 0 and 1, moved to 0.03 and 0.97."""
    return 0.03 + 0.94 * diagnoses


def _known_cross_entropy(logits: Tensor, labels: Tensor, weights: Tensor | float = 1) -> Tensor:
    entropy = F.binary_cross_entropy_with_logits(logits, labels.nan_to_num(), reduction="none")
    return _mean(entropy * weights, labels.isfinite())


def _dice_loss(predicted: Tensor, truth: Tensor, area: Tensor | float = 1) -> Tensor:
    """The loss of each picture's disc and cup. With soft labels, scaling both maps weighs each cell by its area."""
    loss = DiceLoss(reduction="none", smooth_nr=1, smooth_dr=1, soft_label=True)
    return loss(predicted * area, truth * area).flatten(1)


def _region_loss(phi: Tensor, inside: Tensor) -> Tensor:
    entropy = F.binary_cross_entropy_with_logits(-2 * phi, inside, reduction="none").mean((2, 3))
    return entropy + _dice_loss(torch.sigmoid(-2 * phi), inside)


def _vcdr(phi: Tensor) -> Tensor:
    heights = extreme_points(trace(phi))[..., 1::2, 1].diff().squeeze(-1)
    return heights[:, 1] / heights[:, 0]


def _implied_diagnosis(batch: Batch) -> Tensor:
    """The diagnosis that a plainly small or large cup suggests, for rows that have none.

    It gives the score a level on cameras that come without diagnoses, where it would otherwise drift.
    """
    vcdr = _vcdr(batch["phi"])
    plain = ((vcdr < SMALL_CUP) | (vcdr > LARGE_CUP)) & (batch["trust"][:, 1] > 0) & batch["glaucoma"].isnan()
    return torch.where(plain, (vcdr > LARGE_CUP).float(), math.nan)


def _perturb(radii: Tensor) -> Tensor:
    """Smooth extra errors, since the polar network does better on its training pictures than on new ones."""
    orders = torch.arange(4, device=radii.device)[:, None]
    angles = 2 * math.pi * cell_centres(radii.shape[-1], radii.device)
    waves = torch.cat([(orders * angles).cos(), (orders * angles).sin()]) / (1 + orders.repeat(2, 1) / 2)
    strength = 0.02 * torch.rand_like(radii[..., :1])
    return (radii + strength * torch.randn(*radii.shape[:2], len(waves), device=radii.device) @ waves).clamp(min=0.02)


def _clicks(phi: Tensor, trust: Tensor) -> Tensor:
    """A person's extreme points for some of the expert-drawn structures; NaN for the others."""
    points = extreme_points(trace(phi))
    clicked = (torch.rand_like(trust) < CLICKED_SHARE) & (trust == 1)
    return (points + torch.randn_like(points) * CLICK_ERROR * 2 / SPAN).masked_fill(~clicked[..., None, None], math.nan)
