"""Building the networks, and their safetensors files. Loading runs no code from a model."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor, nn

from screening.errors import UsageError
from screening.networks.detector import Detector
from screening.networks.level_set import DeepLevelSet
from screening.networks.rfcnet import RFCNet
from screening.networks.scorer import Scorer
from screening.networks.shapes import Part, Shapes

_CLASSES = {"detector": Detector, "polar": RFCNet, "level_set": DeepLevelSet, "score": Scorer}
_STEP = ".step"
"""Ends the name of the tensor that holds the size of one step in each row of an 8-bit matrix."""


@dataclass(frozen=True)
class Networks:
    """A model's networks. Iterating gives those that it has."""

    detector: Detector
    polar: RFCNet
    level_set: DeepLevelSet
    score: Scorer | None = None

    def __iter__(self) -> Iterator[nn.Module]:
        return (network for network in vars(self).values() if network is not None)

    @property
    def device(self) -> torch.device:
        return next(self.detector.parameters()).device


def build_network(part: Part, shapes: Shapes, device: torch.device, weights: Path | None = None) -> nn.Module:
    network: nn.Module = _CLASSES[part](getattr(shapes, part))
    if weights:
        try:
            network.load_state_dict(_read_state(weights))
        except (KeyError, RuntimeError, SafetensorError) as error:
            raise UsageError(f"{weights} does not hold a {part} network of the stated size.") from error
    return network.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]


def build_networks(shapes: Shapes, device: torch.device, weights: dict[Part, Path]) -> Networks:
    """Build a model's networks. One without weights is left untrained."""
    return Networks(*(build_network(part, shapes, device, weights.get(part)) for part in shapes.parts))  # type: ignore[arg-type]


def weights_as_bytes(network: nn.Module, compact: bool = False) -> bytes:
    """A network's safetensors file. Kernels and matrices are kept in float16, and vectors keep their precision.

    `compact` rounds each row of a matrix to 8 bits instead, which halves a transformer's file again.
    """
    state = {}
    for name, value in network.state_dict().items():
        if compact and value.ndim == 2:
            state[name + _STEP] = value.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            state[name] = (value / state[name + _STEP]).round().to(torch.int8)
        else:
            state[name] = value.half() if value.ndim > 1 else value
    return save({name: value.cpu().contiguous() for name, value in state.items()})


def _read_state(weights: Path) -> dict[str, Tensor]:
    state = load_file(weights)
    for name in [name for name in state if name.endswith(_STEP)]:
        state[name.removesuffix(_STEP)] = state[name.removesuffix(_STEP)] * state.pop(name)
    return state
