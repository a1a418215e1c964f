"""From a disc crop to outlines: the polar RFC-Net, then the deep level set. Training calls the same steps."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from screening.analysis.batches import as_batch, standardise
from screening.analysis.prompts import make_prompt
from screening.imaging.photograph import Floats, Pixels
from screening.imaging.polar import cartesian_grid, radii_to_outlines, to_polar, trace
from screening.imaging.window import Window, cut
from screening.networks.device import mixed_precision
from screening.networks.level_set import FLAWS, DeepLevelSet, Prompt, Reading
from screening.networks.rfcnet import RFCNet
from screening.networks.weights import Networks

SPAN = 1.6
"""A crop's side in disc diameters."""


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Outlines are (2, points, 2): disc and cup in the photograph's upright pixels."""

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


def standardise_crops(crops: Tensor) -> Tensor:
    """By the disc and its near surround, so that the field's black edge has no say."""
    return standardise(crops, (cartesian_grid(crops.shape[-1], crops.device).norm(dim=-1) < 0.8).float())


def run_polar(polar: RFCNet, inputs: Tensor) -> Tensor:
    warped = to_polar(inputs.contiguous(), polar.shape.radii, polar.shape.angles)
    with mixed_precision(inputs.device):
        return polar(warped)


def polar_radii(logits: Tensor) -> Tensor:
    """(batch, 2, angles) in the crop's frame. Summing probabilities along a ray places the edge between samples."""
    return logits[-1].sigmoid().mean(2).cummin(1).values


def run_level_set(level_set: DeepLevelSet, inputs: Tensor, prompt: Prompt) -> tuple[Reading, Tensor, Tensor]:
    """The reading, and the level sets before and after the evolution."""
    with mixed_precision(inputs.device):
        reading = level_set.read(inputs)
        initial, final = level_set(reading, prompt)
    return reading, initial, final


def _cut_crops(networks: Networks, pictures: Sequence[Pixels], windows: Sequence[Window]) -> list[Pixels]:
    size = networks.level_set.shape.size
    return [cut(picture, window, size) for picture, window in zip(pictures, windows, strict=True)]


def recentre(networks: Networks, pictures: Sequence[Pixels], discs: Sequence[Window]) -> list[Window]:
    """Better centres and diameters than the thumbnail gives, from a first pass of the polar network."""
    windows = [disc.scaled(SPAN) for disc in discs]
    inputs = standardise_crops(as_batch(_cut_crops(networks, pictures, windows), networks.device))
    radii = polar_radii(run_polar(networks.polar, inputs))[:, 0].clamp(min=0.3).nan_to_num(1 / SPAN)
    outlines = radii_to_outlines(radii).cpu().numpy()
    return [Window.around(window.to_picture(outline)) for window, outline in zip(windows, outlines, strict=True)]


def segment(networks: Networks, pictures: Sequence[Pixels], discs: Sequence[Window]) -> list[Segmentation]:
    """Each crop is also read mirrored, and the two readings are averaged."""
    windows = [disc.scaled(SPAN) for disc in recentre(networks, pictures, discs)]
    crops = _cut_crops(networks, pictures, windows)
    inputs = standardise_crops(as_batch(crops, networks.device))
    inputs = torch.cat([inputs, inputs.flip(-1)])

    logits = run_polar(networks.polar, inputs)
    prompt = make_prompt(polar_radii(logits), networks.level_set.shape.size // 2)
    reading, _, phi = run_level_set(networks.level_set, inputs, prompt)

    refined, polar, own = (trace(unmirror(field)).cpu().double().numpy() for field in (phi, prompt.phi, reading.phi))
    cup = logits[-1, :, 1].sigmoid()
    softness = _both(2 * SPAN * (cup * (1 - cup)).mean((1, 2))).mean(0).tolist()
    glaucoma = _both(reading.glaucoma).mean(0).tolist()
    right_eye = (-_both(reading.right_eye).diff(dim=0)[0] / 2).tolist()
    flaws = _both(reading.flaws).mean(0).sigmoid().tolist()
    return [
        Segmentation(
            window,
            crops[i],
            outlines=window.to_picture(refined[i]),
            polar_outlines=window.to_picture(polar[i]),
            unprompted_outlines=window.to_picture(own[i]),
            softness=softness[i],
            glaucoma=glaucoma[i],
            right_eye=right_eye[i],
            flaws=dict(zip(FLAWS, flaws[i], strict=True)),
        )
        for i, window in enumerate(windows)
    ]


def _both(values: Tensor) -> Tensor:
    return values.unflatten(0, (2, -1))


def unmirror(maps: Tensor) -> Tensor:
    plain, mirrored = _both(maps)
    return (plain + mirrored.flip(-1)) / 2
