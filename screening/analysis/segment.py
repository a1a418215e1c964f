"""From a disc crop to outlines: the polar RFC-Net, then the deep level set. Training calls the same steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from screening.analysis.batches import as_batch, standardise
from screening.analysis.prompts import make_prompt
from screening.imaging.outlines import reach
from screening.imaging.photograph import Floats, Pixels
from screening.imaging.polar import cartesian_grid, directions, radii_to_outlines, to_polar, trace
from screening.imaging.window import Crop, Window
from screening.networks.device import mixed_precision
from screening.networks.level_set import FLAWS, DeepLevelSet, Prompt, Reading
from screening.networks.rfcnet import RFCNet
from screening.networks.weights import Networks

SPAN = 1.6
"""A crop's side in disc diameters."""
_MIN_DISC_RADIUS = 0.3
"""In the crop's frame. It keeps the next crop from shrinking to nothing where there is no disc."""


@dataclass(frozen=True, eq=False)
class PolarOutlines:
    """What the polar network finds on one crop."""

    outlines: Floats
    """(2, angles, 2): disc and cup in the photograph's upright pixels."""
    softness: float
    """How gradually the cup fades out, in disc diameters."""


class PromptedCrop(NamedTuple):
    """What the level set starts from: a crop, and the polar outlines with their `prompt_radii` in it."""

    crop: Crop
    polar: PolarOutlines
    radii: Floats


@dataclass(frozen=True, eq=False)
class Segmentation:
    """A disc and cup as outlined. Outlines are (2, points, 2), in the photograph's upright pixels."""

    window: Window
    crop: Pixels
    outlines: Floats
    polar_outlines: Floats
    """The polar network's, which prompted the level set."""
    unprompted_outlines: Floats
    """The level set network's own, from the picture alone."""
    softness: float
    """How gradually the polar network's cup fades out, in disc diameters."""
    glaucoma: float
    right_eye: float
    """Both are logits."""
    flaws: dict[str, float]
    """The chance of each flaw that the level set's network knows."""


def standardise_crops(crops: Tensor) -> Tensor:
    """Standardise crops by the disc and its near surround, so that the field's black edge has no say."""
    return standardise(crops, (cartesian_grid(crops.shape[-1], crops.device).norm(dim=-1) < 0.8).float())


def run_polar(polar: RFCNet, inputs: Tensor) -> Tensor:
    """The polar network's logits for standardised crops."""
    warped = to_polar(inputs.contiguous(), polar.shape.radii, polar.shape.angles)
    with mixed_precision(inputs.device):
        return polar(warped)


def polar_radii(logits: Tensor) -> Tensor:
    """The (batch, 2, angles) radii in the crop's frame. Summing along a ray places the edge between samples."""
    return logits[-1].sigmoid().mean(2).cummin(1).values


def run_level_set(level_set: DeepLevelSet, inputs: Tensor, prompt: Prompt) -> tuple[Reading, Tensor, Tensor]:
    """The reading, and the level sets before and after the evolution."""
    with mixed_precision(inputs.device):
        reading = level_set.read(inputs)
        initial, final = level_set(reading, prompt)
    return reading, initial, final


def outline_polar(networks: Networks, crops: Sequence[Crop]) -> list[PolarOutlines]:
    """The polar network's disc and cup on each crop."""
    logits = run_polar(networks.polar, standardise_crops(as_batch([crop.pixels for crop in crops], networks.device)))
    radii = polar_radii(logits).nan_to_num(1 / SPAN)
    radii[:, 0].clamp_(min=_MIN_DISC_RADIUS)
    cup = logits[-1, :, 1].sigmoid()
    softness = (2 * SPAN * (cup * (1 - cup)).mean((1, 2))).tolist()
    outlines = radii_to_outlines(radii).cpu().double().numpy()
    return [PolarOutlines(crop.window.to_picture(outlines[i]), softness[i]) for i, crop in enumerate(crops)]


def prompt_radii(polar: PolarOutlines, window: Window) -> Floats:
    """The polar outlines as (2, angles) radii in another crop's frame."""
    rays = directions(polar.outlines.shape[1], torch.device("cpu")).numpy()
    return np.stack([reach(window.from_picture(outline), np.zeros(2), rays) for outline in polar.outlines])


def segment(networks: Networks, prompted: Sequence[PromptedCrop]) -> list[Segmentation]:
    """The level set's disc and cup on each crop. It also reads the crop mirrored, and averages the two readings."""
    inputs = standardise_crops(as_batch([each.crop.pixels for each in prompted], networks.device))
    radii = torch.tensor(np.stack([each.radii for each in prompted]), dtype=torch.float32, device=networks.device)
    mirrored = radii.flip(-1).roll(radii.shape[-1] // 2, -1)
    prompt = make_prompt(torch.cat([radii, mirrored]), networks.level_set.shape.size // 2)
    reading, _, phi = run_level_set(networks.level_set, torch.cat([inputs, inputs.flip(-1)]), prompt)

    refined, own = (trace(unmirror(field)).cpu().double().numpy() for field in (phi, reading.phi))
    glaucoma = _both(reading.glaucoma).mean(0).tolist()
    right_eye = (-_both(reading.right_eye).diff(dim=0)[0] / 2).tolist()
    flaws = _both(reading.flaws).mean(0).sigmoid().tolist()
    return [
        Segmentation(
            crop.window,
            crop.pixels,
            outlines=crop.window.to_picture(refined[i]),
            polar_outlines=polar.outlines,
            unprompted_outlines=crop.window.to_picture(own[i]),
            softness=polar.softness,
            glaucoma=glaucoma[i],
            right_eye=right_eye[i],
            flaws=dict(zip(FLAWS, flaws[i], strict=True)),
        )
        for i, (crop, polar, _) in enumerate(prompted)
    ]


def _both(values: Tensor) -> Tensor:
    return values.unflatten(0, (2, -1))


def unmirror(maps: Tensor) -> Tensor:
    """The mean of a batch's first half and of its second, which is the first one mirrored."""
    plain, mirrored = _both(maps)
    return (plain + mirrored.flip(-1)) / 2
