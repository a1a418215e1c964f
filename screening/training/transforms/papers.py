"""The papers' crops, which are taken from the true mask, and the level set's fourth channel."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import cv2
import numpy as np
from monai.transforms.transform import MapTransform

from screening.errors import UsageError
from screening.imaging.extremes import confidence_map, point_map
from screening.imaging.outlines import centre, extent
from screening.imaging.photograph import Floats
from screening.imaging.window import Window, cut
from screening.training.examples import Sample
from screening.training.labels import Labelled
from screening.training.papers.truth import true_points
from screening.training.transforms.base import RandomFundusTransform, axes, channel_first
from screening.training.transforms.disc import remap, resize_cup


class PaperCrop(RandomFundusTransform):
    """The first transform of a paper's chain. It also says what to hold in memory, and which crop is scored."""

    @abstractmethod
    def hold(self, labelled: Labelled) -> list[Sample]:
        """The samples to hold, whose `label`s together are disc and cup. `box` is two corners of the scored crop."""

    @abstractmethod
    def scored(self, held: Sample) -> Sample:
        """The crop that is scored, which has no random changes."""


class RandMultiSizeCropd(PaperCrop):
    """A square around the true disc centre, with one of `sides` in the stored photograph's pixels.

    The other arguments augment it as in RandDiscCropd, which the paper's best network does without.
    """

    def __init__(
        self,
        keys: str,
        size: int,
        sides: Sequence[float],
        scored_side: float,
        mirror: bool = False,
        shift: float = 0,
        degrees: float = 0,
        cup_prob: float = 0,
        cup_range: float = 1,
    ) -> None:
        super().__init__(keys)
        if not sides or min(size, scored_side, *sides) <= 0:
            raise ValueError("the size and the sides must be positive")
        self.size, self.sides, self.scored_side = size, sides, scored_side
        self.mirror, self.shift, self.degrees = mirror, shift, degrees
        self.cup_prob, self.cup_range = cup_prob, cup_range
        # Held at the scored crop's resolution and on its grid, and wide enough for the largest crop to turn.
        self.held_size = size + 2 * math.ceil(size * (math.sqrt(2) * max(*sides, scored_side) / scored_side - 1) / 2)

    def hold(self, labelled: Labelled) -> list[Sample]:
        photograph, disc = labelled.photograph, Window.around(true_points(labelled)[0])
        scale = math.sqrt(abs(np.linalg.det(photograph.to_stored[:, :2])))
        if disc.side * scale >= self.scored_side:
            raise UsageError(f"{labelled.row.place}: the disc does not fit into the recipe's `scored_side`.")
        crop = Window(disc.x, disc.y, self.scored_side / scale)
        window = crop.scaled(self.held_size / self.size)
        image, label = (cut(p, window, self.held_size, True) for p in (photograph.pixels, labelled.upright_masks()))
        box = crop.to_picture(np.array([[-1, -1], [1, 1]]))
        return [{"image": image, "label": label, "box": box, "diameter": disc.side * scale}]

    def scored(self, held: Sample) -> Sample:
        x, y = np.broadcast_arrays(*axes(self.size))
        return held | self._cut(held, *(axis * self.scored_side / 2 / held["diameter"] for axis in (x, y)))

    def changes(self, sample: Sample) -> Sample:
        random, (across, down) = self.R, axes(self.size)
        half = random.choice(self.sides) / 2 / sample["diameter"]
        turn = math.radians(random.uniform(-self.degrees, self.degrees))
        across = -across if self.mirror and self.chance(0.5) else across
        x = half * (math.cos(turn) * across - math.sin(turn) * down) + random.normal(0, self.shift)
        y = half * (math.sin(turn) * across + math.cos(turn) * down) + random.normal(0, self.shift)
        if self.chance(self.cup_prob):
            x, y = resize_cup(x, y, random.uniform(-1, 1) * math.log(self.cup_range), random)
        return self._cut(sample, x, y)

    def _cut(self, held: Sample, x: Floats, y: Floats) -> Sample:
        span = self.scored_side * self.held_size / self.size / held["diameter"]
        return {key: remap(held[key], x, y, cv2.BORDER_CONSTANT, span) for key in ("image", "label")}


class RandBoxCropd(PaperCrop):
    """One structure's true box, stretched to a square. `points` are its extreme points in the crop's pixels.

    The box grows on each side by `margin` stored pixels and by `share` of its own size. In training each point is off
    by up to `jitter` of the crop's pixels, and `mirror` flips and transposes the crop.
    """

    def __init__(
        self, keys: str, size: int, margin: float = 0, share: float = 0, jitter: float = 0, mirror: bool = False
    ) -> None:
        super().__init__(keys)
        if min(margin, share) < 0 or not (margin or share):
            raise ValueError("it needs a positive `margin` or `share`")
        self.size, self.margin, self.share, self.jitter, self.mirror = size, margin, share, jitter, mirror

    def hold(self, labelled: Labelled) -> list[Sample]:
        photograph, masks, samples = labelled.photograph, labelled.upright_masks(), []
        for channel, points in enumerate(true_points(labelled)):
            stored = photograph.stored_points(points)
            half = extent(stored) * (0.5 + self.share) + self.margin
            box = np.sort(photograph.upright_points(centre(stored) + np.array([-half, half])), axis=0)
            sample = {"box": box, "points": (points - box[0]) / extent(box) * self.size - 0.5}
            samples.append(sample | {"image": self._cut(photograph.pixels, box)})
            samples[-1]["label"] = self._cut(masks, box)[..., channel : channel + 1].copy()
        return samples

    def scored(self, held: Sample) -> Sample:
        return held | {key: channel_first(held[key]) for key in ("image", "label")}

    def changes(self, sample: Sample) -> Sample:
        crop = self.scored(sample)
        pictures, points = [crop["image"], crop["label"]], crop["points"].copy()
        for axis in (0, 1):
            if self.mirror and self.chance(0.5):
                pictures = [np.flip(picture, 2 - axis) for picture in pictures]
                points[:, axis] = self.size - 1 - points[:, axis]
        if self.mirror and self.chance(0.5):
            pictures, points = [picture.swapaxes(1, 2) for picture in pictures], points[:, ::-1]
        image, label = map(np.ascontiguousarray, pictures)
        return {"image": image, "label": label, "points": points + self.R.uniform(-self.jitter, self.jitter, (4, 2))}

    def _cut(self, pixels: np.ndarray, box: Floats) -> np.ndarray:
        x, y = centre(box)
        square = cut(pixels, Window(x, y, extent(box).max()), self.size, black_outside=True)
        steps = extent(box) / extent(box).max()
        matrix = np.column_stack([np.diag(steps), (1 - steps) * (self.size - 1) / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(square, matrix, (self.size, self.size), flags=flags, borderMode=cv2.BORDER_REPLICATE)


class GuideChanneld(MapTransform):
    """Appends the sum of the confidence map and of Gaussians on the extreme points, `width` pixels at half height."""

    def __init__(self, keys: str, width: float) -> None:
        super().__init__(keys)
        self.width = width

    def __call__(self, data: Sample) -> Sample:
        image, points = np.asarray(data["image"]), data["points"]
        grid = np.indices(image.shape[1:], np.float32).T
        confidence = confidence_map(points, grid)
        guide = point_map(points, grid, self.width) + (confidence - confidence.min()) / np.ptp(confidence)
        return {**data, "image": np.concatenate([image, guide[None]], dtype=np.float32)}
