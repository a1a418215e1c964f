"""Redrawing disc or cup through the four extreme points that a reader gives."""

import numpy as np
import torch

from screening.analysis.batches import as_batch
from screening.analysis.prompts import make_prompt
from screening.analysis.segment import SPAN, polar_radii, run_level_set, run_polar, standardise_crops, unmirror
from screening.errors import UsageError
from screening.imaging.outlines import centre, extent, reach
from screening.imaging.photograph import Floats, Pixels
from screening.imaging.polar import trace
from screening.imaging.window import Window, cut
from screening.networks.weights import Networks

LEEWAY = 0.03
"""How far, in disc diameters, an outline's extreme may lie from its click. Beyond it the reader wins."""
MIN_DISC_PIXELS = 16
MIN_CUP = 0.05
MAX_OVERHANG = 0.1
"""Both in disc diameters."""


def redraw(networks: Networks, pixels: Pixels, outlines: Floats | None, clicks: Floats) -> Floats:
    """New (2, points, 2) outlines of disc and cup, in the pixels of an upright picture.

    `clicks` is (2, 4, 2), and NaN for a structure that keeps its present outline. The cup stays inside the disc.
    """
    clicked = np.array([np.isfinite(points).all() for points in clicks])
    if (np.isfinite(clicks).any(axis=(1, 2)) != clicked).any() or (outlines is None and not clicked.all()):
        raise UsageError("An outline needs all four points: top, bottom, left and right.")
    given = [clicks[i] if outlines is None or clicked[i] else outlines[i] for i in range(2)]
    disc = Window.around(given[0])
    _check(pixels, disc, given, clicked)

    drawn = _evolve(networks, pixels, disc.scaled(SPAN), clicks)
    new_disc, new_cup = (_hold(drawn[i], given[i], LEEWAY * disc.side) if clicked[i] else given[i] for i in range(2))
    return np.stack([new_disc, _inside(new_cup, new_disc)])


def _check(pixels: Pixels, disc: Window, given: list[Floats], clicked: np.ndarray) -> None:
    points, size = (
        np.concatenate([given[i] for i in np.flatnonzero(clicked)] or [np.zeros((1, 2))]),
        pixels.shape[1::-1],
    )
    if ((points < -1) | (points > size)).any():
        raise UsageError("A point lies outside the picture.")
    if extent(given[0]).min() < max(MIN_DISC_PIXELS, disc.side / 2):
        raise UsageError("The disc's points are too close together. Put them at its top, bottom, left and right.")
    if clicked[1] and extent(given[1]).min() < MIN_CUP * disc.side:
        raise UsageError("The cup's points are too close together. Put them at its top, bottom, left and right.")
    outermost = given[1] if clicked[1] else centre(given[1])
    if (np.abs(outermost - centre(given[0])) > extent(given[0]) / 2 + clicked[1] * MAX_OVERHANG * disc.side).any():
        raise UsageError("The cup lies outside the disc. Correct both.")


@torch.inference_mode()
def _evolve(networks: Networks, pixels: Pixels, window: Window, clicks: Floats) -> Floats:
    size = networks.level_set.shape.size
    inputs = standardise_crops(as_batch([cut(pixels, window, size)], networks.device))
    inputs = torch.cat([inputs, inputs.flip(-1)])
    points = window.from_picture(clicks)
    both = torch.tensor(np.stack([points, points * (-1, 1)]), dtype=torch.float32, device=networks.device)
    prompt = make_prompt(polar_radii(run_polar(networks.polar, inputs)), size // 2, both)
    _, _, phi = run_level_set(networks.level_set, inputs, prompt)
    return window.to_picture(trace(unmirror(phi))[0].cpu().double().numpy())


def _hold(outline: Floats, clicks: Floats, leeway: float) -> Floats:
    """Stretch the outline as little as brings each side of its box within `leeway` of the clicks'."""
    low, high = (side(outline, 0).clip(side(clicks, 0) - leeway, side(clicks, 0) + leeway) for side in (np.min, np.max))
    return low + (outline - outline.min(axis=0)) * (high - low).clip(leeway) / extent(outline)


def _inside(cup: Floats, disc: Floats) -> Floats:
    origin = centre(disc)
    distance = np.linalg.norm(cup - origin, axis=1, keepdims=True).clip(1e-9)
    directions = (cup - origin) / distance
    return origin + directions * np.minimum(distance, reach(disc, origin, directions)[:, None])
