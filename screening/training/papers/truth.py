"""What the papers' protocols take from the experts' masks."""

import logging
from collections.abc import Sequence

import numpy as np

from screening.errors import UsageError
from screening.imaging.extremes import extremes_of
from screening.imaging.photograph import Floats
from screening.training.labels import Labelled, Mask
from screening.training.manifest import Row

logger = logging.getLogger(__name__)


def with_masks(rows: Sequence[Row], split: str | None) -> list[Row]:
    """The rows of a split, or of all, that outline disc and cup."""
    rows = [row for row in rows if split in (None, row.split)]
    usable = [row for row in rows if row.mask]
    if not usable:
        raise UsageError(f"No row{f' in the split {split!r}' if split else ''} has a `mask`, which a paper needs.")
    if len(usable) < len(rows):
        logger.warning("%d rows have no `mask`, and are left out.", len(rows) - len(usable))
    return usable


def true_masks(labelled: Labelled) -> tuple[Mask, Mask]:
    if labelled.disc is None or labelled.cup is None or not labelled.cup.any():
        raise UsageError(f"{labelled.row.place}: a paper's recipe needs a mask with a cup.")
    return labelled.disc, labelled.cup


def true_points(labelled: Labelled) -> Floats:
    """The extreme points of disc and cup, (2, 4, 2), in upright pixels."""
    turned = [labelled.photograph.upright_points(extremes_of(mask)) for mask in true_masks(labelled)]
    return np.stack([points[[*points.argmin(0), *points.argmax(0)]] for points in turned])
