"""Spoiling good crops, so that the quality head learns what cannot be graded."""

import math

import cv2
import numpy as np

from screening.imaging.photograph import Floats
from screening.networks.level_set import FLAWS
from screening.training.examples import Sample
from screening.training.transforms.base import RandomFundusTransform, channel_first, colour


class RandSpoild(RandomFundusTransform):
    """Blur, glare, cover or replace a crop, and add `flaws` to say which. A spoiled crop keeps no other label."""

    def __call__(self, data: Sample) -> Sample:
        # A picture that no expert outlined may really be blurred, glared or shaded.
        flaws = np.array([0 if data["sharp"] or flaw != "blur" else math.nan for flaw in FLAWS], np.float32)
        return super().__call__({**data, "flaws": flaws})

    def changes(self, sample: Sample) -> Sample:
        flaw = "no_disc" if "elsewhere" in sample and self.chance(0.4) else FLAWS[self.R.randint(3)]
        image = np.asarray(sample["image"], np.float32)
        if flaw == "no_disc":
            image = channel_first(np.rot90(sample["elsewhere"], self.R.randint(4)))
        else:
            image = {"blur": self._blur, "glare": self._glare, "covered": self._cover}[flaw](image)
        return {
            "image": image.clip(0, 1).astype(np.float32),
            "flaws": np.array([name == flaw for name in FLAWS], np.float32),
            "trust": np.zeros(2, np.float32),
            **dict.fromkeys(("glaucoma", "right_eye", "vcdr"), math.nan),
        }

    def _blur(self, image: Floats) -> Floats:
        size = image.shape[-1]
        sigmas = [size * self.log_uniform(0.028, 0.11)] * 2
        if self.chance(0.2):  # a moving eye
            sigmas = [1.6 * sigmas[0], 0.01 * size]
            self.R.shuffle(sigmas)
        return np.stack([cv2.GaussianBlur(channel, (0, 0), sigmas[0], sigmaY=sigmas[1]) for channel in image])

    def _glare(self, image: Floats) -> Floats:
        light = colour([1, self.R.uniform(0.9, 1), self.R.uniform(0.7, 1)])
        veil = self._patch(image.shape[-1])
        if self.chance(0.5):
            return image + veil * light * self.R.uniform(0.8, 1.5)
        return image + veil * self.R.uniform(0.93, 1) * (light - image)

    def _cover(self, image: Floats) -> Floats:
        size = image.shape[-1]
        veil: Floats
        if self.chance(0.65):
            edge = self.slope(size) + self.R.uniform(-0.15, 0.15) * self.distance(size, 0.3) ** 2
            veil = np.clip(0.5 + (edge - self.R.uniform(-0.9, 0.25)) / self.log_uniform(0.02, 0.4), 0, 1)
        else:
            veil = self._patch(size)
        shades = [
            colour([self.R.uniform(0, 0.08)] * 3),
            colour([1, self.R.uniform(0.45, 0.9), self.R.uniform(0.3, 0.8)]) * self.R.uniform(0.1, 0.9),
            np.median(image[:, ::4, ::4], axis=(1, 2), keepdims=True),
        ]
        return image + veil * self.R.uniform(0.95, 1) * (shades[self.R.randint(3)] - image)

    def _patch(self, size: int) -> Floats:
        radius = self.log_uniform(0.6, 1.5)
        return np.clip(0.5 + (radius - self.distance(size, 0.35)) / (radius * self.log_uniform(0.03, 0.9)), 0, 1)
