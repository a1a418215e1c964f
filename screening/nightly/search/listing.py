"""Asking the archive for the studies that a plan covers."""

from contextlib import suppress
from dataclasses import dataclass, field

from screening.errors import ArchiveError
from screening.nightly.search.plan import SearchPlan
from screening.pacs.archive import ALL_DAYS, Days, ListedStudy, Survey
from screening.pacs.search.selection import further_modalities, searched_modalities
from screening.runtime.workers import heartbeat
from screening.settings.site import Settings


@dataclass
class Listed:
    """All that the archive has listed in one search."""

    studies: dict[str, ListedStudy] = field(default_factory=dict)
    complete: list[Days | None] = field(default_factory=list)
    """The ranges that it has listed in full. None is the whole archive."""
    undated_gap: str | None = None
    """Why studies without a date may be missed."""
    older_gap: str | None = None
    """Why studies from before the run's own days may be."""
    reached_all_days: bool = False
    was_short: bool = False
    """Whether a list that passed for complete has turned out to lack a study."""
    failure: ArchiveError | None = None
    """Why the run's own days were not listed in full."""


def list_archive(survey: Survey, plan: SearchPlan, settings: Settings) -> Listed:
    """List the widest range first, as a long answer proves that shorter ones are not capped."""
    listed = Listed()

    def add(days: Days | None, modalities: tuple[str, ...] | None = None) -> str | None:
        listing = survey.studies(days, modalities)
        heartbeat()
        listed.studies |= listing.studies
        if listing.gap is None and modalities is None:
            listed.complete.append(days)
        return listing.gap

    if plan.whole and settings.pacs.undated_search_limit:
        listed.undated_gap = add(None)
    elif plan.undated and settings.pacs.undated_search_limit:
        listed.studies |= {uid: each for uid, each in survey.studies(None).studies.items() if not each.study_date}
    is_whole = listed.reached_all_days = None in listed.complete
    try:
        if plan.whole and not is_whole:
            listed.older_gap, listed.reached_all_days = add(ALL_DAYS), True
        if plan.older:
            listed.older_gap = add(plan.older)
        if plan.oldest:
            add(plan.oldest, searched_modalities(settings.select)[:1] or None)
    except ArchiveError as error:
        listed.older_gap = str(error)
    try:
        # Asked for even after a whole list, since some archives answer a query without dates in part, or not at all.
        before = len(listed.studies)
        if gap := add(plan.days):
            raise ArchiveError(gap)
        if is_whole and len(listed.studies) > before:
            listed.complete.remove(None)
            listed.was_short = True
        # An archive that refuses these modalities has no such studies.
        with suppress(ArchiveError):
            add(plan.days, further_modalities(settings.select))
    except ArchiveError as error:
        listed.failure = error
    return listed
