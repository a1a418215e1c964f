"""A reader's work on a study before it is signed, and what may be signed."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from screening.errors import UsageError
from screening.outcome.assess import by_the_rules
from screening.outcome.assessment import StudyAssessment
from screening.outcome.record import Correction, Review, StudyRecord
from screening.outcome.signature import is_photograph
from screening.outcome.trend import trends_of
from screening.results import Eye, Outcome, StudyOutcome

MAX_NOTE = 500


@dataclass(frozen=True)
class Draft:
    """A study with a reader's corrections so far."""

    record: StudyRecord
    standing: StudyAssessment
    """What its report says now."""
    by_rules: StudyAssessment
    """What the stored rules make of the corrections. Its images are in the record's order."""
    corrections: dict[str, Correction]
    sides: dict[str, Eye]

    @property
    def obstacle(self) -> str | None:
        """Why the study cannot be signed at all."""
        if self.record.due:
            return "This study is waiting to be screened. It can be signed once a run has judged it."
        if self.by_rules.mixed:
            return "A study that names different patients cannot be signed. Have it corrected in the PACS first."
        if not self.standing.has_report:
            return f"This study cannot be signed. {self.standing.study.reasons[0].text}"
        return None

    @property
    def obstacle_to_clearing(self) -> str | None:
        """Why the study cannot be signed as no referral."""
        if any(result.outcome == Outcome.ERROR for result in self.by_rules.results):
            return "A study cannot be cleared while one of its images is missing or unreadable."
        if not any(map(is_photograph, self.by_rules.images)):
            return "A study without a fundus photograph cannot be cleared."
        return None

    def review(
        self,
        reader: str,
        outcome: StudyOutcome,
        note: str,
        signed_at: datetime,
        *,
        reader_id: str = "",
        token: str = "",
        blind: bool = False,
    ) -> Review:
        """The review to store. A blind reader does not know the rules' outcome, so owes no reason for differing."""
        overridden, note = outcome != self.by_rules.study.outcome, clean_note(note)
        if obstacle := self.obstacle or (outcome == StudyOutcome.NO_REFERRAL and self.obstacle_to_clearing):
            raise UsageError(obstacle)
        if overridden and not (note or blind):
            raise UsageError("Give a reason: your outcome differs from that of the rules.")
        seen = tuple(sorted(self.by_rules.concerns))
        return Review(
            reader, signed_at, outcome, overridden, note, seen, self.corrections, self.sides, reader_id, token, blind
        )


def draft(
    record: StudyRecord,
    standing: StudyAssessment,
    corrections: Mapping[str, Correction] | None = None,
    sides: Mapping[str, Eye] | None = None,
) -> Draft:
    """Apply outlines and sides, by each photograph's subject. By default they are those of the newest review."""
    if record.review:
        corrections = record.review.corrections if corrections is None else corrections
        sides = record.review.sides if sides is None else sides
    subjects = {image.subject for image in record.images if is_photograph(image)}
    corrections = {subject: each for subject, each in (corrections or {}).items() if subject in subjects}
    sides = {subject: each for subject, each in (sides or {}).items() if subject in subjects}
    stored = standing.rules, standing.provenance, standing.assessed_at, standing.hazy_before
    by_rules = by_the_rules(record, *stored, corrections, sides)
    earlier = [{trend.eye: visit} for trend in standing.trends for visit in trend.visits[:-1]]
    return Draft(record, standing, replace(by_rules, trends=trends_of(by_rules.visits, earlier)), corrections, sides)


def clean_note(note: str) -> str:
    """A typed or pasted note on one line, without invisible characters such as soft hyphens."""
    visible = "".join(char for char in " ".join(note.split()) if unicodedata.category(char) not in ("Cc", "Cf", "Cs"))
    if len(visible) > MAX_NOTE:
        raise UsageError(f"A note takes up to {MAX_NOTE} characters.")
    return visible.strip()
