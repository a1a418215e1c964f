"""Outlining a photograph by a paper's protocol, and the yardsticks that know as much as the network."""

from dataclasses import dataclass

import numpy as np
import torch
from monai.data.meta_obj import set_track_meta
from monai.data.meta_tensor import MetaTensor
from monai.transforms.compose import Compose
from monai.transforms.traits import RandomizableTrait
from monai.utils.type_conversion import convert_to_tensor
from torch import Tensor, nn

from screening.imaging.extremes import ellipse_through
from screening.imaging.outlines import extent
from screening.imaging.photograph import Floats
from screening.networks.level_set import DeepLevelSet
from screening.training.examples import Sample
from screening.training.labels import Labelled
from screening.training.papers.losses import class_log_probabilities, predict
from screening.training.papers.metrics import largest_outline
from screening.training.papers.truth import true_points

NETWORK = "network"


@dataclass(frozen=True, eq=False)
class Drawing:
    """A photograph's outlines by each method. Each list is for disc and cup, in upright pixels."""

    outlines: dict[str, list[Floats]]
    """By method."""
    boxes: list[Floats]
    """Two corners of the crop that the network saw."""


@torch.inference_mode()
def draw(network: nn.Module, chain: Compose, labelled: Labelled) -> Drawing:
    """Outline a photograph. The recipe's fixed transforms prepare the crop, and their inverses bring the map back."""
    set_track_meta(True)
    crop, *rest = chain.transforms
    steady = Compose([transform for transform in rest if not isinstance(transform, RandomizableTrait)])
    drawing = Drawing({}, [])
    for held in crop.hold(labelled):
        sample, box = steady(crop.scored(held)), held["box"]
        images = torch.as_tensor(np.asarray(sample["image"]), device=next(network.parameters()).device)[None]
        levels = (
            _levels(network, images) if isinstance(network, DeepLevelSet) else _classes(network, images, steady, sample)
        )
        drawing.boxes.extend([box] * len(levels[NETWORK]))
        for method, maps in levels.items():
            outlines = [(largest_outline(level) + 0.5) / len(level) for level in maps.cpu().numpy()]
            drawing.outlines.setdefault(method, []).extend(box[0] + outline * extent(box) for outline in outlines)
    if isinstance(network, DeepLevelSet):
        true = true_points(labelled)
        for method, tilted in (("upright_ellipse", False), ("tilted_ellipse", True)):
            drawing.outlines[method] = [ellipse_through(points, tilted) for points in true]
    return drawing


def _levels(network: DeepLevelSet, images: Tensor) -> dict[str, Tensor]:
    phi, velocity, smoothing, _ = predict(network, images)
    return {NETWORK: -network.evolve(phi, velocity, smoothing)[0], "before_evolution": -phi[0]}


def _classes(network: nn.Module, images: Tensor, steady: Compose, sample: Sample) -> dict[str, Tensor]:
    _, rim, cup = class_log_probabilities(network, images)[-1, 0].exp()
    label = MetaTensor(torch.stack([rim + cup, cup])).copy_meta_from(
        convert_to_tensor(sample["label"], track_meta=True)
    )
    return {NETWORK: steady.inverse(sample | {"label": label})["label"].as_tensor() - 0.5}
