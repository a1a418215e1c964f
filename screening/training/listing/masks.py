"""Masks of other encodings, as a manifest wants them."""

from pathlib import Path

import numpy as np
from PIL import Image

from screening.errors import UsageError
from screening.imaging.outlines import BACKGROUND, CUP, RIM
from screening.imaging.photograph import Pixels

EXPERTS = 4
Levels = tuple[int, int, int]
"""A mask's values in the cup, on the rim and around the disc."""


def relevelled(path: Path, levels: Levels) -> Pixels:
    """Convert a mask that has other values. A palette picture's values are its indices."""
    values = _values(path)
    if others := sorted(set(np.unique(values).tolist()) - set(levels)):
        raise UsageError(f"The mask has the value {others[0]}, which --levels does not name.")
    return np.select([values == levels[0], values == levels[1]], [CUP, RIM], BACKGROUND).astype(np.uint8)


def agreed(disc_map: Path, cup_map: Path, experts: int) -> Pixels:
    """Make a mask where so many experts agree, from soft maps that run from 0 for none to 255 for all four."""
    disc, cup = (_values(path, "L") * np.float32(EXPERTS / 255) for path in (disc_map, cup_map))
    if disc.shape != cup.shape:
        raise UsageError("The soft maps of disc and cup differ in size.")
    if any((np.abs(votes - votes.round()) > 0.1).mean() > 0.002 for votes in (disc, cup)):
        raise UsageError("A soft map must hold only 0, 64, 128, 191 and 255.")
    return np.select([disc.round() < experts, cup.round() < experts], [BACKGROUND, RIM], CUP).astype(np.uint8)


def _values(path: Path, mode: str | None = None) -> np.ndarray:
    try:
        with Image.open(path) as picture:
            return np.asarray(picture.convert("L") if mode or len(picture.getbands()) > 1 else picture)
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise UsageError("The mask is not a readable picture.") from error
