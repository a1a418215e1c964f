"""Small training pictures, cut once and held in memory: fields for the detector, and disc crops."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from screening.analysis.measure import vertical_ratio
from screening.analysis.runner import LocalRunner
from screening.analysis.segment import SPAN
from screening.analysis.transforms import CropDiscd, DeepLevelSetd, DetectDiscd, PolarRFCNetd
from screening.imaging.outlines import fill_outline
from screening.imaging.photograph import Floats
from screening.imaging.window import Window, cut, field_of_view, whole_picture
from screening.networks.shapes import ScoreShape
from screening.networks.weights import Networks
from screening.progress import progress_bar
from screening.results import Eye, View
from screening.training.labels import Labelled, load_labelled
from screening.training.manifest import Row

HELD_MARGIN = 1.25
"""A held crop is this many times as wide as the network's, to leave room for shifts."""

Sample = dict[str, Any]
"""What the transforms pass along. An unknown label is NaN."""


@dataclass(frozen=True)
class Teacher:
    """The model so far. It finds the disc in rows that do not outline it, and labels them for self-training."""

    networks: Networks
    weight: float
    """Of its outlines, where an expert's is 1. At 0 the level set is not asked, and need not be trained yet."""


@dataclass(frozen=True, eq=False)
class _Guess:
    """What the teacher makes of a picture without a mask."""

    disc: Window
    outlines: Floats | None
    right_eye: float


def field_examples(rows: Sequence[Row], size: int, teacher: Teacher | None) -> list[tuple[Row, Sample]]:
    """Whole fields for the detector. `disc` is x, y and diameter in the held picture's pixels."""
    examples, held = [], 2 * size
    with progress_bar("Reading fields", len(rows)) as advance:
        for row in rows:
            advance(1)
            labelled = load_labelled(row)
            guess = None if labelled.window else _guess(labelled, teacher)
            disc, centre = guess.disc if guess else labelled.window, labelled.centre
            if centre is None:
                if disc is None:
                    continue
                centre = np.array([disc.x, disc.y])
            pixels = labelled.photograph.pixels
            field = whole_picture(pixels) if row.view == View.CROP else field_of_view(pixels)
            x, y = field.to_cut(centre, held)
            sample = {
                "image": cut(pixels, field, held, black_outside=True),
                "disc": (x, y, disc.side * held / field.side if disc else math.nan),
                "is_crop": row.view == View.CROP,
                "right_eye": _right_eye(labelled, guess),
            }
            examples.append((row, sample))
    return examples


def disc_examples(rows: Sequence[Row], size: int, teacher: Teacher | None) -> list[tuple[Row, Sample]]:
    """Disc crops for the outlines. `label` holds disc and cup, and `trust` their weights in the loss."""
    examples, held = [], size * 3 // 2
    with progress_bar("Reading discs", len(rows)) as advance:
        for row in rows:
            advance(1)
            labelled = load_labelled(row)
            guess = None if labelled.window else _guess(labelled, teacher)
            if not (disc := labelled.window or (guess and guess.disc)):
                continue
            pixels, window = labelled.photograph.pixels, disc.scaled(HELD_MARGIN * SPAN)
            if teacher and guess and guess.outlines is not None:
                outlines = window.to_cut(guess.outlines, held)
                label = np.dstack([fill_outline(outline, (held, held)) for outline in outlines]) * np.uint8(255)
                trust = [teacher.weight, teacher.weight * _fits_diagnosis(guess.outlines, row.glaucoma)]
            else:
                label = cut(labelled.upright_masks(), window, held, black_outside=True)
                trust = [labelled.disc is not None, labelled.cup is not None]
            sample = {
                "image": cut(pixels, window, held),
                "label": label,
                "trust": np.array(trust, np.float32),
                "vcdr": row.vcdr if row.vcdr is not None and labelled.cup is None else math.nan,
                "glaucoma": math.nan if row.glaucoma is None else float(row.glaucoma),
                "right_eye": _right_eye(labelled, guess),
                "sharp": labelled.cup is not None,
            }
            if row.view == View.PHOTOGRAPH:
                sample["elsewhere"] = cut(pixels, _away_from(window, field_of_view(pixels), row.line), size)
            examples.append((row, sample))
    return examples


def score_examples(rows: Sequence[Row], shape: ScoreShape, teacher: Teacher) -> list[tuple[Row, Sample]]:
    """Crops of the diagnosed rows for the score network. `vcdr` is the label's, or else the teacher's."""
    examples, rows = [], [row for row in rows if row.glaucoma is not None]
    with progress_bar("Reading discs", len(rows)) as advance:
        for row in rows:
            advance(1)
            labelled = load_labelled(row)
            disc, vcdr = labelled.window, labelled.vcdr
            if labelled.cup is None and (guess := _guess(labelled, teacher)) and guess.outlines is not None:
                disc, vcdr = disc or guess.disc, vertical_ratio(guess.outlines) if vcdr is None else vcdr
            if disc:
                image = cut(labelled.photograph.pixels, disc.scaled(HELD_MARGIN * shape.span), round(1.4 * shape.size))
                examples.append(
                    (row, {"image": image, "glaucoma": row.glaucoma, "vcdr": math.nan if vcdr is None else vcdr})
                )
    return examples


def _guess(labelled: Labelled, teacher: Teacher | None) -> _Guess | None:
    if teacher is None:
        return None
    run = LocalRunner(teacher.networks)
    sample = DetectDiscd(run)({"image": labelled.photograph, "view": labelled.row.view})
    found, known = sample["detection"], labelled.centre
    if found.confidence < 0.5 or (known is not None and np.abs(found.disc.from_picture(known)).max() > 1):
        return None
    crop = CropDiscd(run.shapes.level_set.size)
    sample = PolarRFCNetd(run)(crop(sample))
    if not teacher.weight:
        return _Guess(sample["disc"], None, found.right_eye)
    sample = DeepLevelSetd(run)(crop(sample))
    drawn = sample["segmentation"]
    return _Guess(sample["disc"], drawn.outlines, found.right_eye + drawn.right_eye)


def _fits_diagnosis(outlines: Floats, glaucoma: bool | None) -> bool:
    """Whether a teacher's cup suits the diagnosis. One that does not is probably its mistake."""
    return glaucoma is None or (vertical_ratio(outlines) >= 0.58 if glaucoma else vertical_ratio(outlines) <= 0.65)


def _right_eye(labelled: Labelled, guess: _Guess | None) -> float:
    if labelled.eye:
        return float(labelled.eye == Eye.RIGHT)
    return float(guess.right_eye > 0) if guess and abs(guess.right_eye) > 3 else math.nan


def _away_from(window: Window, field: Window, seed: int) -> Window:
    """A window of the same size on retina without a disc, towards the middle of the field."""
    angle = math.atan2(field.y - window.y, field.x - window.x) + np.random.default_rng(seed).uniform(-1.2, 1.2)
    return Window(window.x + window.side * math.cos(angle), window.y + window.side * math.sin(angle), 0.8 * window.side)
