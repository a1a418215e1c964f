"""What a study is assessed from: its images' results, and what a reader has signed."""

import hashlib
import json
from dataclasses import dataclass, field
from datetime import datetime

from screening.results import Eye, Identity, Measures, Outline, PhotographResult, StudyOutcome, Thresholds


@dataclass(frozen=True)
class ModelProvenance:
    """The model and the thresholds behind a result."""

    model_name: str
    model_hash: str
    thresholds: Thresholds


@dataclass(frozen=True)
class Finding:
    """A photograph's result, or the error of an instance that has none."""

    result: PhotographResult
    pictures: bytes | None = None
    provenance: ModelProvenance | None = None
    photograph_id: int | None = field(default=None, compare=False)
    """The row that the result was read from."""


@dataclass(frozen=True)
class StudyImage:
    """One frame of an instance, or an instance that has no result."""

    instance_uid: str
    identity: Identity | None
    header: bytes | None
    finding: Finding
    camera: str = ""
    photographer: str = ""
    referrer: str = ""
    edition: int = 0
    """How often the archive has put other pixels under this UID."""
    automatic_vcdr: float | None = None
    """The model's own vCDR, where a reader has corrected it."""

    @property
    def result(self) -> PhotographResult:
        return self.finding.result

    @property
    def subject(self) -> str:
        return subject_of(self.instance_uid, self.result.frame, self.edition)

    @property
    def outline_digest(self) -> str:
        """Changes when the photograph's segmentation says something new. It is stored, so its form is fixed."""
        who, measures, provenance = self.identity, self.result.measures, self.finding.provenance
        parts = (
            who and (who.patient_id, who.issuer, who.patient_name, who.birth_date, who.sex, who.accession_number),
            measures and f"{measures.vcdr:.3f} {measures.hcdr:.3f} {measures.area_ratio:.3f}",
            (self.result.eye, self.result.corrected, provenance and provenance.model_hash),
        )
        return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()


@dataclass(frozen=True)
class Correction:
    """One photograph's outlines as a reader had them redrawn. Points are in the stored photograph's pixels."""

    clicks: tuple[Outline | None, Outline | None]
    """The four extreme points of the disc and of the cup; None for one that was left alone."""
    measures: Measures
    """Its score is ignored: that stays the model's."""


@dataclass(frozen=True)
class Review:
    """What a reader has signed."""

    reader: str
    """The name on the report."""
    signed_at: datetime
    outcome: StudyOutcome
    overridden: bool
    """Whether the rules gave another outcome, with the corrections applied."""
    note: str
    concerns: tuple[str, ...]
    """All that the reader had before them."""
    corrections: dict[str, Correction]
    """The reader's outlines, by each photograph's subject."""
    sides: dict[str, Eye] = field(default_factory=dict)
    """The sides that the reader set, by each photograph's subject."""
    reader_id: str = ""
    """The person's stable ID in the hospital's directory, or their login."""
    token: str = ""
    """Names the form that was submitted, so that submitting it again signs nothing."""
    blind: bool = False
    """Whether the model's answer was hidden from the reader."""


@dataclass(frozen=True)
class StudyRecord:
    """All that the ledger knows of a study."""

    id: int
    version: int
    """Counts the changes to its ledger, signatures included."""
    due: bool
    """Whether its ledger has changed since it was assessed."""
    identity: Identity
    """The UID and date that the archive listed, and nothing of the patient."""
    images: tuple[StudyImage, ...]
    review: Review | None = None
    """The newest review, whether or not it still holds."""


def subject_of(instance_uid: str, frame: int | None, edition: int = 0) -> str:
    """Name a photograph, whichever model has analysed it."""
    return f"{instance_uid}/{frame}/{edition}" if edition else f"{instance_uid}/{frame}"
