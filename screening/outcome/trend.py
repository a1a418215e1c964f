"""One eye's vCDR over the patient's visits, and whether it has changed by more than the measurement's noise."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from screening.results import Eye

REPEATABILITY = 0.07
"""Two photographs of one eye on one camera differ in vCDR by less than this in 95% of pairs."""


class Direction(StrEnum):
    STEADY = "steady"
    RISE = "rise"
    FALL = "fall"


@dataclass(frozen=True)
class Visit:
    """One eye's measurement on one day."""

    day: date
    vcdr: float
    interval: tuple[float, float]
    method: tuple[str, str]
    """The camera and the model."""


Visits = Mapping[Eye, Visit]
"""A study's measured eyes."""


@dataclass(frozen=True)
class Trend:
    """One eye's vCDR at each of the patient's visits."""

    eye: Eye
    visits: tuple[Visit, ...]
    """At least two, by date. The last is the study's own."""

    @property
    def change(self) -> float:
        """The change since the first visit, as slow cupping hides between neighbouring ones. Rounded as printed."""
        return round(self.visits[-1].vcdr - self.visits[0].vcdr, 2) or 0.0

    @property
    def noise(self) -> float:
        return REPEATABILITY

    @property
    def direction(self) -> Direction:
        if abs(self.change) <= self.noise:
            return Direction.STEADY
        return Direction.RISE if self.change > 0 else Direction.FALL


def trends_of(own: Visits, earlier: Sequence[Visits]) -> tuple[Trend, ...]:
    """A trend for each eye that was measured in this study and before it. `earlier` is oldest first."""
    before = {eye: [visits[eye] for visits in earlier if eye in visits] for eye in Eye}
    return tuple(Trend(eye, (*before[eye], own[eye])) for eye in Eye if eye in own and before[eye])


def changes_of(trends: Sequence[Trend]) -> set[tuple[Eye, Direction]]:
    """The changes that are beyond the noise."""
    return {(trend.eye, trend.direction) for trend in trends if trend.direction != Direction.STEADY}


def lacks_a_visit(trends: Sequence[Trend], printed: Sequence[Trend]) -> bool:
    """Whether a report has printed an earlier visit that is since erased, someone else's, or measured otherwise."""
    return not _earlier(printed) <= _earlier(trends)


def _earlier(trends: Sequence[Trend]) -> set[tuple[Eye, date, float]]:
    return {(trend.eye, visit.day, round(visit.vcdr, 2)) for trend in trends for visit in trend.visits[:-1]}
