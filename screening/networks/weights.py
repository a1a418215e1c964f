"""Building the networks, and their safetensors files. Loading runs no code from a model."""

from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from screening.errors import UsageError
from screening.networks.detector import Detector
from screening.networks.level_set import DeepLevelSet
from screening.networks.rfcnet import RFCNet
from screening.networks.shapes import PARTS, Part, Shapes

_CLASSES = {"detector": Detector, "polar": RFCNet, "level_set": DeepLevelSet}


@dataclass(frozen=True)
class Networks:
    detector: Detector
    polar: RFCNet
    level_set: DeepLevelSet

    @property
    def device(self) -> torch.device:
        return next(self.detector.parameters()).device


def build_network(part: Part, shapes: Shapes, device: torch.device, weights: Path | None = None) -> nn.Module:
    network: nn.Module = _CLASSES[part](getattr(shapes, part))
    if weights:
        try:
            network.load_state_dict(load_file(weights))
        except (RuntimeError, SafetensorError) as error:
            raise UsageError(f"{weights} does not hold a {part} network of the stated size.") from error
    return network.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]


def build_networks(shapes: Shapes, device: torch.device, weights: dict[Part, Path]) -> Networks:
    """A part without weights is left untrained."""
    return Networks(*(build_network(part, shapes, device, weights.get(part)) for part in PARTS))  # type: ignore[arg-type]


def weights_as_bytes(network: nn.Module) -> bytes:
    """Kernels are kept in float16, which halves the file; batch norm statistics keep their precision."""
    state = network.state_dict()
    return save({name: (value.half() if value.ndim > 1 else value).cpu().contiguous() for name, value in state.items()})
