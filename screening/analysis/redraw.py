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

MIN_DISC_PIXELS = 16
MIN_CUP = 0.05
MAX_OVERHANG = 0.1
"""Both in disc diameters."""


def redraw(networks: Networks, pixels: Pixels, outlines: Floats | None, clicks: Floats) -> Floats:
    """New (2, points, 2) outlines of disc and cup, in the pixels of an upright picture.

    `clicks` is (2, 4, 2), and NaN for a structure that keeps its present outline. The level set finds the shape
    between the points, which the outline passes through unless the cup would leave the disc there.
    """
    clicked = np.array([np.isfinite(points).all() for points in clicks])
    if (np.isfinite(clicks).any(axis=(1, 2)) != clicked).any() or (outlines is None and not clicked.all()):
        raise UsageError("An outline needs all four points: top, bottom, left and right.")
    given = [clicks[i] if outlines is None or clicked[i] else outlines[i] for i in range(2)]
    disc = Window.around(given[0])
    _check(pixels, disc, given, clicked)

    drawn = _evolve(networks, pixels, disc.scaled(SPAN), clicks)
    new_disc, new_cup = (pass_through(drawn[i], given[i]) if clicked[i] else given[i] for i in range(2))
    return np.stack([new_disc, _inside(new_cup, new_disc)])


def pass_through(outline: Floats, clicks: Floats) -> Floats:
    """Bend an outline so that it passes through four extreme points, and is exactly as wide and high as they are."""
    middle, offsets = centre(clicks), clicks - centre(clicks)
    stretched = (outline - centre(outline)) * extent(clicks) / extent(outline)
    bearings = np.arctan2(offsets[:, 1], offsets[:, 0])
    order = np.argsort(bearings)
    # A quarter of the new points lie between each click and the next, so that every click is one of them.
    steps = np.arange(len(outline)) / (len(outline) / 4)
    angles = np.interp(steps, range(5), [*bearings[order], bearings.min() + 2 * np.pi])
    rays = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    radii = reach(stretched, np.zeros(2), rays)
    misses = np.linalg.norm(offsets[order], axis=1) - np.interp(range(4), steps, radii)
    eased = steps - np.sin(2 * np.pi * steps) / (2 * np.pi)
    bent = middle + rays * (radii + np.interp(eased, range(4), misses, period=4)).clip(0)[:, None]
    return bent.clip(clicks.min(axis=0), clicks.max(axis=0))


def _check(pixels: Pixels, disc: Window, given: list[Floats], clicked: np.ndarray) -> None:
    points = np.concatenate([given[i] for i in np.flatnonzero(clicked)] or [np.zeros((1, 2))])
    size = pixels.shape[1::-1]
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


def _inside(cup: Floats, disc: Floats) -> Floats:
    origin = centre(disc)
    distance = np.linalg.norm(cup - origin, axis=1, keepdims=True).clip(1e-9)
    directions = (cup - origin) / distance
    return origin + directions * np.minimum(distance, reach(disc, origin, directions)[:, None])
