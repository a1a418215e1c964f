"""The geometry of disc crops."""

import math

import cv2
import numpy as np
from monai.transforms.transform import MapTransform

from screening.analysis.segment import SPAN
from screening.analysis.surround import fill_beyond_field
from screening.imaging.photograph import Floats
from screening.training.examples import HELD_MARGIN, Sample
from screening.training.transforms.base import RandomFundusTransform, axes, channel_first, channel_last


class RandDiscCropd(RandomFundusTransform):
    """Shift, scale, tilt, turn, mirror and resize the cup in one remap; sometimes cut tightly or meet the field's edge.

    `span` is the crop's side, and `shift` and `scale` the standard deviations of its error, in disc diameters. With
    probability `cup_prob` the cup grows or shrinks, by a factor up to `cup_range`, and may be oval or notched.
    """

    def __init__(
        self,
        keys: str,
        size: int,
        shift: float,
        scale: float,
        degrees: float,
        cup_prob: float = 0,
        cup_range: float = 1,
        span: float = SPAN,
    ) -> None:
        super().__init__(keys)
        self.size, self.shift, self.scale, self.degrees = size, shift, scale, degrees
        self.cup_prob, self.cup_range, self.span = cup_prob, cup_range, span

    def changes(self, sample: Sample) -> Sample:
        random = self.R
        changes: Sample = {}
        mirrored = self.chance(0.5)
        turn = math.radians(random.uniform(-self.degrees, self.degrees))
        stretch = np.exp(random.normal(0, self.scale) + random.normal(0, 0.035, 2)) * self.span / 2
        flips = (-1 if mirrored else 1, -1 if self.chance(0.15) else 1)
        matrix = np.array([[math.cos(turn), -math.sin(turn)], [math.sin(turn), math.cos(turn)]]) * stretch * flips
        across, down = axes(self.size)
        x, y = (a * across + b * down + random.normal(0, self.shift) for a, b in matrix.tolist())

        if self.chance(self.cup_prob):
            growth = random.uniform(-1, 1) * math.log(self.cup_range)
            x, y = resize_cup(x, y, growth, random)
            changes["vcdr"] = math.nan
            # A diagnosis still holds only if the cup moved further its way.
            if (growth > 0) != (sample["glaucoma"] == 1):
                changes["glaucoma"] = math.nan
        if "label" in sample:
            changes["label"] = remap(sample["label"], x, y, cv2.BORDER_CONSTANT, HELD_MARGIN * self.span)
        if self.chance(0.15):
            x, y = (axis.clip(-random.uniform(0.53, 0.8), random.uniform(0.53, 0.8)) for axis in (x, y))
        image = remap(sample["image"], x, y, cv2.BORDER_REPLICATE, HELD_MARGIN * self.span)
        # Where the disc lies in the field follows a clinic's protocol, and with it the diagnosis; this hides it.
        if self.chance(0.2):
            image *= np.clip((random.uniform(0.85, 1.2) - self.slope(self.size) * self.span / SPAN) * 30, 0, 1)
        if mirrored and "right_eye" in sample:
            changes["right_eye"] = 1 - sample["right_eye"]
        return {**changes, "image": image}


def resize_cup(x: Floats, y: Floats, growth: float, random: np.random.RandomState) -> tuple[Floats, Floats]:
    """Slide the disc's inside along its rays, while its edge stays where it is."""
    radius, angle = np.minimum(2 * np.hypot(x, y), 1), np.arctan2(y, x)
    lopsided = random.normal(0, 0.25) * np.cos(angle - random.uniform(0, 2 * math.pi))
    oval = random.normal(0, 0.3) * np.cos(2 * angle - random.normal(0, 0.6))
    notch = random.uniform(0, 0.8) * max(growth, 0) * np.exp(5 * (random.choice([-1.0, 1.0]) * np.sin(angle) - 1))
    pull = np.exp(-(growth + lopsided + oval + notch))
    factor = pull / (1 + (pull - 1) * radius)
    return x * factor, y * factor


def remap(held: np.ndarray, x: Floats, y: Floats, border: int, span: float) -> Floats:
    """Sample a held crop, `span` wide, at places in disc diameters from its centre."""
    columns, rows = (((axis / span + 0.5) * len(held) - 0.5).astype(np.float32) for axis in (x, y))
    return channel_first(np.asarray(cv2.remap(held, columns, rows, cv2.INTER_LINEAR, borderMode=border), np.uint8))


class FillBeyondFieldd(MapTransform):
    """Fills the black beyond the field in a crop of `span` disc diameters, as analysis does before it scores one."""

    def __init__(self, keys: str, span: float) -> None:
        super().__init__(keys)
        self.span = span

    def __call__(self, data: Sample) -> Sample:
        key = str(self.keys[0])
        crop = channel_last(np.asarray(data[key]))
        filled = fill_beyond_field(crop, self.span)
        return data if filled is crop else {**data, key: channel_first(filled)}


def signed_distance(mask: np.ndarray) -> Floats:
    """Pixels to the mask's edge, negative inside."""
    inside, outside = (cv2.distanceTransform(m.astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_5) for m in (mask, ~mask))
    return np.where(mask, 0.5 - inside, outside - 0.5).clip(-len(mask), len(mask))


class SignedDistanced(MapTransform):
    """Adds `phi`: the label's signed distances on the level set's grid, in its cells of `stride` pixels."""

    def __init__(self, keys: str, stride: int = 2) -> None:
        super().__init__(keys)
        self.stride = stride

    def __call__(self, data: Sample) -> Sample:
        masks = np.asarray(data[str(self.keys[0])]) > 0.5
        cells = (masks.shape[-1] // self.stride,) * 2
        coarse = [cv2.resize(signed_distance(mask), cells, interpolation=cv2.INTER_AREA) for mask in masks]
        return {**data, "phi": np.stack(coarse) / self.stride}
