"""The papers' loss terms on a batch."""

import math
from collections.abc import Callable, Collection
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from screening.networks.device import mixed_precision
from screening.networks.evolution import gradient
from screening.networks.level_set import DeepLevelSet, Prediction
from screening.training.losses import Batch

AREA_WEIGHT = 0.5
OFFSET = 1 / 6
"""In training the evolution starts from a level that is off by up to this share of the truncation."""


def class_log_probabilities(network: nn.Module, images: Tensor) -> Tensor:
    """(5, batch, 3, rows, columns) of background, rim and cup. The network gives the last two against the first."""
    with mixed_precision(images.device):
        logits = network(images)
    return F.pad(logits, (0, 0, 0, 0, 1, 0)).log_softmax(2)


def predict(network: DeepLevelSet, images: Tensor) -> Prediction:
    with mixed_precision(images.device):
        return network.predict(images.contiguous(memory_format=torch.channels_last))


def paper_losses(network: nn.Module, wanted: Collection[str]) -> Callable[[Batch], Batch]:
    if isinstance(network, DeepLevelSet):
        return partial(guided_losses, network, wanted)
    return partial(softmax_losses, network)


def softmax_losses(network: nn.Module, batch: Batch) -> Batch:
    disc, cup = batch["label"].unbind(1)
    truth = torch.stack([1 - disc, disc - cup, cup], dim=1)
    entropy = -(truth * class_log_probabilities(network, batch["image"])).sum(2).mean((1, 2, 3))
    return {"side_outputs": entropy[:-1].mean(), "fused": entropy[-1]}


def guided_losses(network: DeepLevelSet, wanted: Collection[str], batch: Batch) -> Batch:
    """The deep level set's loss terms. Of the two evolutions, only the `wanted` run."""
    predicted, label, limit = predict(network, batch["image"]), batch["label"], network.shape.truncation
    truth = batch["phi"].clamp(-limit, limit)
    away = torch.stack(gradient(batch["phi"].abs()))
    cosine = F.cosine_similarity(predicted.velocity, away, dim=0)
    terms = {
        "distance": F.mse_loss(predicted.phi, truth),
        "direction": torch.acos(0.9999 * cosine).square().mean(),
        "contour": active_contour(predicted.inside, label),
    }
    offset = OFFSET * limit * (2 * torch.rand((), device=label.device) - 1)
    for name, start in (("evolved_from_truth", truth), ("evolved", predicted.phi)):
        if name in wanted:
            final = network.evolve(start + offset, predicted.velocity, predicted.smoothing)
            terms[name] = balanced_cross_entropy(final, label)
    return terms


def balanced_cross_entropy(phi: Tensor, label: Tensor) -> Tensor:
    """The cross entropy of a smooth step at the contour. Each class weighs as much as the other's share of pixels."""
    share = label.mean()
    # atan2 keeps both tails of the step, 1/2 -+ arctan(phi) / pi, above 0.
    inside, outside = (torch.atan2(torch.ones_like(phi), side) / math.pi for side in (phi, -phi))
    return -((1 - share) * label * inside.log() + share * (1 - label) * outside.log()).mean()


def active_contour(inside: Tensor, label: Tensor) -> Tensor:
    """The contour's length plus half of the wrongly labelled area, in pixels a picture (Chen et al., 2019)."""
    length = (inside.diff(dim=-1)[..., 1:, :].square() + inside.diff(dim=-2)[..., 1:].square() + 1e-8).sqrt().sum()
    area = (inside * (1 - label).square() + (1 - inside) * label.square()).sum()
    return (length + AREA_WEIGHT * area) / len(label)
