"""A real photograph with a drawn cup, whose true outlines are therefore known."""

import numpy as np
import skimage.data

DISC_X, DISC_Y, DISC_SIZE = 222, 442, 205


def with_cup(width, height):
    """A 1411 by 1000 photograph and its mask. The cup's size is in disc diameters."""
    pixels = skimage.data.retina()[200:1200].astype(np.float32)
    rows, columns = np.indices(pixels.shape[:2])
    across, down = 2 * (columns - DISC_X) / DISC_SIZE, 2 * (rows - DISC_Y) / DISC_SIZE
    disc, cup = np.hypot(across, down), np.hypot(across / width, down / height)
    for distance, colour, opacity in ((disc, (255, 170, 110), 0.85), (cup, (255, 235, 175), 0.8)):
        pixels += (opacity * np.clip((1 - distance) * 12 + 0.5, 0, 1))[..., None] * (colour - pixels)
    return pixels.astype(np.uint8), np.select([cup < 1, disc < 1], [0, 128], 255).astype(np.uint8)
