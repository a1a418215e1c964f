"""What a reader can do with a study: have outlines redrawn, see what the rules make of them, and sign."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO

import numpy as np
from flask import current_app
from PIL import Image

from screening.analysis.measure import measure
from screening.delivery.issuing import sign_study
from screening.delivery.verdict import Verdict, by_the_rules, decide, with_trends
from screening.errors import UsageError
from screening.imaging.photograph import Floats, Photograph, Pixels
from screening.imaging.pictures import Picture, Pictures
from screening.results import Measures, Outcome, Outline, StudyOutcome
from screening.settings.site import Settings
from screening.store.database import Database
from screening.store.photographs import ModelProvenance, StudyRecord
from screening.store.readers import Reader
from screening.store.reviews import Correction, Review
from screening.store.tables import now

MAX_NOTE = 500
Redraw = Callable[[Pixels, Floats, Floats], Floats]
"""From a picture, its outlines and clicks to new outlines: `analysis.redraw.redraw` with its networks."""
Clicks = tuple[Outline | None, Outline | None]
"""The four extreme points of disc and cup on the disc's enlargement; None for one that is left alone."""


@dataclass(frozen=True)
class Draft:
    """A study with a reader's corrections so far."""

    record: StudyRecord
    corrections: dict[str, Correction]
    by_rules: Verdict
    standing: Verdict
    """What its report says now."""

    @property
    def obstacle(self) -> str | None:
        """Why it cannot be signed at all."""
        if self.record.due:
            return "This study is waiting to be screened. It can be signed once a run has judged it."
        if self.by_rules.mixed:
            return "A study that names different patients cannot be signed. Have it corrected in the PACS first."
        return None

    @property
    def obstacle_to_clearing(self) -> str | None:
        outcomes = {result.outcome for result in self.by_rules.results}
        if Outcome.ERROR in outcomes:
            return "A study cannot be cleared while one of its images is missing or unreadable."
        if outcomes <= {Outcome.SKIPPED}:
            return "A study without a fundus photograph cannot be cleared."
        return None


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
        rules = self.settings.referral
        by_rules = with_trends(by_the_rules(record, rules, self.judge, corrections), record, rules)
        return Draft(record, corrections, by_rules, decide(record, rules, self.judge))

    def sign(self, draft: Draft, reader: Reader, outcome: StudyOutcome, note: str, acknowledge: bool) -> None:
        overridden, note = outcome != draft.by_rules.study.outcome, " ".join(note.split())
        if obstacle := draft.obstacle or (outcome == StudyOutcome.NO_REFERRAL and draft.obstacle_to_clearing):
            raise UsageError(obstacle)
        if overridden and not note:
            raise UsageError("Give a reason: your outcome differs from that of the rules.")
        if len(note) > MAX_NOTE or not note.isprintable():
            raise UsageError(f"The reason takes up to {MAX_NOTE} printable characters.")
        concerns = tuple(sorted(draft.by_rules.concerns))
        review = Review(reader.name, now(), outcome, overridden, note, concerns, draft.corrections)
        sign_study(self.database, self.settings, self.judge, draft.record, review, reader.login, acknowledge)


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
