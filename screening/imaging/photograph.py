"""A decoded photograph that knows its place in the stored one."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from screening.results import Eye

Pixels = NDArray[np.uint8]
Floats = NDArray[np.floating]


@dataclass(frozen=True, eq=False)
class Photograph:
    """One frame, ready for analysis."""

    pixels: Pixels
    """Rows by columns by RGB: upright, with square pixels, and possibly smaller than stored."""
    stored_size: tuple[int, int]
    """Width and height of the photograph as it is stored."""
    to_stored: Floats = field(default_factory=lambda: np.eye(2, 3))
    """The 2 by 3 affine map from (x, y) in `pixels` to the stored photograph; pixel centres are whole numbers."""
    eye: Eye | None = None
    frame: int = 1
    camera: str | None = None
    """Its name, where the header gives one. A model may have thresholds of its own for it."""

    @classmethod
    def from_array(cls, pixels: Pixels, eye: Eye | None = None) -> "Photograph":
        """Wrap an upright 8-bit RGB array."""
        if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3:
            raise ValueError("A photograph must be an 8-bit array of rows by columns by RGB.")
        return cls(pixels, (pixels.shape[1], pixels.shape[0]), eye=eye)

    def stored_points(self, points: Floats) -> Floats:
        """Map (x, y) points from `pixels` to the stored photograph."""
        return points @ self.to_stored[:, :2].T + self.to_stored[:, 2]

    def upright_points(self, points: Floats) -> Floats:
        """Map (x, y) points from the stored photograph to `pixels`."""
        return (points - self.to_stored[:, 2]) @ np.linalg.inv(self.to_stored[:, :2]).T


def brightest_channel(colours: np.ndarray) -> np.ndarray:
    """Each pixel's largest value of red, green and blue. NumPy's `max` over so short an axis is far slower."""
    red, green, blue = np.moveaxis(colours, 2, 0)
    return np.maximum(np.maximum(red, green), blue)
