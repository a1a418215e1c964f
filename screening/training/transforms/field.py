"""Thumbnails for the detector: other fields of view, disc crops, and pictures that are no fundus."""

import math
from functools import cache

import cv2
import numpy as np
import skimage.data

from screening.analysis.detect import CROP_SHARE
from screening.imaging.photograph import Floats, Pixels
from screening.imaging.window import Window, cut
from screening.training.examples import Sample
from screening.training.transforms.base import RandomFundusTransform, axes, channel_first, colour


class RandFieldd(RandomFundusTransform):
    """Turn, mirror and reframe. `disc` becomes x, y and diameter in the thumbnail's frame, and `visible` is added."""

    def __init__(self, keys: str, size: int, degrees: float) -> None:
        super().__init__(keys)
        self.size, self.degrees = size, degrees

    def changes(self, sample: Sample) -> Sample:
        held, (x, y, diameter), right_eye = sample["image"], sample["disc"], sample["right_eye"]
        side = len(held)
        turn = self.R.uniform(-self.degrees, self.degrees) * (0.3 if sample["is_crop"] else 1)
        matrix = np.array(cv2.getRotationMatrix2D((side / 2, side / 2), turn, 1))
        if self.chance(0.5):
            matrix[0], right_eye = (0, 0, side - 1) - matrix[0], 1 - right_eye
        turned = np.asarray(cv2.warpAffine(held, matrix, (side, side), borderMode=cv2.BORDER_REPLICATE), np.uint8)
        centre = matrix @ (x, y, 1)

        usual = diameter if math.isfinite(diameter) else side / 7
        window, aperture = self._frame(Window(centre[0], centre[1], usual), side, sample["is_crop"])
        image = channel_first(cut(turned, window, self.size, black_outside=True)) * aperture
        place = window.from_picture(centre)
        column, row = ((place + 1) * self.size / 2).astype(int)
        visible = bool(np.abs(place).max() < 1 and aperture[row, column] > 0.5)
        return {
            "image": image,
            "disc": np.array([*place, 2 * diameter / window.side], np.float32),
            "visible": float(visible),
            "fundus": 1.0,
            "right_eye": right_eye if visible else math.nan,
        }

    def _frame(self, disc: Window, side: int, is_crop: bool) -> tuple[Window, Floats]:
        """The thumbnail's window, and which of its pixels the camera sees."""
        x, y = axes(self.size)
        height = 1 if self.chance(0.6) else self.R.uniform(0.65, 1)
        box = np.maximum(np.abs(x), np.abs(y) / height)
        if is_crop or self.chance(0.12):
            width = self.R.uniform(1.05, 2.2) if is_crop else self.R.uniform(1.3, 4.5)
            shift = self.R.uniform(-1, 1, 2) * min(width - 1, 1.5) / 5 * disc.side
            share = 1 if self.chance(0.25) else CROP_SHARE
            window = Window(disc.x + shift[0], disc.y + shift[1], min(width * disc.side, side) / share)
            return window, (np.maximum(np.abs(x), np.abs(y) / max(height, 0.9)) <= share).astype(np.float32)
        if self.chance(0.5):
            centre = side / 2 + self.R.normal(0, side / 40, 2)
            return Window(centre[0], centre[1], side * self.log_uniform(0.92, 1.4)), (box <= 1).astype(np.float32)
        width = side * self.R.uniform(0.45, 0.85)
        aim = np.array([disc.x, disc.y]) + self.R.normal(0, width / 8, 2)
        room = (side - width) / 2 + side / 10
        centre = (aim if self.chance(0.55) else self.R.uniform(0, side, 2)).clip(side / 2 - room, side / 2 + room)
        seen = (box <= 1) & (np.hypot(x, y) <= (1 if self.chance(0.8) else 1.5))
        return Window(centre[0], centre[1], width), seen.astype(np.float32)


@cache
def _other_pictures() -> list[Pixels]:
    """Public-domain and CC0 pictures from scikit-image's wheel."""
    names = (
        "astronaut",
        "brick",
        "coffee",
        "coins",
        "gravel",
        "hubble_deep_field",
        "immunohistochemistry",
        "moon",
        "text",
    )
    pictures = [getattr(skimage.data, name)() for name in names]
    return [picture if picture.ndim == 3 else np.dstack([picture] * 3) for picture in pictures]


class RandNotFundusd(RandomFundusTransform):
    """Replace the thumbnail with another subject, often given a fundus's colour, round field or bright spot."""

    def changes(self, sample: Sample) -> Sample:
        size, pictures = sample["image"].shape[-1], _other_pictures()
        if self.chance(0.65):
            picture = pictures[self.R.randint(len(pictures))]
            side = min(picture.shape[:2]) * self.R.uniform(0.3, 1)
            y, x = (self.R.uniform(side / 2, length - side / 2) for length in picture.shape[:2])
            image = channel_first(np.rot90(cut(picture, Window(x, y, side), size), self.R.randint(4)))
        else:
            cells = int(self.log_uniform(1, size))
            texture = [cv2.resize(self.R.rand(cells, cells).astype(np.float32), (size, size)) for _ in range(3)]
            image = 0.6 + self.log_uniform(0.01, 1) * (np.stack(texture) - 0.6)
        if self.chance(0.5):
            image = image.mean(0) * colour([1.2, self.R.uniform(0.35, 0.8), self.R.uniform(0.05, 0.5)])
        if self.chance(0.35):
            spot = np.clip((self.R.uniform(0.1, 0.25) - self.distance(size, 0.6)) * self.log_uniform(8, 60), 0, 1)
            image = image + spot * colour([0.4, 0.4, 0.3])
        x, y = axes(size)
        if self.chance(0.45):
            image = image * (np.hypot(x, y) <= 1)
        elif self.chance(0.6):
            share = CROP_SHARE if self.chance(0.4) else 1
            image = image * ((np.abs(x) <= share) & (np.abs(y) <= share * self.R.uniform(0.6, 1.1)))
        return {"image": image.clip(0, 1).astype(np.float32), "visible": 0.0, "fundus": 0.0, "right_eye": math.nan}
