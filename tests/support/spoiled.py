"""Photographs spoiled as they are in a clinic. Written apart from the training transforms, so as to test them."""

import cv2
import numpy as np

EDGES = ("black", "noisy", "border")
"""The field ends in black, in a dark noisy grey, or at the picture's straight border."""


def spoiled(pixels, x, y, diameter):
    """By name, each spoiled around the disc at (x, y)."""
    rows, columns = np.indices(pixels.shape[:2], dtype=np.float32)
    across, down = (columns - x) / diameter, (rows - y) / diameter
    distance = np.hypot(across, down)
    noise = np.random.default_rng(0).normal(0, 2, pixels.shape).astype(np.float32)
    around = np.median(pixels[(distance > 0.9) & (distance < 1.1)], axis=0)

    def blend(colour, opacity):
        return pixels + np.clip(opacity, 0, 1)[..., None] * (np.float32(colour) - pixels)

    def defocus(sigma):
        small = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma * diameter / 2), pixels.shape[1::-1])

    streak = np.eye(int(diameter * 0.3), dtype=np.float32)
    on_left = x < pixels.shape[1] / 2
    pictures = {
        "blurred": defocus(0.06),
        "blurred and noisy": defocus(0.08) + noise,
        "very blurred": defocus(0.25),
        "moved": cv2.filter2D(pixels, -1, streak / len(streak)),
        "dark": pixels * 0.12,
        "overexposed": pixels * 3.0 + 110,
        "glare": pixels + 300 * np.exp(-((distance / 0.9) ** 2))[..., None],
        "white spot": blend((255, 255, 255), (0.8 - distance) * 20),
        "eyelid": blend((150, 95, 75), (0.05 - down + 0.03 * across**2) * 15),
        "shadow": blend((4, 2, 2), (0.5 - down) * 3),
        "painted over": blend(around, (0.9 - distance) * 6),
        "cut by the picture": pixels[:, int(x) :] if on_left else pixels[:, : int(x)],
        "cut by the field": blend((0, 0, 0), (-across if on_left else across) * 50 + 8),
        "macula only": pixels[:, int(x + diameter) :] if on_left else pixels[:, : int(x - diameter)],
    }
    return {name: np.clip(picture, 0, 255).astype(np.uint8) for name, picture in pictures.items()}


def cut_off(pixels, disc, side, lost, by):
    """The picture without a share of its disc's width or height, lost to one of EDGES, a "lid" or a "shadow"."""
    (left, top), (right, bottom) = np.min(disc, axis=0), np.max(disc, axis=0)
    rows, columns = np.indices(pixels.shape[:2])
    x, y = (columns - left) / (right - left), (rows - top) / (bottom - top)
    inwards, along = {"left": (x, y), "right": (1 - x, y), "top": (y, x), "bottom": (1 - y, x)}[side]
    if by == "border":
        kept = inwards >= lost
        return pixels[kept.any(axis=1)][:, kept.any(axis=0)]
    depth = 3.5 - np.hypot(inwards - lost - 3.5, along - 0.5)
    noise = np.random.default_rng(0).normal(24, 4, pixels.shape)
    covers = {"black": (0, 0.01), "noisy": (noise, 0.02), "lid": ((150, 95, 75), 0.08), "shadow": (4, 0.3)}
    colour, softness = covers[by]
    seen = np.clip(depth / softness + 0.5, 0, 1)[..., None]
    return (seen * pixels + (1 - seen) * colour).clip(0, 255).astype(np.uint8)
