"""The plain types that pass between stages.

Coordinates are (x, y) in the pixels of the photograph as it is stored, with (0, 0) at the centre of the top left
pixel. Ratios and the rim are measured on the upright picture with square pixels.
"""

from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum

Point = tuple[float, float]
Outline = tuple[Point, ...]


class Outcome(StrEnum):
    """What one photograph comes to."""

    REFER = "refer"
    NO_REFERRAL = "no_referral"
    UNGRADABLE = "ungradable"
    SKIPPED = "skipped"
    ERROR = "error"


class StudyOutcome(StrEnum):
    """What a study comes to."""

    REFER = "refer"
    NO_REFERRAL = "no_referral"
    INCOMPLETE = "incomplete"


class Grade(StrEnum):
    """How sure a referral is: a likely one is booked, and a reader looks at a borderline one first."""

    LIKELY = "likely"
    BORDERLINE = "borderline"


class Eye(StrEnum):
    """A side, as DICOM writes it."""

    RIGHT = "R"
    LEFT = "L"


class Pole(StrEnum):
    """The disc's top (11 to 1 o'clock) or bottom (5 to 7 o'clock), where glaucoma thins the rim first."""

    SUPERIOR = "superior"
    INFERIOR = "inferior"


class View(StrEnum):
    """Whether a picture shows the whole field or is already cut around the disc."""

    PHOTOGRAPH = "photograph"
    CROP = "crop"


@dataclass(frozen=True)
class Reason:
    """Why an outcome was given: a stable code for programs and a sentence for people."""

    code: str
    text: str


@dataclass(frozen=True)
class Thresholds:
    """The limits of the referral rules. Each refers at or above its value, apart from `rim`, at or below."""

    score: float
    vcdr: float
    rim: float
    asymmetry: float
    likely: float | None = None
    """The score from which a referral is likely. None for a model that has only one threshold."""


@dataclass(frozen=True)
class Measures:
    """What every measured eye has."""

    vcdr: float
    vcdr_interval: tuple[float, float]
    hcdr: float
    area_ratio: float
    rim: tuple[float, ...]
    """Rim width in vertical disc diameters at 24 half hours, clockwise on the upright picture from 12 o'clock."""
    glaucoma_score: float
    disc: Outline
    cup: Outline

    def rim_at(self, pole: Pole) -> float:
        """The thinnest rim at one pole."""
        middle = 0 if pole == Pole.SUPERIOR else 12
        return min(self.rim[middle + step] for step in range(-2, 3))

    @property
    def thinner_pole(self) -> Pole:
        return min(Pole, key=self.rim_at)

    @property
    def pole_rim(self) -> float:
        """The thinnest rim at 11 to 1 and 5 to 7 o'clock."""
        return self.rim_at(self.thinner_pole)


@dataclass(frozen=True)
class PhotographResult:
    """One photograph's outcome. `measures` is there exactly when the outcome is refer or no referral."""

    outcome: Outcome
    reasons: tuple[Reason, ...]
    eye: Eye | None = None
    """From the header, which is the authority."""
    eye_inferred: Eye | None = None
    """From the picture."""
    frame: int | None = None
    """Counted from 1."""
    disc_centre: Point | None = None
    disc_diameter: float | None = None
    """In the stored photograph's rows."""
    quality: float | None = None
    """Of the disc region, from 0 (spoiled) to 1."""
    measures: Measures | None = None
    grade: Grade | None = None
    """Of a referral; None for any other outcome."""
    thresholds: Thresholds | None = field(default=None, compare=False)
    """Those that `measures` was judged by. Without them, other photographs of the eye cannot outvote a referral."""
    corrected: bool = False
    """Whether a reader drew the outlines."""

    def __post_init__(self) -> None:
        if (self.measures is not None) != (self.outcome in (Outcome.REFER, Outcome.NO_REFERRAL)):
            raise ValueError("A result has measures exactly when its outcome is refer or no referral.")

    @property
    def side(self) -> Eye | None:
        """The eye that the photograph counts for: the header's, or else the one that it clearly looks like."""
        return self.eye or self.eye_inferred

    @property
    def eye_conflict(self) -> bool:
        """Whether the picture looks like the other eye than the one that its header names."""
        return None not in (self.eye, self.eye_inferred) and self.eye != self.eye_inferred


@dataclass(frozen=True)
class StudyResult:
    """A study's outcome. Photographs are named by their place in the list that was judged."""

    outcome: StudyOutcome
    reasons: tuple[Reason, ...]
    right: int | None
    left: int | None
    unknown: int | None
    """The photograph that stands for those whose side neither the header nor the picture tells."""
    asymmetry: float | None
    """The absolute difference in vCDR; None unless two eyes are measured, or two photographs reach the limit."""
    grade: Grade | None = None
    """Of a referral; None for any other outcome."""


@dataclass(frozen=True)
class Identity:
    """Whose study it is, from the retrieved object. Never log it."""

    patient_id: str = ""
    issuer: str = ""
    patient_name: str = ""
    birth_date: date | None = None
    sex: str = ""
    study_uid: str = ""
    study_date: date | None = None
    accession_number: str = ""
