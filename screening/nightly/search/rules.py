"""What to do about a study, from how the archive lists it now and how it did before. These functions are pure."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from enum import Enum, auto

from screening.pacs.archive import Days
from screening.store.listings import KnownStudy
from screening.store.tables.archive import Standing

MOST_LATE_DAYS = 20
MOST_WITHDRAWN = 20


class Step(Enum):
    """What a listed study needs."""

    NOTHING = auto()
    NOTE = auto()
    """Only how it is listed is recorded."""
    EXAMINE = auto()
    """Its instances are listed, and compared with the ledger's."""
    EXAMINE_LATE = auto()
    """It is new but its date is old, so it is examined unless it came in a flood."""


@dataclass(frozen=True)
class Horizon:
    """The dates that decide which studies a run takes."""

    old_before: date
    """A study with an earlier date is old."""
    recent_from: date
    """Where the archive gives no counts, studies are examined from this day on, changed or not."""
    asked: Days | None = None
    """The days that the user asked for."""
    has_baseline: bool = True
    """Whether the archive has been listed whole before. Until then, nobody knows that an old study is new in it."""

    def is_old(self, day: date | None) -> bool:
        return day is not None and day < self.old_before and not self.is_asked_for(day)

    def is_asked_for(self, day: date | None) -> bool:
        return bool(self.asked and day and self.asked[0] <= day <= self.asked[1])

    def is_recent(self, study: KnownStudy) -> bool:
        return study.study_date is None or max(study.study_date, study.arrived_on) >= self.recent_from


def next_step(now: KnownStudy, before: KnownStudy | None, horizon: Horizon, is_erased: bool = False) -> Step:
    """Decide on a study from its listing `now`, and from its row `before`, if it has been listed before.

    `is_erased` says that it has expired or was erased, and is still the same patient's.
    """
    is_changed = before is None or (now.patient, now.extent) != (before.patient, before.extent)
    unexamined = Step.NOTE if is_changed else Step.NOTHING
    # Under another date, it is a new study that has been given an old one's UID.
    if is_erased and (before is None or before.study_date == now.study_date):
        return unexamined
    is_old = horizon.is_old(now.study_date)
    if before is None:
        return Step.EXAMINE if not is_old else Step.EXAMINE_LATE if horizon.has_baseline else Step.NOTE
    if before.standing in (Standing.OLD, Standing.HELD):
        if not is_old:
            return Step.EXAMINE
        has_grown = (now.instance_count or 0) > (before.instance_count or now.instance_count or 0)
        return Step.EXAMINE_LATE if has_grown and before.standing == Standing.OLD else unexamined
    if before.standing != Standing.UNSELECTED and (before.standing != Standing.RECORDED or before.study_id is None):
        return Step.EXAMINE
    if not before.patient and is_old:
        return Step.NOTE
    is_reselected = now.selection != before.selection and not horizon.is_old(before.arrived_on)
    is_uncounted = not now.extent and horizon.is_recent(before)
    is_wanted = horizon.is_asked_for(now.study_date)
    return Step.EXAMINE if is_changed or is_reselected or is_uncounted or is_wanted else Step.NOTHING


def is_corrected(now: KnownStudy, before: KnownStudy | None) -> bool:
    """Whether the archive lists the study under another patient, date or order than before."""
    return bool(before and before.patient and before.patient != now.patient)


def is_flood(late: Sequence[date | None], most: int) -> bool:
    """Whether new studies with these old dates are a migration. A wrong clock or a late upload spans few days."""
    return len(late) > most or len(set(late)) > MOST_LATE_DAYS


def are_deletions(absent: int, listed: int) -> bool:
    """Whether so many absent studies were deleted. An archive that has lost more than it lists may be unwell."""
    return absent <= min(MOST_WITHDRAWN, listed)


def has_aged_out(day: date | None, listed: Collection[date | None], horizon: Horizon) -> bool:
    """Whether an absent study was among the archive's very oldest, which some archives drop to make room."""
    if day is None or day >= horizon.old_before:
        return False
    return sum(each is not None and each < day for each in listed) <= len(listed) // 100
