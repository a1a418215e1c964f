"""A reader's points and sides as the page sends them, and the draft that they make of a study."""

import hashlib
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from screening.analysis.measure import measure
from screening.errors import UsageError
from screening.imaging.photograph import Photograph
from screening.imaging.pictures import Pictures
from screening.outcome import signing
from screening.outcome.record import Correction, StudyImage
from screening.outcome.signature import is_photograph
from screening.outcome.signing import Draft
from screening.results import Eye, Measures
from screening.review.scene import Points, on_overview, pictures_of, pixels_of
from screening.review.station import Redraw

_HALF_WIDTH = 0.15
"""Of the vCDR's interval on a photograph that the model could not measure: about how far two graders differ."""
_Coordinate = Annotated[float, Field(gt=-1e6, lt=1e6)]
_Extremes = Annotated[tuple[tuple[_Coordinate, _Coordinate], ...], Field(min_length=4, max_length=4)]


class Edit(BaseModel, frozen=True):
    """What a reader has set on one photograph. The points are extreme points, in its overview's pixels."""

    disc: _Extremes | None = None
    cup: _Extremes | None = None
    side: Eye | None = None


def key_of(image: StudyImage) -> str:
    """Name a photograph for the page. Some cameras build UIDs from the patient's ID, so the UID is hashed."""
    return hashlib.sha256(ascii(image.subject).encode()).hexdigest()[:12]


def is_editable(image: StudyImage) -> bool:
    return is_photograph(image) and image.finding.pictures is not None


def edits_of(draft: Draft) -> dict[str, Edit]:
    """An edit for each photograph that can have one."""
    edits = {}
    for image in draft.record.images:
        if is_editable(image) and (pictures := pictures_of(image)):
            correction = draft.corrections.get(image.subject)
            disc, cup = (
                (each and on_overview(each, pictures) for each in correction.clicks) if correction else (None, None)
            )
            edits[key_of(image)] = Edit(disc=disc, cup=cup, side=draft.sides.get(image.subject))
    return edits


def with_edits(draft: Draft, edits: Mapping[str, Edit], redraw: Redraw) -> Draft:
    """The draft with these edits in place of its own. Outlines whose points are unchanged are not drawn again."""
    before, corrections, sides = edits_of(draft), {}, {}
    for image in draft.record.images:
        old, pictures = before.get(key_of(image)), pictures_of(image)
        if not (old and pictures):
            continue
        new = edits.get(key_of(image), old)
        if new.side:
            sides[image.subject] = new.side
        if new.disc or new.cup:
            unchanged = (new.disc, new.cup) == (old.disc, old.cup)
            kept = draft.corrections[image.subject] if unchanged else None
            corrections[image.subject] = kept or _correct(redraw, pictures, image.result.measures, (new.disc, new.cup))
    return signing.draft(draft.record, draft.standing, corrections, sides)


@lru_cache(maxsize=32)
def _correct(
    redraw: Redraw, pictures: Pictures, automatic: Measures | None, clicks: tuple[Points | None, Points | None]
) -> Correction:
    """Redraw from the automatic outlines, so that the same points give the same result in whatever order they came."""
    if not (automatic or all(clicks)):
        raise UsageError("This photograph has no outlines yet. Click both the disc and the cup.")
    to_stored = pictures.overview.to_stored
    points = np.array([each or np.full((4, 2), np.nan) for each in clicks]) @ to_stored[:, :2].T + to_stored[:, 2]
    picture = (
        pictures.disc
        if pictures.disc and pictures.disc.shows(points[np.isfinite(points).all(axis=2)])
        else pictures.overview
    )
    photograph = Photograph(pixels_of(picture), picture.size, picture.to_stored)
    old = picture.points(np.array([automatic.disc, automatic.cup])) if automatic else None
    outlines = redraw(photograph.pixels, old, picture.points(points))
    half_width = max(abs(end - automatic.vcdr) for end in automatic.vcdr_interval) if automatic else _HALF_WIDTH
    disc, cup = (each and tuple(map(tuple, stored.tolist())) for each, stored in zip(clicks, points, strict=True))
    return Correction((disc, cup), measure(photograph, outlines, half_width, 0))
