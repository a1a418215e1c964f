"""A manifest row's picture with what is known of it."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from screening.errors import ScreeningError, UsageError
from screening.imaging.decode import read_photographs
from screening.imaging.outlines import BACKGROUND, CUP, RIM
from screening.imaging.photograph import Floats, Photograph, Pixels
from screening.imaging.window import Window
from screening.results import Eye
from screening.training.manifest import Row

Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Labelled:
    """A row's photograph and masks. Masks are at the stored photograph's size, and the disc includes the cup."""

    row: Row
    photograph: Photograph
    disc: Mask | None
    cup: Mask | None

    def upright_masks(self) -> Pixels:
        """Disc and cup as two channels of 0 to 255 on the photograph's upright pixels; empty where unknown."""
        empty = np.zeros(self.photograph.stored_size[::-1], bool)
        masks = np.dstack([empty if mask is None else mask for mask in (self.disc, self.cup)]) * np.uint8(255)
        size, flags = self.photograph.pixels.shape[1::-1], cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(masks, self.photograph.to_stored, size, flags=flags), np.uint8)

    @property
    def window(self) -> Window | None:
        """The outlined disc, in upright pixels."""
        return None if self.disc is None else Window.around(self.photograph.upright_points(corners(self.disc)))

    @property
    def centre(self) -> Floats | None:
        """The disc's centre, in upright pixels."""
        if window := self.window:
            return np.array([window.x, window.y])
        return self._upright(self.row.disc_x, self.row.disc_y)

    @property
    def eye(self) -> Eye | None:
        """The labelled eye, or else the one shown by the fovea, which lies to the left of a right eye's disc."""
        fovea, disc = self._upright(self.row.fovea_x, self.row.fovea_y), self.centre
        if self.row.eye or fovea is None or disc is None:
            return self.row.eye or self.photograph.eye
        return Eye.RIGHT if fovea[0] < disc[0] else Eye.LEFT

    @property
    def vcdr(self) -> float | None:
        if self.row.vcdr is not None or self.cup is None or self.disc is None:
            return self.row.vcdr
        cup, disc = (np.ptp(self.photograph.upright_points(corners(mask))[:, 1]) for mask in (self.cup, self.disc))
        return float(cup / disc)

    def _upright(self, x: float | None, y: float | None) -> Floats | None:
        return None if x is None or y is None else self.photograph.upright_points(np.array([x, y]))


def corners(mask: Mask) -> Floats:
    """Two opposite corners of the bounding box, on the pixels' outer edges."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    return np.array([[x, y], [x + width, y + height]]) - 0.5


def load_labelled(row: Row) -> Labelled:
    """Read a row's picture and mask. One that cannot be used raises a UsageError that names the row."""
    try:
        photograph = read_photographs(row.image)[0]
        return Labelled(row, photograph, *_read_masks(row, photograph.stored_size))
    except ScreeningError as error:
        raise UsageError(f"{row.place}: {error}") from error


def _read_masks(row: Row, size: tuple[int, int]) -> tuple[Mask | None, Mask | None]:
    if not (path := row.mask or row.disc_mask):
        return None, None
    grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
    if grey is None:
        raise UsageError("The mask is not a readable picture.")
    if grey.shape[::-1] != size:
        raise UsageError(
            f"The mask is {grey.shape[1]} by {grey.shape[0]} pixels and its picture {size[0]} by {size[1]}."
        )
    background = float(np.median(grey[:: len(grey) - 1 or 1, :: grey.shape[1] - 1 or 1]))
    if row.mask:
        levels = np.abs(np.arange(256)[:, None] - (CUP, RIM, BACKGROUND)).min(1) < 16
        disc, cup = grey < (RIM + BACKGROUND) // 2, grey < (CUP + RIM) // 2
        rule = f"The mask must be {CUP} in the cup, {RIM} on the rim and {BACKGROUND} around the disc"
        if levels[grey[::2, ::2]].mean() < 0.98 or (background < 16 and grey.max() < 16):
            raise UsageError(f"{rule}; it has other values.")
        if background < (RIM + BACKGROUND) / 2:
            raise UsageError(f"{rule}; it looks inverted.")
        if disc.any() and np.count_nonzero(cup) > 0.97 * np.count_nonzero(disc):
            raise UsageError(f"{rule}; it has no rim. A mask of the disc alone goes into `disc_mask`.")
        if _encloses(cup, disc):
            raise UsageError(f"{rule}; cup and rim look swapped.")
    else:
        disc, cup = np.abs(grey - np.float32(background)) > np.ptp(grey) / 2, None
    if not disc.any():
        raise UsageError("The mask shows no disc.")
    return disc, cup


def _encloses(cup: Mask, disc: Mask) -> bool:
    """Whether the "cup" holds most of the disc's edge, and lies further out than the rest."""
    x, y, width, height = cv2.boundingRect(disc.view(np.uint8))
    cup, disc = (mask[y : y + height, x : x + width] for mask in (cup, disc))
    distance = np.hypot(*np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height)))
    edge = disc & (distance > 0.9)
    return bool(2 * cup[edge].sum() > edge.sum() and distance[cup].mean() > distance[disc].mean())
