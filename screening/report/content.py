"""Everything that a study report says."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

from screening.imaging.pictures import Pictures
from screening.outcome.trend import Trend
from screening.results import Identity, PhotographResult, StudyOutcome, StudyResult, Thresholds


@dataclass(frozen=True)
class Signature:
    """A reader's signature, with the outcome that the rules gave."""

    reader: str
    signed_at: datetime
    automatic: StudyOutcome
    overridden: bool = False
    holds: bool = True
    """False once the study's images or results have changed."""


@dataclass(frozen=True)
class StudyReport:
    """The content of one study's report."""

    identity: Identity
    study: StudyResult
    results: Sequence[PhotographResult]
    """The list that `study` was judged from, failed and skipped images included."""
    pictures: Sequence[Pictures | None]
    """One entry for each result."""
    thresholds: Thresholds
    model_name: str
    model_hash: str
    created: datetime
    """Printed in its own time zone."""
    source: str = ""
    """A file's name, printed where the identity has no patient's name."""
    trends: Sequence[Trend] = ()
    signature: Signature | None = None
    automatic_vcdrs: Mapping[int, float] = field(default_factory=dict)
    """Of the results whose outlines a reader has corrected, by their place."""
    age: int | None = None
    """The patient's, in years on the day of the study."""
    camera: str = ""
    photographer: str = ""
    referrer: str = ""
    """Both are names as DICOM writes them, or plain text."""
    under_care_since: date | None = None
    """The day on which staff recorded that the patient is already under care for glaucoma."""
    version: int = 1
    """Of the study's assessment. A later version replaces the earlier ones."""

    def __post_init__(self) -> None:
        if len(self.pictures) != len(self.results):
            raise ValueError("A report needs one entry in `pictures` for each result.")

    @property
    def signed(self) -> bool:
        """Whether a reader's signature holds."""
        return bool(self.signature and self.signature.holds)

    @property
    def repeated_haze(self) -> bool:
        """Whether an eye was hazy in several photographs, so that it needs an examination and no retake."""
        return any(reason.code == "repeated_haze" for reason in self.study.reasons)

    @property
    def lone_photograph(self) -> PhotographResult | None:
        """The result, if this reports on one file that belongs to no study and no patient."""
        return self.results[0] if len(self.results) == 1 and self.identity == Identity() else None
