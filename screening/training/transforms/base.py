"""What the random fundus transforms share."""

import math
from abc import abstractmethod

import numpy as np
from monai.transforms.transform import MapTransform, RandomizableTransform

from screening.imaging.photograph import Floats, Pixels
from screening.training.examples import Sample


class RandomFundusTransform(RandomizableTransform, MapTransform):
    """A dictionary transform that changes some entries of a sample, with probability `prob`."""

    def __init__(self, keys: str, prob: float = 1.0) -> None:
        MapTransform.__init__(self, keys)
        RandomizableTransform.__init__(self, prob)

    def __call__(self, data: Sample) -> Sample:
        return {**data, **self.changes(data)} if self.chance(self.prob) else data

    @abstractmethod
    def changes(self, sample: Sample) -> Sample:
        """The entries to replace."""

    def chance(self, probability: float) -> bool:
        return self.R.rand() < probability

    def log_uniform(self, low: float, high: float) -> float:
        return math.exp(self.R.uniform(math.log(low), math.log(high)))

    def slope(self, size: int) -> Floats:
        """The distance along a random direction, over a picture that runs from -1 to 1."""
        x, y = axes(size)
        angle = self.R.uniform(0, 2 * math.pi)
        return x * math.cos(angle) + y * math.sin(angle)

    def distance(self, size: int, spread: float) -> Floats:
        """The distance from a random point within `spread` of the centre."""
        x, y = axes(size)
        return np.hypot(x - self.R.uniform(-spread, spread), y - self.R.uniform(-spread, spread))


def axes(size: int) -> tuple[Floats, Floats]:
    """x as a row and y as a column, from -1 to 1 between a picture's edges."""
    axis = (2 * np.arange(size, dtype=np.float32) + 1) / size - 1
    return axis[None], axis[:, None]


def channel_first(pixels: Pixels) -> Floats:
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)) / np.float32(255)


def channel_last(image: Floats) -> Pixels:
    return np.ascontiguousarray((np.clip(image, 0, 1) * 255 + 0.5).astype(np.uint8).transpose(1, 2, 0))


def colour(values: object) -> Floats:
    return np.asarray(values, np.float32).reshape(3, 1, 1)
