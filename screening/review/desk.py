"""What a reader can do with a study: have outlines redrawn, see what the rules make of them, and sign."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO

import numpy as np
from flask import current_app
from PIL import Image

from screening.analysis.measure import measure
from screening.delivery.assessing import sign_study
from screening.delivery.drawing import draw_report
from screening.errors import UsageError
from screening.imaging.photograph import Floats, Photograph, Pixels
from screening.imaging.pictures import Picture, Pictures
from screening.outcome.assess import assess
from screening.outcome.record import Correction, ModelProvenance, StudyRecord
from screening.outcome.signing import Draft, draft
from screening.results import Measures, Outline, StudyOutcome
from screening.settings.site import Settings
from screening.store.assessments import load_assessment
from screening.store.database import Database
from screening.store.readers import Reader
from screening.store.tables import now

Redraw = Callable[[Pixels, Floats, Floats], Floats]
"""From a picture, its outlines and clicks to new outlines: `analysis.redraw.redraw` with its networks."""
Clicks = tuple[Outline | None, Outline | None]
"""The four extreme points of disc and cup on the disc's enlargement; None for one that is left alone."""


@dataclass(frozen=True)
class Desk:
    settings: Settings
    database: Database
    judge: ModelProvenance
    redraw: Redraw

    def draft(self, record: StudyRecord, changes: Mapping[int, Clicks]) -> Draft:
        """The last review's corrections, with `changes` to the photographs at those places in the record."""
        measured = {image.subject for image in record.images if image.finding.result.measures}
        signed = record.review.corrections if record.review else {}
        corrections = {subject: correction for subject, correction in signed.items() if subject in measured}
        for place, clicks in changes.items():
            finding = record.images[place].finding if 0 <= place < len(record.images) else None
            disc = Pictures.from_bytes(finding.pictures).disc if finding and finding.pictures else None
            if not (finding and disc and finding.result.measures):
                raise UsageError("Only a measured photograph has outlines to correct.")
            corrections.pop(record.images[place].subject, None)
            if any(clicks):
                corrections[record.images[place].subject] = _correct(self.redraw, disc, finding.result.measures, clicks)
        with self.database.reading() as connection:
            standing = load_assessment(connection, record.id)
        return draft(record, standing or assess(record, self.settings.referral, self.judge, now()), corrections)

    def sign(self, draft: Draft, reader: Reader, outcome: StudyOutcome, note: str, acknowledge: bool) -> None:
        review = draft.review(reader.name, outcome, note, now(), reader_id=reader.stable_id)
        sign_study(self.database, self.settings, draft, review, reader.login, acknowledge)
        with suppress(UsageError):
            draw_report(self.database, self.settings, draft.record.id)


def desk() -> Desk:
    return current_app.extensions["desk"]


@lru_cache(maxsize=32)
def _correct(redraw: Redraw, picture: Picture, automatic: Measures, clicks: Clicks) -> Correction:
    """Always from the automatic outlines, so that the same clicks give the same result in whatever order they came."""
    pixels = np.array(Image.open(BytesIO(picture.jpeg)).convert("RGB"))
    enlargement = Photograph(pixels, picture.size, picture.to_stored)
    points = np.array([each or np.full((4, 2), np.nan) for each in clicks])
    outlines = redraw(pixels, picture.points(np.array([automatic.disc, automatic.cup])), points)
    half_width = max(abs(end - automatic.vcdr) for end in automatic.vcdr_interval)
    disc, cup = (each and tuple(map(tuple, enlargement.stored_points(np.array(each)).tolist())) for each in clicks)
    return Correction((disc, cup), measure(enlargement, outlines, half_width, automatic.glaucoma_score))
