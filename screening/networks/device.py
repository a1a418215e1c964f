"""Where and in which precision the networks run."""

import re

import torch

from screening.errors import UsageError


def choose_device(name: str = "auto") -> torch.device:
    name = name.lower()
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if not re.fullmatch(r"cpu|cuda(:\d{1,2})?", name):
        raise UsageError(f"There is no device {name!r}. Use auto, cpu, cuda or cuda:N.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UsageError(f"PyTorch finds no {name} device here. Use --device cpu, or install a CUDA build of PyTorch.")
    return device


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16; emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def mixed_precision(device: torch.device) -> torch.autocast:
    """For the networks' convolutions only: geometry in bfloat16 would be off by a third of a pixel."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))
