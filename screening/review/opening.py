"""Opening a study for the person who asks: from the store, into the audit trail, and blind if it is in the sample."""

from dataclasses import dataclass
from http import HTTPStatus

from flask import abort

from screening.outcome import signing
from screening.outcome.assessment import StudyAssessment
from screening.outcome.signing import Draft
from screening.review.station import reader, record_view, station
from screening.store import overview
from screening.store.assessments import load_assessment
from screening.store.holds import held_studies
from screening.store.overview import Line
from screening.store.photographs import load_study
from screening.store.sample import BlindSample, blind_sample

NOT_ON_RECORD = "This study is not on record. It may have been erased, or have expired."


@dataclass(frozen=True)
class OpenStudy:
    """A study as one person has it open."""

    draft: Draft
    line: Line
    blind: bool
    """Whether the model's answer is hidden. Nothing that the model measured or decided may then be sent."""
    held: bool
    """Whether its result stays out of other systems until it is signed."""

    @property
    def id(self) -> int:
        return self.draft.record.id

    @property
    def standing(self) -> StudyAssessment:
        return self.draft.standing

    @property
    def may_sign(self) -> bool:
        return reader().may_sign and not self.draft.obstacle

    @property
    def shown(self) -> StudyAssessment:
        """The reader's draft, or for anyone who cannot sign it the stored assessment."""
        return self.draft.by_rules if self.may_sign else self.standing


def open_study(study_id: int, action: str | None) -> OpenStudy:
    """Load a study, and record `action` on it. Only a change that has just been recorded itself needs none."""
    sample = hidden_sample()
    with station().database.reading() as connection:
        record, line = load_study(connection, study_id), overview.line_of(connection, study_id)
        standing = load_assessment(connection, study_id, pictures=True)
        blind, held = study_id in sample.among(connection, [study_id]), study_id in held_studies(connection)
    if not (record and line):
        abort(HTTPStatus.NOT_FOUND, NOT_ON_RECORD)
    if not standing:
        abort(HTTPStatus.NOT_FOUND, "This study has not been screened yet. The next run screens it.")
    if action:
        record_view(action, study_id)
    return OpenStudy(signing.draft(record, standing), line, blind, held)


def hidden_sample() -> BlindSample:
    """The studies whose results are hidden from this person. A clerk reads none, so none is hidden from a clerk."""
    with station().database.reading() as connection:
        return blind_sample(connection, station().settings.review.blind_share if reader().may_sign else 0)
