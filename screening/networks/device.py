"""Where and in which precision the networks run."""

import logging
import re
from functools import cache

import torch

from screening.errors import UsageError

logger = logging.getLogger(__name__)


def choose_device(name: str = "auto") -> torch.device:
    """The named device. `auto` is the first GPU if this PyTorch can use it, and otherwise the CPU."""
    name = name.lower()
    if name == "auto":
        return _best_device()
    if not re.fullmatch(r"cpu|cuda(:\d{1,2})?", name):
        raise UsageError(f"There is no device {name!r}. Use auto, cpu, cuda or cuda:N.")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise UsageError(f"PyTorch finds no {name} device here. Use --device cpu, or install a CUDA build of PyTorch.")
    if device.type == "cuda" and (obstacle := _obstacle(device)):
        raise UsageError(f"{obstacle} Use --device cpu, or install a build of PyTorch that supports it.")
    return device


def _best_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    if obstacle := _obstacle(torch.device("cuda")):
        _warn_once(f"{obstacle} The CPU is used instead. To use the GPU, install a build of PyTorch that supports it.")
        return torch.device("cpu")
    return torch.device("cuda")


@cache
def _warn_once(message: str) -> None:
    logger.warning("%s", message)


def _obstacle(device: torch.device) -> str | None:
    """Why the installed PyTorch has no kernels for a GPU; None if it has. Asking takes none of the GPU's memory.

    Compiled kernels (sm_86) run on later GPUs of their own generation, and source kernels (compute_86) on any later.
    """
    major, minor = torch.cuda.get_device_capability(device)
    builds = [build for name in torch.cuda.get_arch_list() if (build := re.match(r"(sm|compute)_(\d+)(\d)", name))]
    usable = (
        (int(build[2]), int(build[3])) <= (major, minor) and (build[1] == "compute" or int(build[2]) == major)
        for build in builds
    )
    if not builds or any(usable):
        return None
    return f"PyTorch {torch.__version__} does not support this GPU, whose compute capability is {major}.{minor}."


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware computes in bfloat16; emulating it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def mixed_precision(device: torch.device) -> torch.autocast:
    """Autocasting for the networks alone: geometry in bfloat16 would be off by a third of a pixel."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))
