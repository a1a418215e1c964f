"""The two methods at their papers' sizes, in float32. Untrained weights take as long as trained ones."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import torch

from screening.bench.timing import cpu_ms
from screening.imaging.polar import to_polar
from screening.networks.level_set import DeepLevelSet
from screening.networks.rfcnet import RFCNet
from screening.training.recipe import load_recipe, recipe_path


@torch.inference_mode()
def time_baseline(files: Sequence[Path]) -> float:
    """CPU milliseconds a photograph, on one thread. The papers are told where the disc is, so none is searched for."""
    torch.set_num_threads(1)
    polar = RFCNet(load_recipe(recipe_path("rfc-net")).polar.network).eval()
    level_set = DeepLevelSet(load_recipe(recipe_path("deep-level-set")).level_set.network).eval()
    for network in (polar, level_set):
        network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def segment(file: Path) -> None:
        pixels = cv2.imread(str(file))
        polar(to_polar(_crop(pixels, polar.shape.radii), polar.shape.radii, polar.shape.angles))
        for _ in ("disc", "cup"):
            crop = _crop(pixels, level_set.shape.size)
            guided = torch.cat([crop, torch.zeros_like(crop[:, :1])], dim=1)
            predicted = level_set.predict(guided.contiguous(memory_format=torch.channels_last))
            level_set.evolve(predicted.phi, predicted.velocity, predicted.smoothing)

    segment(files[0])  # The first call also chooses the kernels.
    return cpu_ms(segment, files)


def _crop(pixels: cv2.typing.MatLike | None, size: int) -> torch.Tensor:
    assert pixels is not None
    height, width = pixels.shape[:2]
    middle = cv2.resize(pixels[height // 3 : 2 * height // 3, width // 3 : 2 * width // 3], (size, size))
    return torch.from_numpy(middle).permute(2, 0, 1)[None] / 255
